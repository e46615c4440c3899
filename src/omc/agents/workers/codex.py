"""OpenAI's Codex CLI, headless."""

import json
import os
import re
import subprocess
import tomllib
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from omc.agents.instructions import Instructions
from omc.agents.workers import check_tool, code_tools, codex_profiles, codex_shell
from omc.agents.workers.codex_stream import MODEL_REFUSED, CodexTurn
from omc.agents.workers.contract import Job, Payer, Reply, key_payer
from omc.agents.workers.shell import without_shell
from omc.agents.workers.vendor import (
    Connections,
    Launch,
    VendorWorker,
    forbidden_commands,
    forbids,
    gets_code_tools,
    skills_in,
)
from omc.config.sandbox import Sandbox
from omc.config.schema import Level
from omc.core import programs
from omc.core.errors import UsageError
from omc.core.paths import codex_home
from omc.models.tiers import tier_of

FAMILIES = {"haiku": "-luna", "sonnet": "-sol", "opus": "-astra"}
SANDBOXES = {"read-only": "read-only", "workspace": "workspace-write", "full": "danger-full-access"}
FEATURES_OFF_FOR_READERS = (
    "hooks",
    "plugins",
    "apps",
    "multi_agent",
    "browser_use",
    "computer_use",
    "image_generation",
)
# Unless a server is required, the first request may go out without its tools.
SERVER_SETTINGS = {"default_tools_approval_mode": "approve", "startup_timeout_sec": 60, "required": True}
SYSTEM_FOLDER = Path("/etc/codex")
OWN_CHOICE = ""
"""As a job's model, it leaves the choice to Codex and its settings."""
SANDBOX_ERROR = re.compile(r"(?m)^(bwrap|sandbox-exec): .*")
RESTRICTING_RULE = re.compile(rb"""["'](forbidden|prompt)["']""")


