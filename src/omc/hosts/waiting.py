"""`omc wait`: types into a rate-limited conversation's tmux pane when its limit resets.

A hook says which conversation is limited, so nothing is guessed from what a pane happens to show.
"""

import re
import subprocess
import time
from contextlib import suppress

from filelock import FileLock, Timeout

from omc.core import db, loops, programs
from omc.core.detach import spawn_detached
from omc.core.errors import OmcError
from omc.core.paths import state_dir
from omc.core.process import is_same_process
from omc.core.record import Record
from omc.core.text import plain
from omc.hosts.marks import RATE_LIMIT, Marks

POLL_SECONDS = 0.5
MARGIN_SECONDS = 60
"""A stated reset has no seconds, and a prompt that comes too early is refused."""
HINT = re.compile(r"(\x1b\[7m.)?\x1b\[(0;)?2m.*")  # dim text, which may begin under the cursor
EMPTY_PROMPT = re.compile(r"^[\u276f>]\s*\n─", re.M)


class Limited(Record):
    """A conversation that has hit a rate limit, and the tmux socket and pane that it is in, if any."""

    conversation: str
    cwd: str
    resets_at: float
    host_pid: int
    host_started: float
    socket: str
    pane: str
    is_stated: bool = False
    """Whether the host said when the limit resets."""

    def is_due(self, now: float) -> bool:
        return now >= self.resets_at + (MARGIN_SECONDS if self.is_stated else 0)


def limited() -> list[Limited]:
    """The rate-limited conversations whose host is still running."""
    known = (Limited.from_json(row["value"]) for row in db.execute("SELECT value FROM marks WHERE key = ?", RATE_LIMIT))
    return [each for each in known if is_same_process(each.host_pid, each.host_started)]


def is_running() -> bool:
    try:
        with _lock().acquire(blocking=False):
            return False
    except Timeout:
        return True


def start() -> None:
    (state_dir() / "wait.on").touch()
    if not is_running():
        with (state_dir() / "wait.log").open("w") as log:
            spawn_detached("omc.hosts.waiting", stdout=subprocess.DEVNULL, stderr=log)
    _wait_until(True)


def stop() -> None:
    (state_dir() / "wait.on").unlink(missing_ok=True)
    _wait_until(False)


def _wait_until(running: bool) -> None:
    deadline = time.monotonic() + 30
    while is_running() != running:
        if time.monotonic() > deadline:
            raise OmcError(f"omc wait does not answer. See {state_dir() / 'wait.log'}")
        time.sleep(0.05)


def _lock() -> FileLock:
    return FileLock(state_dir() / "wait.lock")


def _send_continue(conversation: Limited) -> None:
    """Types the word that resumes the conversation into its pane, if the prompt there is empty."""

    def tmux(command: str, *words: str) -> str:
        argv = ["tmux", "-u", "-S", conversation.socket, command, "-t", conversation.pane, *words]
        return programs.run(argv, capture_output=True, text=True, errors="replace", timeout=10, check=False).stdout

    # Enter would also send whatever the user has half typed, or answer a dialog.
    if EMPTY_PROMPT.search(plain(HINT.sub("", tmux("capture-pane", "-p", "-e")))):
        loop = loops.find(conversation.conversation)
        Marks(conversation.conversation).set(RATE_LIMIT, "")
        tmux("send-keys", "-l", "omc continue" if loop and loop.state == "suspended" else "continue")
        time.sleep(POLL_SECONDS)
        tmux("send-keys", "Enter")


def _watch() -> None:
    """The background process's loop. It runs until `stop` removes its switch file."""
    switch = state_dir() / "wait.on"
    with suppress(Timeout), _lock().acquire(timeout=1):
        while switch.exists():
            for each in limited():
                if each.pane and each.is_due(time.time()):
                    with suppress(OSError, subprocess.TimeoutExpired):
                        _send_continue(each)
            time.sleep(POLL_SECONDS)


if __name__ == "__main__":
    _watch()
