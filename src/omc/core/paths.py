"""Where omc, and the agents that it works with, keep their files."""

import os
from pathlib import Path

from omc.core.state import APP, state_path

# Only what a team shares is left for git to see.
PROJECT_FOLDER_IGNORES = "/*\n!/config.jsonc\n!/agents/\n!/skills/\n!/memory/\n"
MARKDOWN = "*.[mM][dD]"
"""The glob for the markdown files that users write, whichever case their editor gave the ending."""


def state_dir() -> Path:
    return Path(state_path())


def run_dir(run_id: str) -> Path:
    return state_dir() / "runs" / run_id


def logs_dir(run_id: str) -> Path:
    return run_dir(run_id) / "logs"


def events_log(run_id: str) -> Path:
    return logs_dir(run_id) / "0000-run.log"


def user_config_dir() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser() / APP


def claude_home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser().absolute()


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser().absolute()


def gemini_home() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or "~", ".gemini").expanduser().absolute()


def dcode_home() -> Path:
    return Path(os.environ.get("DEEPAGENTS_HOME") or "~/.deepagents").expanduser().absolute()


def opencode_data() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "opencode").expanduser()


def make_project_folder(root: Path) -> Path:
    """Creates the project's `.omc` folder and its .gitignore, if they are missing."""
    folder = root / ".omc"
    folder.mkdir(exist_ok=True)
    ignores = folder / ".gitignore"
    if not ignores.exists():
        ignores.write_text(PROJECT_FOLDER_IGNORES)
    return folder
