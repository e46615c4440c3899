"""Google's Gemini CLI, headless."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from omc.agents.instructions import Instructions, follow_imports
from omc.agents.workers import gemini_shell
from omc.agents.workers.contract import Failure, Job, Payer, key_payer
from omc.agents.workers.shell import with_shell_changed
from omc.agents.workers.turn import Turn
from omc.agents.workers.vendor import (
    Connections,
    Launch,
    VendorWorker,
    allowed_commands,
    forbidden_commands,
    forbids,
    skills_in,
)
from omc.config import jsonc
from omc.config.sandbox import Sandbox
from omc.core.dotenv_files import read_dotenv
from omc.core.errors import UsageError
from omc.core.files import read_user_file, write_atomically
from omc.core.paths import gemini_home
from omc.models.spending import Tokens
from omc.models.tiers import tier_of

ALIASES = {"haiku": "flash-lite", "sonnet": "flash", "opus": "pro"}
MODES = {"read-only": "default", "workspace": "auto_edit", "full": "yolo"}
# The way to sign in that each stands for, strongest first.
LOGIN_VARIABLES = {
    "GOOGLE_GENAI_USE_GCA": "oauth-personal",
    "GOOGLE_GENAI_USE_VERTEXAI": "vertex-ai",
    "GEMINI_API_KEY": "gemini-api-key",
    "GEMINI_CLI_USE_COMPUTE_ADC": "compute-default-credentials",
}
READING_TOOLS = ["read_file", "read_many_files", "list_directory", "glob", "grep_search"]
WEB_TOOLS = ["web_fetch", "google_web_search"]
SHELL = "run_shell_command"
# An HTTP status comes back as the exit code, modulo 256.
EXIT_CODES: dict[int, Failure] = {41: "login", 401 % 256: "login", 403 % 256: "login", 429 % 256: "rate_limit"}
OWN_SANDBOX_SETTINGS = (("tools", "sandbox"), ("security", "toolSandboxing"))
ACCOUNT_REFUSED = "IneligibleTierError"
READER_SETTINGS = {
    "security": {"folderTrust": {"enabled": False}},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
}


class GeminiTurn(Turn):
    """Reads Gemini CLI's stream-json events."""

    shell_tool = SHELL

    def __init__(self, *about: Any) -> None:
        super().__init__(*about)
        self._pieces: list[str] = []

    def on_event(self, event: dict[str, Any]) -> None:
        kind = event["type"]
        if kind in ("tool_use", "result") and self._pieces:
            self.record_message("".join(self._pieces))
            self._pieces.clear()
        if kind == "init":
            self.record_conversation(event["session_id"])
        elif kind == "message" and event["role"] == "assistant":
            self._pieces.append(event["content"])
        elif kind == "tool_use":
            self.record_call(event["tool_id"], event["tool_name"], event["parameters"])
        elif kind == "tool_result":
            denied = event.get("error", {}).get("type") in ("policy_violation", "tool_not_registered")
            self.record_call_end(event["tool_id"], event["status"] != "success", denied)
        elif kind == "error" and "Loop detected" in event["message"]:
            self.give_up("stuck", event["message"])
        elif kind == "error" and event.get("severity") == "error":
            self.error = event["message"]
        elif kind == "result":
            self.finished = event["status"] == "success"
            self.error = event.get("error", {}).get("message") or self.error
            for model, used in sorted(event["stats"]["models"].items(), key=lambda pair: pair[1]["total_tokens"]):
                self.model = model
                output = used["total_tokens"] - used["input_tokens"]  # with the thinking, which is paid for
                self.record_usage(model, Tokens(used["input"], output, used["cached"]), self.calls + 1)

    def failure(self, detail: str, exit_code: int) -> Failure | None:
        return EXIT_CODES.get(exit_code) or super().failure(detail, exit_code)

    def cure_for_login(self, detail: str, usual_cure: str) -> str:
        if ACCOUNT_REFUSED in detail:
            # The saved way to sign in beats the variable.
            return "Signing in again will not help. Set GEMINI_API_KEY, and choose the key with /auth in `gemini`."
        return super().cure_for_login(detail, usual_cure)

    def on_stderr_line(self, line: str) -> None:
        if ACCOUNT_REFUSED in line:
            self.give_up("login", line)
        elif re.match(r"Attempt \d+ failed", line):
            self.record_retry(line)
        elif line.startswith("Unknown argument"):  # the help that follows would push it out of the tail
            self.error = line
        if not line.lstrip().startswith("at "):
            super().on_stderr_line(line)


