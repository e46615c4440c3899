"""What a run in a host is doing just now, such as the check that is running. The status line reads it."""

import os
import time

from omc.core.state import state_path


def report(run_id: str, text: str) -> None:
    """Replaces the run's activity. An empty text means that it has none."""
    with open(_file(run_id), "w", encoding="utf-8") as file:
        file.write(text)


def current(run_id: str) -> tuple[str, float]:
    """The run's activity, and for how many seconds it has gone on."""
    try:
        with open(_file(run_id), encoding="utf-8", errors="replace") as file:
            return file.read(), max(time.time() - os.fstat(file.fileno()).st_mtime, 0)
    except OSError:
        return "", 0


def _file(run_id: str) -> str:
    return state_path("runs", run_id, "activity")
