"""OpenCode, headless."""

import json
import os
import re
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyjson5
from filelock import FileLock

from omc.agents.instructions import Instructions
from omc.agents.workers import check_tool, code_tools, opencode_rules
from omc.agents.workers.contract import Job, Payer
from omc.agents.workers.shell import files_where, with_rules, without_shell
from omc.agents.workers.turn import MAX_WAIT_SECONDS, Turn
from omc.agents.workers.vendor import (
    Connections,
    Launch,
    VendorWorker,
    allowed_commands,
    forbidden_commands,
    forbids,
    gets_code_tools,
    skills_in,
)
from omc.core.errors import UsageError
from omc.core.paths import opencode_data, user_config_dir
from omc.models.spending import Tokens
from omc.models.tiers import tier_of

AGENT = "omc-worker"
PLUGIN = Path(__file__).with_name("opencode_plugin.js")
# With any plugin it first asks the npm registry for a package, and would retry for over a minute offline.
NO_RETRIES = {"npm_config_fetch_retries": "0"}
LOGGED_MODEL = re.compile(r"providerID=(\S+) modelID=(\S+)")
DENIED = re.compile(r"rule which prevents|rejected permission|unavailable tool")
WEB_TOOLS = ("webfetch", "websearch")


class OpenCodeTurn(Turn):
    """Reads the events and the log of `opencode run`."""

    shell_tool = "bash"
    _waiting: tuple[float, str] | None = None

    def should_stop(self) -> bool:
        """Also gives up on a long wait after an API error: OpenCode sleeps in silence for as long as the API asks."""
        if self._waiting and time.monotonic() - self._waiting[0] > MAX_WAIT_SECONDS:
            self.give_up("rate_limit", self._waiting[1])
        return super().should_stop()

    def on_event(self, event: dict[str, Any]) -> None:
        self.record_conversation(event["sessionID"])
        self._waiting = None
        kind, part = event["type"], event.get("part", {})
        if kind == "text":
            self.record_message(part["text"])
        elif kind == "tool_use":
            state = part["state"]
            arguments = state["input"]
            denied = bool(DENIED.search(state.get("error") or "")) or part["tool"] == "invalid"
            failed = denied or state["status"] == "error" or bool(state.get("metadata", {}).get("exit"))
            self.record_call(part["callID"], arguments.get("tool", part["tool"]), arguments)
            self.record_call_end(part["callID"], failed, denied)
        elif kind == "step_finish":
            self.finished = part["reason"] == "stop"  # a refused permission may end it early, with exit 0
            used, cache = part["tokens"], part["tokens"]["cache"]
            tokens = Tokens(used["input"], used["output"] + used["reasoning"], cache["read"], cache["write"])
            self.record_usage(self.model and self.model.rpartition("/")[2], tokens)
            if not self.finished and self.job.budget_usd and (self.cost or 0) >= self.job.budget_usd:
                self.give_up("budget", "The cost limit was reached.")
        elif kind == "error":
            error, data = event["error"], event["error"].get("data", {})
            status = f" (status {data['statusCode']})" if "statusCode" in data else ""
            self.finished, self.error = False, f"{error['name']}{status}: {data.get('message', '')}"

    def on_stderr_line(self, line: str) -> None:
        """Reads OpenCode's log, which alone names the model and reports retries."""
        if (found := LOGGED_MODEL.search(line)) and f"agent={AGENT}" in line:
            self.provider, self.model = found[1], f"{found[1]}/{found[2]}"
            self._waiting = None
            if "stream error" in line:
                message = line.partition(" error.error=")[2] or line
                self._waiting = time.monotonic(), message
                # It leaves out the status, but tries again only after a rate limit, an overload or a lost connection.
                self.record_retry(message, "crash" if "connect" in message.lower() else "rate_limit")
        elif "level=INFO" not in line and "level=WARN" not in line:
            super().on_stderr_line(line)


