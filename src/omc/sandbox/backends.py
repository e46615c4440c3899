"""Chooses the best sandbox that starts on this machine."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from omc.sandbox import bubblewrap, landlock, launcher, seatbelt
from omc.sandbox.policy import Access, Policy


@dataclass(frozen=True)
class Backend:
    name: str
    command: Callable[[Policy, Sequence[str]], list[str]]
    """Takes a command line whose program is given by its full path."""
    mounts_folders: bool = False
    """Whether the private folders appear at the paths of the user's. If not, $HOME and $TMPDIR name them."""
    protects_inside_writable: bool = True


def available() -> Backend | None:
    return _first_that_starts(os.environ.get("PATH"))


@cache
def _first_that_starts(search_path: str | None) -> Backend | None:
    return next(filter(_starts, _installed(search_path)), None)


def _installed(search_path: str | None) -> Iterator[Backend]:
    if sys.platform == "darwin":
        yield Backend("sandbox-exec", seatbelt.command)
    if sys.platform == "linux":
        if program := shutil.which("bwrap", path=search_path):
            for restoring in bubblewrap.RESTORING_SIGTERM:
                yield Backend("bubblewrap", partial(bubblewrap.command, program, restoring), mounts_folders=True)
        if launcher.landlock_version() > 0:
            yield Backend("Landlock", landlock.command, protects_inside_writable=False)


def _starts(backend: Backend) -> bool:
    """Containers and security modules often forbid what is installed."""
    nowhere = Path("/nonexistent")
    policy = Policy(nowhere, nowhere, {Path("/"): Access.READ, Path("/var"): Access.HIDDEN})
    trial = backend.command(policy, ["/bin/sh", "-c", ":"])
    try:
        return not subprocess.run(trial, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode
    except OSError:
        return False
