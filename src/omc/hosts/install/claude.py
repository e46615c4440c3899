"""omc in Claude Code.

A plugin in the host's `skills` folder loads by itself, with no entry in the settings and no copy in a cache.
So the status line is all that setup has to put in a file of the user's.
"""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from omc.core import programs
from omc.core.errors import OmcError
from omc.core.files import is_read_only
from omc.core.paths import claude_home
from omc.hosts.install.claude_plugin import plugin_files
from omc.hosts.install.contract import LAUNCHER_NAME, Finding, launcher_command, settings_of
from omc.hosts.install.host_settings import read_strict_settings
from omc.hosts.install.ledger import OWNED_MARK, Ledger, contents_of, is_ours

BOOTSTRAP_PLUGIN = "omc@oh-my-crew"
BOOTSTRAP_HIDES_IT = f"The bootstrap plugin hides omc. In Claude Code, type `/plugin uninstall {BOOTSTRAP_PLUGIN}`."
PLUGIN = "omc@skills-dir"
REFRESH_SECONDS = 3  # the host does not draw the line again when the gate has news
OUR_LINE = re.compile(rf"oh-my-crew/{LAUNCHER_NAME}'? hud\b")
# The user's own line stays whole in the command, so it keeps working whatever becomes of omc.
BOTH_LINES = (
    'input=$(cat); row=$(printf %s "$input" | sh -c {theirs}); '
    '[ -z "$row" ] || printf \'%s\\n\' "$row"; printf %s "$input" | {ours}'
)


