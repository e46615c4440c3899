"""The path of the state folder, as a string: importing pathlib would take a fifth of the status line's time."""

import os

APP = "oh-my-crew"
PENDING_WRITES = "pending-writes"


def state_folder() -> str:
    """Returns the state folder's path, without creating the folder."""
    parent = os.environ.get("OMC_STATE_DIR") or os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    return os.path.join(os.path.realpath(os.path.expanduser(parent)), APP)


def state_path(*names: str) -> str:
    """Returns a path inside the state folder, and creates that folder if it is missing."""
    folder = state_folder()
    os.makedirs(folder, mode=0o700, exist_ok=True)
    return os.path.join(folder, *names)