class OpenCodeWorker(VendorWorker):
    name, title, package = "opencode", "OpenCode", "opencode-ai"
    login_hint = "Run `opencode auth login`."
    lost_conversation = r"(?i)session not found|ContextOverflow"
    turn = OpenCodeTurn

    def is_logged_in(self) -> bool:
        """Always true. Some of its providers need no login, so only the first turn can tell."""
        return True

    def payer(self, model: str, loads_project: bool) -> Payer:
        """Assumes a key. OpenCode keeps keys and subscriptions' tokens in one file, which omc does not open."""
        return Payer(f"OpenCode's login for {self.provider(model)}, which may be a key", is_metered=True)

    def provider(self, model: str) -> str:
        provider, slash, _ = (self.native_model(model) or "").partition("/")
        return provider if slash else self.name

    def native_model(self, model: str) -> str | None:
        if not tier_of(model):
            return model
        chosen = str(_settings_in(_config_folder()).get("model") or "")
        return chosen if chosen and "{" not in chosen else None  # braces are a variable, which OpenCode fills in

    def command_to_open(self, conversation: str) -> list[str]:
        return [self.program(), f"--session={conversation}"]

    def instructions_to_send(self, job: Job) -> Instructions:
        if job.level == "read-only":
            return job.instructions
        return job.instructions.without(_instruction_files(job), skills_in(job, ".agents", ".claude", ".opencode"))

    def fitted(self, job: Job) -> Job:
        checkouts = job.user_checkouts(self.workspace)
        users = [_settings_in(_config_folder()), _given_settings(job)]
        tables = [*map(opencode_rules.table_of, users), *opencode_rules.project_tables(checkouts)]

        def denied(tool: str, roots: list[Path]) -> list[Path]:
            searched = roots if opencode_rules.restricts(tables, tool) else []
            return [
                path
                for root in searched
                for path in files_where(partial(opencode_rules.denies, tables, tool, root), root)
            ]

        return with_rules(job, denied("read", [job.cwd, *checkouts]), denied("edit", [job.cwd]))

    def launch(self, job: Job, folder: Path, given: Connections) -> Launch:
        settings = _given_settings(job)
        settings |= {"snapshot": False, "share": "disabled", "autoupdate": False}
        settings.setdefault("experimental", {})["continue_loop_on_deny"] = True
        checkouts = job.user_checkouts(self.workspace)
        users = [opencode_rules.table_of(each) for each in (_settings_in(_config_folder()), settings)]
        projects = opencode_rules.project_tables(checkouts)
        roots = [job.cwd, *checkouts]
        # What the plugin has to guard is opened by the plugin, so that it stays closed if that is not loaded.
        unguarded = {"*": "deny"} if job.level == "read-only" else _permissions(without_shell(job))
        permissions = opencode_rules.narrowed(unguarded, users, projects, roots)
        settings.setdefault("agent", {})[AGENT] = {"mode": "primary", "permission": permissions}
        # Its rules do not reach an MCP tool.
        if gets_code_tools(job) and not opencode_rules.restricts([*users, *projects], "read", "edit"):
            if opencode_rules.restricts([*users, *projects], "bash"):
                job = replace(job, access=replace(job.access, rules={**job.access.rules, "bash": "deny"}))
            server = code_tools.server(job)
            local = {"type": "local", "command": [server["command"], *server["args"]], "environment": server["env"]}
            settings.setdefault("mcp", {})[code_tools.SERVER] = local
        variables = {}
        if given.shell:
            settings["shell"] = str(given.shell.program)
        if given.shell or job.level != "full":
            settings["plugin"] = [*settings.get("plugin", ()), PLUGIN.as_uri()]
            guarded = _permissions(job if given.shell else without_shell(job))
            permissions = opencode_rules.narrowed(guarded, users, projects, roots)
            turn = {"agent": AGENT, "permission": permissions, "worktree": str(job.cwd)}
            variables["OMC_OPENCODE_TURN"] = json.dumps(turn)
            variables |= NO_RETRIES
        if tool := given.check_tool:
            server = {"type": "local", "command": tool.argv, "timeout": tool.milliseconds}
            settings.setdefault("mcp", {})[check_tool.SERVER] = server
        variables["OPENCODE_CONFIG_CONTENT"] = json.dumps(settings)
        if job.level == "read-only" or not job.access.trusts_project:
            variables["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
            if _has_plugins(folder):  # that variable does not keep them out
                raise UsageError("OpenCode would run this project's plugins. Read them, then run `omc trust`.")
        self._start_once_alone(job)
        options = {
            "--format": "json",
            "--log-level": "INFO",
            "--title": f"omc {job.role}",  # without one, it asks a model for a title
            "--dir": folder,
            "--agent": AGENT,
            "--model": self.native_model(job.model),
            "--variant": job.effort,
            "--session": job.conversation,
        }
        flags = [f"{flag}={value}" for flag, value in options.items() if value]
        if job.level == "full":
            flags.append("--auto")
        return ["run", "--print-logs", *flags], variables

    def _start_once_alone(self, job: Job) -> None:
        """Starts a new version once under a lock.

        It builds its database then, and others that start meanwhile crash.
        """
        folder, version = self.neutral_folder(), str(os.stat(self.program()).st_ctime_ns)
        started = folder.with_name("opencode.started")
        with FileLock(folder.with_name("opencode.lock")):
            if not (any(opencode_data().glob("*.db")) and started.exists() and started.read_text() == version):
                argv = [self.program(), "session", "list", "--max-count=1"]
                # Without a plugin to wait for, it would exit while it holds a lock that stops the turn for a minute.
                env = {**job.env, **NO_RETRIES, "OPENCODE_CONFIG_CONTENT": json.dumps({"plugin": [PLUGIN.as_uri()]})}
                if not job.supervisor.run(argv, cwd=folder, env=env, timeout=120, stdout=lambda _: None).code:
                    started.write_text(version)


def _given_settings(job: Job) -> dict[str, Any]:
    return dict(pyjson5.loads(job.env.get("OPENCODE_CONFIG_CONTENT") or "{}"))


def _config_folder() -> Path:
    return user_config_dir().with_name("opencode")


def _settings_in(folder: Path) -> dict[str, Any]:
    """Reads a folder's OpenCode settings. A broken file counts as empty, since OpenCode itself reports it."""
    settings: dict[str, Any] = {}
    for name in ("opencode.json", "opencode.jsonc"):
        with suppress(OSError, TypeError, ValueError, pyjson5.Json5Exception):
            settings |= pyjson5.loads((folder / name).read_text())
    return settings


def _instruction_files(job: Job) -> set[str]:
    """The files of instructions that OpenCode loads for an author: one for each folder, and the root's with trust."""
    folders = {Path(path).parent for file in job.instructions.files for path in file.paths if not os.path.isabs(path)}
    loaded: set[str] = set()
    for folder in folders - {Path(".claude")} if job.loads_project else folders - {Path(".claude"), Path()}:
        present = [folder / name for name in ("AGENTS.md", "CLAUDE.md") if (job.cwd / folder / name).is_file()]
        loaded.update(map(str, present[:1]))
    for pattern in _settings_in(job.cwd).get("instructions") or () if job.loads_project else ():
        with suppress(ValueError, NotImplementedError):  # an address or an absolute path
            loaded.update(str(file.relative_to(job.cwd)) for file in job.cwd.glob(str(pattern)))
    return loaded


def _has_plugins(folder: Path) -> bool:
    settings = [*folder.glob("opencode.json*"), *folder.glob(".opencode/opencode.json*")]
    return any(folder.glob(".opencode/plugin*/*")) or any(b"plugin" in file.read_bytes() for file in settings)


def _permissions(job: Job) -> dict[str, Any]:
    """Returns the rules for the job's level. They follow the user's own, and the last rule that matches decides."""
    readable = list(job.access.readable)
    if job.level == "read-only":
        readable.append(job.cwd)
    outside = {"*": "deny"} | {f"{folder}/*": "allow" for path in readable for folder in (path, path.resolve())}
    rules: dict[str, Any] = {"question": "deny"}
    if job.level == "read-only":
        rules = {"*": "deny"} | dict.fromkeys(["grep", "glob", "list"], "allow")
        if job.web:
            rules |= dict.fromkeys(WEB_TOOLS, "allow")
        rules["read"] = {"*": "allow", "*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"}
    elif job.access.shell:
        rules["bash"] = {"*": "allow"}
    elif job.level == "workspace":
        rules["bash"] = {"*": "deny"} | {f"{command} *": "allow" for command in allowed_commands(job)}
    if job.level != "full":
        rules["external_directory"] = outside
    if job.level != "full" or job.access.rules:
        rules["task"] = "deny"  # a subagent has rules of its own
    if job.level != "read-only":
        for glob in forbidden_commands(job):
            rules.setdefault("bash", {}).pop(f"{glob} *", None)
            rules["bash"][f"{glob} *"] = "deny"
    if forbids(job, "edit"):
        rules["edit"] = "deny"
    if forbids(job, "webfetch"):
        rules |= dict.fromkeys(WEB_TOOLS, "deny")
    return rules