class ClaudeInstaller:
    host = "claude"

    def __init__(self, project: Path | None, home: Path | None = None) -> None:
        self.project = project
        home = home or (project / ".claude" if project else claude_home())
        self.folder = home / "skills/oh-my-crew"
        self.settings_file = home / ("settings.local.json" if project else "settings.json")
        self.ledger = Ledger.of(self.host, project, home)

    def is_installed(self) -> bool:
        return is_ours(self.folder) or bool(self.ledger.files)

    def install(self) -> list[str]:
        if _has_bootstrap_plugin(self._settings()) and shutil.which("claude"):
            programs.run(["claude", "plugin", "uninstall", BOOTSTRAP_PLUGIN], capture_output=True, check=False)
        settings = self._settings()
        self._write_plugin()
        self._add_status_line(settings)
        added = f"Added the status line to {self.settings_file}{', below your own' if _users_line(settings) else ''}"
        lines = [f"Installed the Claude Code plugin in {self.folder}", *(self.ledger.left_to_user() or [added])]
        if _has_bootstrap_plugin(settings):
            lines.append(BOOTSTRAP_HIDES_IT)
        if self.project:
            lines.append("Claude Code loads it once you have trusted this folder there.")
        return [*lines, "Restart Claude Code, then try: ralph: fix the failing tests"]

    def _add_status_line(self, settings: dict[str, Any]) -> None:
        theirs = _users_line(settings)
        ours = shlex.join(launcher_command(self.folder / LAUNCHER_NAME, "hud"))
        command = BOTH_LINES.format(theirs=shlex.quote(theirs), ours=ours) if theirs else ours
        line = {"refreshInterval": REFRESH_SECONDS, **_status_line(settings), "type": "command", "command": command}
        self.ledger.set_key(self.settings_file, ["statusLine"], line)

    def refresh(self) -> None:
        if is_ours(self.folder):
            self._write_plugin()

    def _write_plugin(self) -> None:
        config, roster = settings_of(self.project)
        self.ledger.own_folder(self.folder, plugin_files(self.folder, config, roster))
        if config.mcp_servers:  # their variables, headers and addresses may hold keys
            (self.folder / ".mcp.json").chmod(0o600)

    def uninstall(self) -> None:
        read_strict_settings(self.settings_file)
        self.ledger.undo(self.folder)
        # If the user has edited our line, or the ledger is lost, it is still there.
        settings = read_strict_settings(self.settings_file)
        if OUR_LINE.search(str(_status_line(settings).get("command"))):
            theirs = _users_line(settings)
            scratch = Ledger(host=self.host, project=self.project, home=self.ledger.home)
            scratch.set_key(
                self.settings_file, ["statusLine"], _status_line(settings) | {"command": theirs} if theirs else None
            )
            scratch.forget()
            self.ledger.by_hand |= scratch.by_hand

    def diagnose(self) -> Iterator[Finding]:
        from omc.agents.workers.claude import ClaudeWorker  # slow to import, and only `omc doctor` needs it

        yield from self._diagnose_plugin()
        try:
            settings = self._settings()
        except OmcError as error:
            yield Finding(check="claude settings", status="error", message=str(error))
            return
        plugins = settings.get("enabledPlugins") or {}
        problems = []
        if _has_bootstrap_plugin(settings):
            problems.append(BOOTSTRAP_HIDES_IT)
        if settings.get("disableAllHooks"):
            problems.append("disableAllHooks is set, so no loop can run.")
        if plugins.get(PLUGIN) is False:
            problems.append(f"The plugin is switched off. Run `claude plugin enable {PLUGIN}`.")
        for problem in problems:
            yield Finding(check="claude settings", status="error", message=problem)
        if not OUR_LINE.search(str(_status_line(settings).get("command"))):
            yield self._missing_status_line(settings)
        peers = [name for name, is_on in plugins.items() if is_on and "oh-my-" in name and name != BOOTSTRAP_PLUGIN]
        if re.search(r"oh-my-(?!crew)", json.dumps(settings.get("hooks"))):
            peers.append("hooks in settings.json")
        for peer in peers:
            message = f"Another oh-my-* tool is active ({peer}). Both will answer to the same keywords; switch one off."
            yield Finding(check="other plugins", status="warning", message=message)
        try:
            ClaudeWorker(Path.cwd()).require_ready()
            yield Finding(check="claude", status="ok", message="Installed and logged in.")
        except OmcError as error:
            yield Finding(check="claude", status="warning", message=f"Reviews need it. {error}")

    def _missing_status_line(self, settings: dict[str, Any]) -> Finding:
        if is_read_only(self.settings_file):
            self._add_status_line(settings)  # which only notes what to add
        by_hand = self.ledger.left_to_user()
        message = " ".join(["omc's row is not in it.", *by_hand])
        return Finding(check="status line", status="warning", message=message, setup_mends_it=not by_hand)

    def _diagnose_plugin(self) -> Iterator[Finding]:
        present = contents_of(self.folder)
        python = _python_in(present.get(".mcp.json", ""))
        trouble = ""
        if not is_ours(self.folder):
            trouble = "It is not installed."
        elif python and not os.path.exists(python):
            trouble = f"It runs {python}, which is gone."
        elif present != {OWNED_MARK: "", **plugin_files(self.folder, *settings_of(self.project))}:
            trouble = "It does not match this omc and its settings."
        yield Finding(
            check="plugin",
            status="error" if trouble else "ok",
            message=trouble or str(self.folder),
            setup_mends_it=bool(trouble),
        )

    def _settings(self) -> dict[str, Any]:
        """The host's settings as they apply to this install: the user's, with a project's over them."""
        shared = [claude_home() / "settings.json", self.settings_file.with_name("settings.json")]
        return {
            key: value for file in (*shared, self.settings_file) for key, value in read_strict_settings(file).items()
        }


def _has_bootstrap_plugin(settings: dict[str, Any]) -> bool:
    """Even switched off, it hides a plugin of the same name."""
    return BOOTSTRAP_PLUGIN in (settings.get("enabledPlugins") or {})


def _python_in(mcp_json: str) -> str:
    """The program that starts omc's server. Empty if the file does not say."""
    try:
        return str(json.loads(mcp_json)["mcpServers"]["omc"]["command"])
    except (ValueError, LookupError, TypeError):
        return ""


def _status_line(settings: dict[str, Any]) -> dict[str, Any]:
    line = settings.get("statusLine")
    return line if isinstance(line, dict) else {}


def _users_line(settings: dict[str, Any]) -> str:
    """The user's own status line command, taken out of omc's wrapper if it is in one."""
    command = str(_status_line(settings).get("command") or "")
    if not OUR_LINE.search(command):
        return command
    before, after = BOTH_LINES.partition("{ours}")[0].split("{theirs}")
    inner = re.match(f"{re.escape(before)}(.*){re.escape(after)}", command, re.S)
    return shlex.split(inner[1])[0] if inner else ""
