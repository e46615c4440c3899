"""What the installers for hosts other than Claude Code share."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from omc.agents.roster import Role, Roster
from omc.config.schema import Config
from omc.core.errors import UsageError
from omc.core.front_matter import with_front_matter
from omc.hosts.dialects import in_plain_names
from omc.hosts.events import DEFAULT_TIMEOUT_SECONDS, STOP_TIMEOUT_SECONDS
from omc.hosts.install.contract import LAUNCHER_NAME, Finding, launcher_command, launcher_text, settings_of
from omc.hosts.install.ledger import OWNED_MARK, Ledger, contents_of, is_ours
from omc.hosts.keywords import COMMANDS
from omc.hosts.skill_files import Skill, skills

CLAUDE_ONLY_SKILLS = ("hud",)
# Some hosts pass an MCP server only the variables that it lists. It needs these to find the same folders as the hooks.
SERVER_VARIABLES = (
    *("OMC_OFF", "OMC_STATE_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME"),
    *("CODEX_HOME", "CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "DEEPAGENTS_HOME"),
)
TOOL_SECONDS = STOP_TIMEOUT_SECONDS  # `task` waits for a whole run, which a time-out would cancel
LOOP_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd")


class FolderInstaller:
    """Base class for an installer that mostly writes folders of omc's own.

    A subclass gives their contents in `folders`, and changes the user's files in `edit_settings`.
    """

    host: str
    title: str
    advice = ""

    def __init__(self, project: Path | None, home: Path | None = None) -> None:
        if project:
            raise UsageError(f"omc is set up in {self.title} for the user, not for one project.")
        self.project = project
        self.home = home or self.find_home()
        self.ledger = Ledger.of(self.host, None, self.home)

    def find_home(self) -> Path:
        raise NotImplementedError

    @property
    def folder(self) -> Path:
        return self.home / "oh-my-crew"

    def folders(self, config: Config, roster: Roster) -> dict[Path, dict[str, str]]:
        raise NotImplementedError

    def edit_settings(self) -> None:
        pass

    def command(self, *arguments: str) -> list[str]:
        return launcher_command(self.folder / LAUNCHER_NAME, *arguments)

    def add_hooks(self) -> None:
        """Adds the loop's hooks to the host's hooks.json, in Claude Code's format."""
        for event in LOOP_EVENTS:
            group = hook_group(self.command("hook", self.host), event)
            self.ledger.set_item(self.home / "hooks.json", ["hooks", event], group)

    def is_installed(self) -> bool:
        return is_ours(self.folder) or bool(self.ledger.files)

    def install(self) -> list[str]:
        self.edit_settings()
        self._write()
        lines = [f"Installed omc for {self.title} in {self.home}", *self.ledger.left_to_user(), self.advice]
        return list(filter(None, lines))

    def refresh(self) -> None:
        if is_ours(self.folder):
            self._write()

    def uninstall(self) -> None:
        self.ledger.undo(*self.ledger.own_folders, self.folder)

    def diagnose(self) -> Iterator[Finding]:
        is_current = all(contents_of(folder) == {OWNED_MARK: "", **files} for folder, files in self._wanted().items())
        if not (is_current and self.ledger.is_in_effect()):
            message = "It is not installed, or does not match this omc and its settings."
            yield Finding(check=self.host, status="error", message=message, setup_mends_it=True)
        elif by_hand := self._left_to_user():
            yield Finding(check=self.host, status="error", message="\n".join(by_hand))
        else:
            yield Finding(check=self.host, status="ok", message=f"{self.home} {self.advice}".strip())

    def _left_to_user(self) -> list[str]:
        """What the host's read-only files still lack. It changes nothing."""
        trial = type(self)(None, self.home)
        trial.ledger.only_looks = True
        trial.edit_settings()
        return trial.ledger.left_to_user()

    def _wanted(self) -> dict[Path, dict[str, str]]:
        wanted = self.folders(*settings_of(None))
        wanted.setdefault(self.folder, {})[LAUNCHER_NAME] = launcher_text()
        return wanted

    def _write(self) -> None:
        wanted = self._wanted()
        for folder, files in wanted.items():
            self.ledger.own_folder(folder, files)
        self.ledger.keep_only(wanted)


def only_reads(role: Role) -> bool:
    return not role.writes or role.permissions == "read-only" or role.permission.get("edit") == "deny"


def portable_skills(config: Config) -> list[Skill]:
    """The enabled skills and aliases that work outside Claude Code."""
    return list(skills([*config.disabled_skills, *CLAUDE_ONLY_SKILLS]))


def distinct_skills(config: Config) -> list[Skill]:
    """The portable skills without their aliases."""
    return [skill for skill in portable_skills(config) if not skill.is_alias]


def skill_text(name: str, skill: Skill) -> str:
    """A SKILL.md for a host whose skills take no arguments, so that the request is in the user's message."""
    body = in_plain_names(skill.body).replace("$ARGUMENTS", "(see the user's message)")
    return with_front_matter({"name": name, "description": skill.description}, body)


def command_text(skill: Skill, arguments: str) -> str:
    """The prompt of a slash command. For a mode it is `$NAME ...`, which omc's hook recognises."""
    if skill.name in COMMANDS:
        return f"${skill.name} {arguments}"
    return in_plain_names(skill.body).replace("$ARGUMENTS", arguments)


def hook_group(command: list[str], event: str, unit: int = 1) -> dict[str, object]:
    """An event's entry in a hooks.json. `unit` is 1000 for a host whose timeouts are in milliseconds."""
    seconds = {"Stop": STOP_TIMEOUT_SECONDS, "SessionEnd": 3}.get(event, DEFAULT_TIMEOUT_SECONDS)  # Codex warns above 3
    return {"hooks": [{"type": "command", "command": shlex.join(command), "timeout": seconds * unit}]}
