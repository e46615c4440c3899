import os
from pathlib import Path

APP = "oh-my-crew"

# Only what a team shares is left for git to see.
PROJECT_FOLDER_IGNORES = "/*\n!/config.jsonc\n!/agents/\n!/skills/\n!/memory/\n"


def state_dir() -> Path:
    parent = os.environ.get("OMC_STATE_DIR") or os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    folder = Path(parent).expanduser().resolve() / APP
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def run_dir(run_id: str) -> Path:
    return state_dir() / "runs" / run_id


def user_config_dir() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser() / APP


def make_project_folder(root: Path) -> Path:
    folder = root / ".omc"
    folder.mkdir(exist_ok=True)
    ignores = folder / ".gitignore"
    if not ignores.exists():
        ignores.write_text(PROJECT_FOLDER_IGNORES)
    return folder