class GeminiWorker(VendorWorker):
    name, title, package = "gemini", "Gemini CLI", "@google/gemini-cli"
    login_hint = "Run `gemini` and sign in, or set GEMINI_API_KEY."
    lost_conversation = r"(?i)error resuming session|exceeds the maximum number of tokens"
    turn = GeminiTurn
    loses_piped_output = True
    takes_servers = False

    def is_logged_in(self) -> bool:
        """Whether a way to sign in is set, which is saved once it has worked. The credential may be in a keychain."""
        return bool(_auth_method())

    def payer(self, model: str, loads_project: bool) -> Payer:
        way = _auth_method()
        if way == "oauth-personal":
            return Payer("your Google account's plan", is_metered=False)
        if way != "gemini-api-key":
            return Payer("your Google Cloud project", is_metered=True)
        if "GEMINI_API_KEY" in {**_saved_variables(), **os.environ}:
            return key_payer("google", "GEMINI_API_KEY")
        return Payer("the key that Gemini CLI has stored", is_metered=True)

    def provider(self, model: str) -> str:
        return "google"

    def native_model(self, model: str) -> str:
        return ALIASES.get(tier_of(model) or "", model)

    def has_price(self, model: str) -> bool:
        return self.native_model(model) in ALIASES.values() or super().has_price(model)

    def command_to_open(self, conversation: str) -> list[str]:
        return [self.program(), f"--resume={conversation}"]

    def instructions_to_send(self, job: Job) -> Instructions:
        if job.level == "read-only":
            return job.instructions
        return job.instructions.without(_context_files(job), skills_in(job, ".agents", ".gemini"))

    def gets_shell(self, sandbox: Sandbox) -> bool:
        """Not where the user has switched on a sandbox of Gemini CLI's own, from which omc cannot be reached."""
        own = os.environ.get("GEMINI_SANDBOX", "") not in ("", "0", "false")
        with suppress(UsageError):  # which the turn reports
            layers = [_settings_in(folder) for folder in (gemini_home(), self.workspace / ".gemini")]
            own = own or any(jsonc.value_at(layer, path) for layer in layers for path in OWN_SANDBOX_SETTINGS)
        return super().gets_shell(sandbox) and not own

    def fitted(self, job: Job) -> Job:
        assert job.access.shell
        return with_shell_changed(job, functions=job.access.shell.functions + gemini_shell.FUNCTIONS)

    def launch(self, job: Job, folder: Path, given: Connections) -> Launch:
        policy = tomlkit.dumps({"rule": [*_rules(job), *_project_rules(job.user_checkouts(self.workspace))]})
        policy_file = self.neutral_folder().with_name(f"gemini-{hashlib.sha256(policy.encode()).hexdigest()[:16]}.toml")
        write_atomically(policy_file, policy)
        flags = [f"--model={self.native_model(job.model)}", f"--approval-mode={MODES[job.level]}", "--skip-trust"]
        flags += ["--output-format=stream-json", f"--policy={policy_file}"]
        if job.conversation:
            flags.append(f"--resume={job.conversation}")
        readable = [path for path in job.access.readable if path.is_dir()]
        if job.level == "read-only":
            # Only restricted mode leaves out GEMINI.md. Set from the start, it would end a headless run, and it
            # would drop the setting that prevents this. So it is in a .env file, which is read after the settings.
            write_atomically(folder / ".gemini/.env", "GEMINI_RESTRICTED_MODE=true\n")
            write_atomically(folder / ".gemini/settings.json", json.dumps(READER_SETTINGS))
            flags += ["--extensions=none", "--allowed-mcp-server-names=none"]
            readable.append(job.cwd)
        else:
            flags += [f"--policy={gemini_home() / 'policies'}"]  # naming one policy drops the user's own
        flags += [f"--include-directories={path}" for path in readable]
        # Settings are read before --skip-trust takes effect, so without trust the project's are left out.
        trusted = job.level == "read-only" or job.access.trusts_project
        variables = {"GEMINI_CLI_TRUST_WORKSPACE": json.dumps(trusted), "GEMINI_CLI_NO_RELAUNCH": "true"}
        if given.shell:
            variables |= gemini_shell.variables(job, given.shell)
        return flags, {**_saved_variables(), **job.env, **variables}


