"""The state folder, as plain text: pathlib takes a fifth of the status line's time to import."""

import os

APP = "oh-my-crew"
PENDING_WRITES = "pending-writes"


def state_folder() -> str:
    """Where it is or would be. `state_path` also makes it."""
    parent = os.environ.get("OMC_STATE_DIR") or os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    return os.path.join(os.path.realpath(os.path.expanduser(parent)), APP)


def state_path(*names: str) -> str:
    folder = state_folder()
    os.makedirs(folder, mode=0o700, exist_ok=True)
    return os.path.join(folder, *names)
