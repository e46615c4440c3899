"""OpenAI's Codex CLI, headless."""

import json
import os
import re
import subprocess
import tomllib
from contextlib import suppress
from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import Any

from omc.agents.workers import code_tools
from omc.agents.workers.contract import Job, Payer, key_payer
from omc.agents.workers.turn import Turn
from omc.agents.workers.vendor import Launch, VendorWorker, forbidden_commands, forbids, gets_code_tools
from omc.config.sandbox import Sandbox
from omc.config.schema import Level
from omc.core import db, programs
from omc.core.errors import UsageError
from omc.core.paths import codex_home
from omc.models.spending import Tokens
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
REFUSED = re.compile(r"Read-only file system|Operation not permitted")
RESTRICTING_RULE = re.compile(rb"""["'](forbidden|prompt)["']""")
RESET = re.compile(r"(?i)try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)")


class CodexTurn(Turn):
    """Reads the events of `codex exec --json`."""

    def on_event(self, event: dict[str, Any]) -> None:
        kind, item = event["type"], event.get("item", {})
        if kind == "thread.started":
            self.record_conversation(event["thread_id"])
        elif kind == "error" and event["message"].startswith("Reconnecting"):
            self.record_retry(event["message"])
            if "status: 429" in event["message"]:  # it would now sleep, for as long as it was asked to
                self.give_up("rate_limit", event["message"])
        elif kind == "turn.failed":
            self.error = event["error"]["message"]
            if found := RESET.search(self.error):
                day = f"{found[1]} {found[2]}" if found[1] else f"{date.today():%b %d %Y}"
                # It leaves out the seconds.
                self.resets_at = datetime.strptime(f"{day} {found[3]}", "%b %d %Y %I:%M %p").timestamp() + 60
        elif kind == "turn.completed":
            self.finished = True
            self._on_usage(event["usage"])
        elif (kind, item["type"]) == ("item.started", "command_execution"):
            self.record_call(item["id"], "shell", item)
        elif kind == "item.completed":
            self._on_item(item)

    def _on_item(self, item: dict[str, Any]) -> None:
        failed = item.get("status") in ("failed", "declined")
        if item["type"] == "agent_message":
            self.record_message(item["text"])
        elif item["type"] == "command_execution":
            denied = failed and self.job.level != "full" and bool(REFUSED.search(item["aggregated_output"]))
            self.record_call_end(item["id"], failed, denied)
        elif item["type"] == "file_change":
            paths = " ".join(change["path"] for change in item["changes"])
            self.record_call(item["id"], "edit", {**item, "file_path": paths})
            self.record_call_end(item["id"], failed)
        elif item["type"] in ("mcp_tool_call", "web_search"):
            self.record_call(item["id"], item["type"], {"query": item.get("tool") or item.get("query")})
            self.record_call_end(item["id"], failed=False)

    def _on_usage(self, usage: dict[str, int]) -> None:
        """Records this turn's tokens. Codex counts the whole conversation, so earlier turns are subtracted."""
        read, written = usage.get("cached_input_tokens", 0), usage.get("cache_write_input_tokens", 0)
        whole = [usage["input_tokens"] - read - written, usage["output_tokens"], read, written]
        (before,) = db.execute(
            "SELECT total(input_tokens), total(output_tokens), total(cache_read_tokens), total(cache_write_tokens) "
            "FROM spending WHERE source = ? AND conversation = ?",
            self.worker,
            self.conversation,
        )
        new = [now - int(then) for now, then in zip(whole, before, strict=True)]
        self.record_usage(self.model, Tokens(*(new if min(new) >= 0 and any(new) else whole)), self.calls + 1)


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
        if (chosen := _user_settings().get("model")) or self.provider(model) != "openai":
            return chosen
        return next((name for name in _known_models(self.program()) if name.endswith(FAMILIES[tier])), None)

    def describe(self, level: Level, sandbox: Sandbox) -> str:
        return {
            "read-only": "a shell in Codex's read-only OS sandbox",
            "workspace": "edits in the worktree, and a shell in Codex's OS sandbox, which cannot commit or install",
            "full": "any command, no sandbox",
        }[level]

    def launch(self, job: Job, folder: Path) -> Launch:
        if job.level != "read-only" and forbidden_commands(job):
            raise UsageError(f"Codex cannot keep the {job.role}'s rules for the shell. Give that role another worker.")
        if job.level != "read-only":
            self._require_project_rules(job)
        settings: dict[str, object] = {"approval_policy": "never", "features.unbounded_connection_retries": False}
        flags = ["--json", "--skip-git-repo-check", f"--cd={folder}"]
        flags += [f"--sandbox={SANDBOXES['read-only' if forbids(job, 'edit') else job.level]}"]
        if model := self.native_model(job.model):
            flags += [f"--model={model}"]
        if job.effort:
            settings["model_reasoning_effort"] = "xhigh" if job.effort == "max" else job.effort
        if not job.web or forbids(job, "webfetch"):
            settings["web_search"] = "disabled"
        if job.level == "read-only":
            flags += ["--ignore-rules"]  # a command that a rule allows would run outside the sandbox
            settings |= {f"features.{feature}": False for feature in FEATURES_OFF_FOR_READERS}
            settings |= {f"mcp_servers.{name}.enabled": False for name in _user_settings().get("mcp_servers", ())}
            settings["project_doc_max_bytes"] = 0
        elif job.level == "workspace":
            writable = (*job.access.caches, *job.access.sandbox.allow_write)
            flags += [f"--add-dir={path}" for path in map(os.path.expanduser, writable) if os.path.isdir(path)]
        own = [_settings_in(root / ".codex") for root in job.user_checkouts(self.workspace)]
        # Our tools would get past its rules for files.
        if gets_code_tools(job) and not any("permissions" in each for each in (_user_settings(), *own)):
            settings |= _code_tools(job)
        flags += [f"--config={key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()]
        # Otherwise a worktree inherits the trust that Codex has for the user's checkout.
        trust = "trusted" if job.access.trusts_project and job.level != "read-only" else "untrusted"
        path = json.dumps(str(folder.resolve()), ensure_ascii=False)
        flags += [f'--config=projects={{{path}={{trust_level="{trust}"}}}}']
        return ["exec", *flags, *(["resume", job.conversation] if job.conversation else []), "-"], {}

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


def _code_tools(job: Job) -> dict[str, object]:
    """Returns the settings for omc's MCP server. They replace the one that `omc setup` may have added."""
    server = code_tools.server(job)
    fields = {f"env.{name}": value for name, value in server.pop("env").items()} | server
    fields |= {"env_vars": list(job.env), "default_tools_approval_mode": "approve", "startup_timeout_sec": 60}
    fields["required"] = True  # or the first request may go out without its tools
    return {f"mcp_servers.{code_tools.SERVER}.{key}": value for key, value in fields.items()}


def _user_settings() -> dict[str, Any]:
    return _settings_in(codex_home())


def _settings_in(folder: Path) -> dict[str, Any]:
    """Reads a folder's config.toml. A broken file counts as empty, since Codex itself reports it."""
    with suppress(OSError, ValueError):
        return tomllib.loads((folder / "config.toml").read_text())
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
