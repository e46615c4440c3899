"""Finds and ends a program together with everything that it started."""

import os
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil

POLL_SECONDS = 0.05
KILL_PATIENCE_SECONDS = 3.0
CLOCK_SLACK_SECONDS = 2.0
UNREADABLE = (psutil.Error, OSError, SystemError)
"""What asking about another process may raise. On macOS, psutil raises the last for some that it cannot read."""


class ProcessTree(NamedTuple):
    """The processes that have the tag, are in the session or were seen to leave it, and their children."""

    tag: str
    """An environment variable. Children inherit it, so it finds them after a setsid or a double fork."""
    started: float
    session: int | None = None
    leavers: Sequence[tuple[int, float]] = ()
    """The id and start time of descendants that left the session. macOS hides the tag of its own programs."""

    @classmethod
    def new(cls) -> "ProcessTree":
        return cls(f"OMC_PROCESS_{uuid.uuid4().hex}", time.time())


def members(trees: Sequence[ProcessTree]) -> list[psutil.Process]:
    """Finds the live processes of these trees."""
    tags, sessions = {tree.tag for tree in trees}, {tree.session for tree in trees}
    earliest = min(tree.started for tree in trees) - CLOCK_SLACK_SECONDS
    leavers = {pid: started for tree in trees for pid, started in tree.leavers}
    found: set[psutil.Process] = set()
    for pid in psutil.pids():
        with suppress(*UNREADABLE):
            process = psutil.Process(pid)
            if process in found or process.create_time() < earliest or process.status() == psutil.STATUS_ZOMBIE:
                continue
            has_left = abs(process.create_time() - leavers.get(pid, 0)) < CLOCK_SLACK_SECONDS
            if has_left or os.getsid(pid) in sessions or not tags.isdisjoint(process.environ()):
                found.update([process, *process.children(recursive=True)])
    return list(found)


def with_leavers(tree: ProcessTree) -> ProcessTree:
    """Adds the descendants that have left the session, so that they are still found once their parent has ended."""
    leavers = {pid: started for pid, started in tree.leavers if psutil.pid_exists(pid)}
    with suppress(*UNREADABLE):
        for process in psutil.Process(tree.session).children(recursive=True):
            with suppress(*UNREADABLE):
                if os.getsid(process.pid) != tree.session:
                    leavers[process.pid] = process.create_time()
    return tree._replace(leavers=tuple(leavers.items()))


def signal_group(leader: int, number: int) -> None:
    """Signals a process group, unless it has ended. macOS refuses the signal if only zombies are left in it."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


def kill(trees: Sequence[ProcessTree], known: Sequence[psutil.Process] = ()) -> None:
    """Kills the trees' processes. `known` are members found earlier, which may have lost their parent since."""
    deadline = time.monotonic() + KILL_PATIENCE_SECONDS
    left = known or members(trees)
    while left and time.monotonic() < deadline:
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        left = members(trees)


def terminate(trees: Sequence[ProcessTree], grace_seconds: float) -> None:
    """Sends SIGTERM, and kills what is left after the grace period."""
    known = members(trees)
    for process in known:
        with suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + grace_seconds
    while members(trees) and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
    kill(trees, known)
