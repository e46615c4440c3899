"""Reads and follows the log files of a run."""

import glob
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from omc.core.paths import logs_dir
from omc.runs import store

POLL_SECONDS = 0.2
START_TIMEOUT_SECONDS = 30


def log_files(run_id: str, only: str = "") -> list[Path]:
    """Returns the logs that have `only` in their name. The run's own log of events is first, then each step's."""
    pattern = f"*{glob.escape(only)}*.log" if only else "*.log"
    return sorted(logs_dir(run_id).glob(pattern), key=_order_of_writing)


def step_number(log: Path) -> int:
    number = log.name.partition("-")[0]
    return int(number) if number.isdecimal() else 0


def _order_of_writing(log: Path) -> tuple[int, bool, str]:
    """A step's setup has the step's number, and comes first."""
    return step_number(log), "-before-it-" not in log.name, log.name


def read_logs(run_id: str, only: str = "", follow: bool = False) -> Iterator[tuple[Path, bytes]]:
    """Yields each log with its content. With `follow`, goes on yielding new whole lines until the run stops."""
    offsets: Counter[Path] = Counter()
    while True:
        # Asked before reading, so that the last pass has all that the run wrote.
        is_live = follow and store.result_of(run_id).status == "running"
        for file in log_files(run_id, only):
            with file.open("rb") as stream:
                stream.seek(offsets[file])
                content = stream.read()
            if is_live:
                content = content[: content.rfind(b"\n") + 1]
            if content:
                offsets[file] += len(content)
                yield file, content
        if not is_live:
            return
        time.sleep(POLL_SECONDS)


def recent_lines(run_id: str, count: int) -> list[str]:
    """Returns the last lines of the run's log of events, and of its latest step's log."""
    files = log_files(run_id)
    lines = []
    for file in dict.fromkeys(files[:1] + files[-1:]):
        lines += file.read_text("utf-8", "replace").splitlines()[-count:]
    return lines


def wait_until_stored(run_id: str | None) -> None:
    """Waits a while for a run that is about to start. tmux panes are opened before their run exists."""
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while run_id not in store.ids(None) and time.monotonic() < deadline:
        time.sleep(0.1)


def wait_until_stopped(run_id: str) -> None:
    while store.result_of(run_id).status == "running":
        time.sleep(POLL_SECONDS)
