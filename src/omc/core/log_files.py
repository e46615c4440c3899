"""Plain log files in the state folder. Hooks import this, so it imports little."""

import os

from omc.core.state import state_path

LIMIT_BYTES = 1_000_000


def append_line(name: str, line: str) -> None:
    """Adds a line to the log file of that name. A file that has outgrown the limit is started again."""
    path = state_path(name)
    is_full = os.path.exists(path) and os.path.getsize(path) > LIMIT_BYTES
    with open(path, "w" if is_full else "a", encoding="utf-8", errors="replace") as log:
        log.write(f"{line}\n")
