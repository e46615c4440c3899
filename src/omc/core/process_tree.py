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


class ProcessTree(NamedTuple):
    """The processes that have the tag or are in the session, and their children."""

    tag: str
    """An environment variable. Children inherit it, so it finds them after a setsid or a double fork."""
    started: float
    session: int | None = None

    @classmethod
    def new(cls) -> "ProcessTree":
        return cls(f"OMC_PROCESS_{uuid.uuid4().hex}", time.time())


def members(trees: Sequence[ProcessTree]) -> list[psutil.Process]:
    """Finds the live processes of these trees."""
    tags, sessions = {tree.tag for tree in trees}, {tree.session for tree in trees}
    earliest = min(tree.started for tree in trees) - CLOCK_SLACK_SECONDS
    found: set[psutil.Process] = set()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process in found or process.create_time() < earliest or process.status() == psutil.STATUS_ZOMBIE:
                continue
            if os.getsid(pid) in sessions or not tags.isdisjoint(process.environ()):
                found.update([process, *process.children(recursive=True)])
    return list(found)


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
