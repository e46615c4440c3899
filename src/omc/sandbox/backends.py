"""Chooses the best sandbox that starts on this machine."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from omc.core import debug, programs
from omc.sandbox import bubblewrap, landlock, launcher, seatbelt
from omc.sandbox.policy import Access, Policy


@dataclass(frozen=True)
class Backend:
    """A mechanism of the operating system that enforces a `Policy`."""

    name: str
    command: Callable[[Policy, Sequence[str]], list[str]]
    """Wraps a command line, whose program is given by its full path, so that it runs under the policy."""
    mounts_folders: bool = False
    """Whether the private folders appear at the paths of the user's. If not, $HOME and $TMPDIR name them."""
    protects_inside_writable: bool = True
    """Whether it can keep a path read-only inside a writable folder, such as `.git` in the checkout."""


def available() -> Backend | None:
    """The best backend that starts here, or None."""
    return _first_that_starts(os.environ.get("PATH"))


@cache
def _first_that_starts(search_path: str | None) -> Backend | None:
    for backend in _installed(search_path):
        began = time.monotonic()
        starts = _starts(backend)
        debug.log("sandbox", f"{backend.name} {'starts' if starts else 'does not start'} here", since=began)
        if starts:
            return backend
    return None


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
    """Tries the backend on an empty command, since containers and security modules often forbid what is installed."""
    nowhere = Path("/nonexistent")
    policy = Policy(nowhere, nowhere, {Path("/"): Access.READ, Path("/var"): Access.HIDDEN})
    trial = backend.command(policy, ["/bin/sh", "-c", ":"])
    try:
        return not programs.run(trial, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode
    except OSError:
        return False