def _rules(job: Job) -> list[dict[str, Any]]:
    """Returns the policy rules for the job's level and the role's rules. The highest priority decides."""

    def rule(tools: str | list[str], decision: str, priority: int, **more: object) -> dict[str, Any]:
        return {"toolName": tools, "decision": decision, "priority": priority, **more}

    # Headless, the model may leave plan mode by itself, and then everything is allowed.
    denied = ["enter_plan_mode", "exit_plan_mode"]
    if forbids(job, "edit"):
        denied += ["write_file", "replace"]
    if forbids(job, "webfetch"):
        denied += WEB_TOOLS
    rules = [rule(denied, "deny", 999)]
    if job.level == "read-only":
        allowed = READING_TOOLS + WEB_TOOLS if job.web else READING_TOOLS
        return [*rules, rule(allowed, "allow", 998), rule("*", "deny", 997)]
    for glob in forbidden_commands(job):
        pattern = re.escape(glob).replace(r"\*", ".*").replace(r"\?", ".").replace("\\ ", " ")
        rules.append(rule(SHELL, "deny", 999, commandRegex=f'{pattern}[ "]'))
    if job.access.shell:
        # With no pattern in the rule, it would still ask about each command that it thinks risky.
        rules.append(rule(SHELL, "allow", 1, argsPattern=".", allowRedirection=True, allowCommandSubstitution=True))
        rules.append(rule("web_fetch", "allow", 1))
    elif job.level == "workspace":
        rules.append(rule(SHELL, "allow", 1, commandPrefix=allowed_commands(job), allowRedirection=True))
    if job.level == "workspace" and not job.web:
        rules.append(rule(WEB_TOOLS, "deny", 0))
    return rules


def _project_rules(checkouts: list[Path]) -> Iterator[dict[str, Any]]:
    """Yields deny rules for what the project's settings exclude or ask about.

    Without trust, Gemini CLI ignores them.
    """
    for root in checkouts:
        settings = _settings_in(root / ".gemini")
        for key in ("exclude", "confirmationRequired"):
            for entry in jsonc.value_at(settings, ("tools", key)) or ():
                tool, _, command = str(entry).removesuffix(")").partition("(")
                is_shell = tool in (SHELL, "ShellTool")
                only = {"commandPrefix": command} if is_shell and command else {}
                yield {"toolName": SHELL if is_shell else tool, "decision": "deny", "priority": 999, **only}
        for server in jsonc.value_at(settings, ("mcp", "excluded")) or ():
            yield {"toolName": "*", "mcpName": server, "decision": "deny", "priority": 999}


def _context_files(job: Job) -> set[str]:
    """The files of instructions that Gemini CLI loads for an author, with those that they link to or import."""
    names = ["GEMINI.md"]
    for folder in (gemini_home(), *([job.cwd / ".gemini"] if job.loads_project else ())):
        with suppress(UsageError):
            given = jsonc.value_at(_settings_in(folder), ("context", "fileName")) or names
            names = list(map(str, given)) if isinstance(given, list) else [str(given)]
    root = job.cwd.resolve()
    folders = {Path(path).parent for file in job.instructions.files for path in file.paths} | {Path()}
    waiting = [root / folder / name for folder in folders for name in names]
    loaded: set[str] = set()
    while waiting:
        with suppress(UsageError, OSError, ValueError, RuntimeError):
            file = waiting.pop().resolve()
            path = str(file.relative_to(root))
            if path not in loaded and file.is_file():
                loaded.add(path)
                _, imports = follow_imports(path, read_user_file(file), lambda name: os.path.isfile(root / name))
                waiting += [root / name for name in imports]
    return loaded


def _settings_in(folder: Path) -> Any:
    file = folder / "settings.json"
    return jsonc.parse(read_user_file(file), file) if file.is_file() else {}


def _auth_method() -> str | None:
    with suppress(UsageError):
        if saved := jsonc.value_at(_settings_in(gemini_home()), ("security", "auth", "selectedType")):
            return str(saved)
    variables = {**_saved_variables(), **os.environ}
    return next((way for name, way in LOGIN_VARIABLES.items() if variables.get(name)), None)


def _saved_variables() -> dict[str, str]:
    """Reads the user's own .env. Gemini CLI reads only the nearest one, and not this one in a folder without trust."""
    file = next(filter(Path.is_file, [gemini_home() / ".env", gemini_home().with_name(".env")]), None)
    saved = read_dotenv(file) if file else []
    return {name: value for name, value in saved if re.match(r"GEMINI_|GOOGLE_|(?i:\w+_proxy)", name)}