class CodexWorker(VendorWorker):
    name, title, package = "codex", "Codex", "@openai/codex"
    login_hint = "Run `codex login`, or set CODEX_API_KEY."
    lost_conversation = r"(?i)no rollout found|thread/resume|context window"
    turn = CodexTurn
    # Their roles say that they cannot run anything, and Codex has no other way to read.
    note_for_readers = f"{VendorWorker.note_for_readers} Use your shell to read and search it, and for nothing else."

    def is_logged_in(self) -> bool:
        settings = _user_settings()
        if (chosen := settings.get("model_provider", "openai")) != "openai":
            key = settings.get("model_providers", {}).get(chosen, {}).get("env_key")
            return not key or bool(os.environ.get(key))
        return bool(os.environ.get("CODEX_API_KEY")) or _ask(self.program(), "login", "status") is not None

    def payer(self, model: str, loads_project: bool) -> Payer:
        if (chosen := self.provider(model)) != "openai":
            variable = _user_settings().get("model_providers", {}).get(chosen, {}).get("env_key")
            return key_payer(chosen, variable) if variable else Payer(f"Codex's provider {chosen}", is_metered=True)
        if os.environ.get("CODEX_API_KEY"):
            return key_payer(chosen, "CODEX_API_KEY")
        if "using ChatGPT" in (_ask(self.program(), "login", "status", stderr=subprocess.STDOUT) or ""):
            return Payer("your ChatGPT subscription", is_metered=False)
        return Payer("the key from `codex login`", is_metered=True)

    def provider(self, model: str) -> str:
        return str(_user_settings().get("model_provider", "openai"))

    def native_model(self, model: str) -> str | None:
        if not (tier := tier_of(model)):
            return model
        if (chosen := _configured_model()) or self.provider(model) != "openai":
            return chosen
        return next((name for name in _known_models(self.program()) if name.endswith(FAMILIES[tier])), None)

    def has_price(self, model: str) -> bool:
        projects_model = _settings_in(self.workspace / ".codex").get("model") if tier_of(model) else None
        return super().has_price(model) and (not projects_model or super().has_price(str(projects_model)))

    def run(self, job: Job) -> Reply:
        """Runs the job. For a tier, omc picks a model only where no settings do, and only if the account has it."""
        if trouble := self._sandbox_trouble(job):
            return Reply(worker=self.name, failure="setup", detail=trouble, cost_usd=0.0)
        projects_model = job.loads_project and _settings_in(job.cwd / ".codex").get("model")
        if tier_of(job.model) and (projects_model or _configured_model()):
            job = replace(job, model=OWN_CHOICE)
        reply = super().run(job)
        if tier_of(job.model) and _refuses_model(reply) and not reply.cost_usd:
            job.on_notice(f"Your Codex account cannot use {self.native_model(job.model)}; using Codex's default model")
            reply = super().run(replace(job, model=OWN_CHOICE))
        if _refuses_model(reply):
            cure = f"Choose a model that your account has, with --model or with `model` in {codex_home()}/config.toml."
            return reply.model_copy(update={"detail": f"{reply.detail} {cure}"})
        return reply

    def gets_shell(self, sandbox: Sandbox) -> bool:
        """Not where settings give Codex a profile of permissions, which omc's would replace."""
        layers = (_user_settings(), _settings_in(self.workspace / ".codex"))
        has_profile = _administrator_limits_profiles() or any("permissions" in layer for layer in layers)
        return super().gets_shell(sandbox) and codex_shell.can_hand_over() and not has_profile

    def fitted(self, job: Job) -> Job:
        return without_shell(job) if forbids(job, "edit") else job

    def describe(self, level: Level, sandbox: Sandbox) -> str:
        if level == "workspace" and self.gets_shell(sandbox):
            return super().describe(level, sandbox)
        return {
            "read-only": "a shell in Codex's OS sandbox, which only reads",
            "workspace": "edits in the worktree, and a shell in Codex's OS sandbox, which cannot commit or install",
            "full": "any command, no sandbox",
        }[level]

    def command_to_open(self, conversation: str) -> list[str]:
        """Names the user's own permissions. Codex would look for the author's profile, which only its turns had."""
        own = _settings_in(SYSTEM_FOLDER) | _user_settings()
        if profile := own.get("default_permissions"):
            permissions = f"--config=default_permissions={json.dumps(profile, ensure_ascii=False)}"
        else:
            permissions = f"--sandbox={own.get('sandbox_mode', SANDBOXES['workspace'])}"
        return [self.program(), "resume", permissions, conversation]

    def instructions_to_send(self, job: Job) -> Instructions:
        return job.instructions.without(skills=skills_in(job, ".agents", ".codex"))

    def launch(self, job: Job, folder: Path, given: Connections) -> Launch:
        if job.level != "read-only" and forbidden_commands(job):
            raise UsageError(f"Codex cannot keep the {job.role}'s rules for the shell. Give that role another worker.")
        if job.level != "read-only":
            self._require_project_rules(job)
        settings: dict[str, object] = {"approval_policy": "never", "features.unbounded_connection_retries": False}
        # The user's profile could replace the PATH that setup has made. An outermost bash reads .bashrc even so.
        settings["allow_login_shell"] = False
        variables = {} if job.env.get("SHLVL", "0") != "0" else {"SHLVL": "1"}
        flags = ["--json", "--skip-git-repo-check", f"--cd={folder}"]
        if given.shell:
            flags += codex_shell.flags(job, given.shell, self.program())
        elif job.level == "read-only" and not _administrator_limits_profiles():
            flags += codex_profiles.reader_flags(job, folder, self.program())
        else:
            flags += [f"--sandbox={_sandbox_mode(job)}"]
        if model := self.native_model(job.model):
            flags += [f"--model={model}"]
        if job.instructions.paths_given and not (job.cwd / "AGENTS.override.md").exists():
            settings["project_doc_max_bytes"] = 0  # the prompt has them
        if job.effort:
            settings["model_reasoning_effort"] = "xhigh" if job.effort == "max" else job.effort
        if not job.web or forbids(job, "webfetch"):
            settings["web_search"] = "disabled"
        if job.level == "read-only":
            flags += ["--ignore-rules"]  # a command that a rule allows would run outside the sandbox
            settings |= {f"features.{feature}": False for feature in FEATURES_OFF_FOR_READERS}
            settings |= {f"mcp_servers.{name}.enabled": False for name in _user_settings().get("mcp_servers", ())}
            settings["project_doc_max_bytes"] = 0
            settings["agents.enabled"] = False  # newer models get `spawn_agent` whatever `multi_agent` says
        elif job.level == "workspace" and not given.shell:
            writable = (*job.access.caches, *job.access.sandbox.allow_write)
            flags += [f"--add-dir={path}" for path in map(os.path.expanduser, writable) if os.path.isdir(path)]
        own = [_settings_in(root / ".codex") for root in job.user_checkouts(self.workspace)]
        # Our tools would get past its rules for files.
        if gets_code_tools(job) and not any("permissions" in each for each in (_user_settings(), *own)):
            settings |= _code_tools(job)
        if tool := given.check_tool:
            server = {**tool.server, **SERVER_SETTINGS, "tool_timeout_sec": tool.milliseconds // 1000}
            settings |= {f"mcp_servers.{check_tool.SERVER}.{key}": value for key, value in server.items()}
        flags += [f"--config={key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()]
        # Otherwise a worktree inherits the trust that Codex has for the user's checkout.
        trust = "trusted" if job.loads_project else "untrusted"
        path = json.dumps(str(folder.resolve()), ensure_ascii=False)
        flags += [f'--config=projects={{{path}={{trust_level="{trust}"}}}}']
        return ["exec", *flags, *(["resume", job.conversation] if job.conversation else []), "-"], variables

    def _sandbox_trouble(self, job: Job) -> str:
        """Says why Codex's sandbox cannot start, if so. Codex would run no tool, and still report success."""
        if (mode := _sandbox_mode(job)) == SANDBOXES["full"]:
            return ""
        with suppress(subprocess.SubprocessError, OSError, UsageError):
            trial = programs.run(
                [self.program(), "sandbox", f"--config=sandbox_mode={mode}", "--", "true"],
                cwd=self.neutral_folder(),
                env=dict(job.env),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=20,
            )
            if trial.returncode and (error := SANDBOX_ERROR.search(trial.stderr)):
                return f"Codex's sandbox cannot start ({error[0]}). {_cure_for_sandbox(error[0])}"
        return ""

    def _require_project_rules(self, job: Job) -> None:
        """Refuses the job if Codex would not enforce the project's rules for commands.

        Codex takes those only from the folder that it works in, and only if that is trusted.
        """
        for file in sorted(self.workspace.glob(".codex/rules/*.rules")):
            name, text = file.relative_to(self.workspace), file.read_bytes()
            if not RESTRICTING_RULE.search(text):
                continue
            if not job.access.trusts_project:
                raise UsageError(f"Codex keeps the rules in {name} only in a trusted project. Run `omc trust`.")
            if not ((job.cwd / name).is_file() and (job.cwd / name).read_bytes() == text):
                raise UsageError(f"Codex cannot keep the rules in {name}: the run's copy is missing or was changed.")


def _sandbox_mode(job: Job) -> str:
    return SANDBOXES["read-only" if forbids(job, "edit") else job.level]


def _administrator_limits_profiles() -> bool:
    return "permissions" in _settings_in(SYSTEM_FOLDER, "requirements.toml")


def _cure_for_sandbox(error: str) -> str:
    if "codex-linux-sandbox" in error:
        return (
            "With a bubblewrap older than 0.9 it needs a helper program, which it does not create in a temporary "
            f"folder. Update bubblewrap, or set CODEX_HOME to a lasting folder in place of {codex_home()}."
        )
    if error.startswith("sandbox-exec"):
        return "It cannot start inside another sandbox. Start omc from a plain terminal, or choose another worker."
    return "It needs user namespaces, which containers and AppArmor may forbid. Allow them, or choose another worker."


def _refuses_model(reply: Reply) -> bool:
    return reply.failure == "setup" and bool(MODEL_REFUSED.search(reply.detail))


def _configured_model() -> str | None:
    """Returns the model that the administrator's or the user's settings name, if any."""
    managed = [_settings_in(folder, "managed_config.toml") for folder in (SYSTEM_FOLDER, codex_home())]
    layers = [*managed, _user_settings(), _settings_in(SYSTEM_FOLDER)]
    return next((str(layer["model"]) for layer in layers if layer.get("model")), None)


def _code_tools(job: Job) -> dict[str, object]:
    """Returns the settings for omc's MCP server. They replace the one that `omc setup` may have added."""
    server = code_tools.server(job)
    fields = {f"env.{name}": value for name, value in server.pop("env").items()} | server
    fields |= {"env_vars": list(job.env), **SERVER_SETTINGS}
    return {f"mcp_servers.{code_tools.SERVER}.{key}": value for key, value in fields.items()}


def _user_settings() -> dict[str, Any]:
    return _settings_in(codex_home())


def _settings_in(folder: Path, name: str = "config.toml") -> dict[str, Any]:
    """Reads a folder's settings. A broken file counts as empty, since Codex itself reports it."""
    with suppress(OSError, ValueError):
        return tomllib.loads((folder / name).read_text(encoding="utf-8-sig"))
    return {}


@cache
def _known_models(program: str) -> list[str]:
    """Returns the models that this version of Codex knows, newest first."""
    with suppress(ValueError, LookupError):
        return [model["slug"] for model in json.loads(_ask(program, "debug", "models", "--bundled") or "")["models"]]
    return []


def _ask(*argv: str, stderr: int = subprocess.DEVNULL) -> str | None:
    """Runs a quick Codex command and returns its output, or None if it fails."""
    with suppress(subprocess.SubprocessError, OSError):
        done = programs.run(
            argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=stderr, text=True, timeout=20, cwd="/"
        )
        return None if done.returncode else done.stdout
    return None
