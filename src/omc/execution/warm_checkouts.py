"""Checkouts that outlast a run, so that the project's next one need not write all files and set them up again."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from omc.core.errors import OmcError
from omc.core.paths import state_dir
from omc.execution.checkout import Checkout, project_key
from omc.git.repository import Git


@dataclass(frozen=True)
class Lease:
    """The sole use of a warm checkout. It is a file lock, so a crash ends it."""

    checkout: Checkout
    _lock: FileLock

    def release(self) -> None:
        with suppress(OSError, ValueError):
            self.checkout.unregister()
        self._lock.release()


def lease_checkout(repository: Git, purpose: str = "checks") -> Lease:
    """The project's first checkout that no run is using. It need not exist yet."""
    for number in count(1):
        if lease := try_to_lease(repository, _name(repository, purpose, number)):
            with suppress(OSError):
                _workspace_file(lease.checkout.path.name).write_bytes(os.fsencode(repository.root))
            return lease
    raise AssertionError


def has_warm_checkout(repository: Git, number: int) -> bool:
    """Whether the project has at least so many checkouts for checks."""
    return Checkout(repository, _name(repository, "checks", number)).was_ready


def _name(repository: Git, purpose: str, number: int) -> str:
    return f"{purpose}-{project_key(repository.root)}-{number}"


@contextmanager
def filled_for_reading(repository: Git, checkout: Checkout, commit: str) -> Iterator[None]:
    """Gives a checkout the commit's files for the time of the block, starting from those that the last reader had."""
    lease = lease_checkout(repository, "spare")
    try:
        try:
            checkout.create_from_spare(commit, lease.checkout)
        except (OmcError, OSError):
            lease.checkout.remove()
            checkout.create_from_spare(commit, lease.checkout)
        yield
    finally:
        with suppress(OSError):
            checkout.leave_as_spare(lease.checkout)
        lease.release()


def try_to_lease(repository: Git, name: str) -> Lease | None:
    lock = FileLock(_leases_dir() / f"{name}.lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return Lease(Checkout(repository, name), lock)


@dataclass(frozen=True)
class WarmCheckout:
    name: str
    workspace: Path
    last_used: float

    def remove(self) -> bool:
        """Returns False if a run is using it."""
        if not (lease := try_to_lease(Git(self.workspace), self.name)):
            return False
        try:
            lease.checkout.remove()
            _workspace_file(self.name).unlink(missing_ok=True)
        finally:
            lease.release()
        return True


def warm_checkouts() -> Iterator[WarmCheckout]:
    """Those of all projects."""
    for file in _leases_dir().glob("*.workspace"):
        with suppress(OSError):
            yield WarmCheckout(file.stem, Path(os.fsdecode(file.read_bytes())), file.stat().st_mtime)


def remove_warm_checkouts(workspace: Path) -> list[bool]:
    """Tells for each of a project's whether it was removed."""
    return [checkout.remove() for checkout in warm_checkouts() if checkout.workspace == workspace]


def _workspace_file(name: str) -> Path:
    """Names the user's checkout from which it was made. Its time is that of the last lease."""
    return _leases_dir() / f"{name}.workspace"


def _leases_dir() -> Path:
    return state_dir() / "leases"
