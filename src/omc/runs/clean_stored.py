"""Removes what omc keeps only to save time: warm checkouts, what setup installed, and the passes of checks."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from omc.core import debug
from omc.core.files import write_atomically
from omc.core.paths import state_dir
from omc.execution.checkout import Checkout, size_on_disk
from omc.execution.environments.store import LayerStore, discard, environments_dir, remove_strays, shared_store
from omc.execution.passed_checks import forget_passes
from omc.execution.project_command import remove_unused_private_folders
from omc.execution.warm_checkouts import WarmCheckout, remove_warm_checkouts, warm_checkouts
from omc.git.repository import Git

HOUR = 3600
DAY = 24 * HOUR
MAX_UNUSED_SECONDS = 7 * DAY
MAX_TOTAL_BYTES = 10_000_000_000
IN_USE_SECONDS = HOUR
"""What was used this lately stays, however much there is."""


@dataclass(frozen=True)
class _Stored:
    name: str
    last_used: float
    size: Callable[[], int]
    remove: Callable[[], object]
    is_obsolete: bool


def remove_stored(workspace: Path) -> None:
    """Removes all that is kept for a project, unless a run is using it."""
    forget_passes(workspace)
    if all(remove_warm_checkouts(workspace)):
        store = shared_store(workspace)
        for layer in store.all():
            discard(layer)
        remove_strays(store, older_than=0)


def is_trimming_due() -> bool:
    """True once an hour at most, and never before something has been kept for that long."""
    mark = state_dir() / "trimmed"
    if mark.exists() and time.time() - mark.stat().st_mtime < HOUR:
        return False
    is_due = mark.exists()
    mark.touch()
    return is_due


def trim_stored() -> None:
    """Removes, in all projects, what is out of date, and the least lately used while there is too much."""
    now, total = time.time(), 0
    for stored in sorted(_all_stored(), key=lambda stored: stored.last_used, reverse=True):
        unused_for = now - stored.last_used
        is_old = stored.is_obsolete or unused_for > MAX_UNUSED_SECONDS
        total += 0 if is_old else stored.size()
        if unused_for > IN_USE_SECONDS and (is_old or total > MAX_TOTAL_BYTES):
            debug.log("clean", f"removing {stored.name}: {'it is old' if is_old else 'too much is stored'}")
            stored.remove()
    remove_unused_private_folders()


def _all_stored() -> list[_Stored]:
    found = []
    for warm in warm_checkouts():
        found.append(
            _Stored(warm.name, warm.last_used, partial(_size_of, warm), warm.remove, not warm.workspace.is_dir())
        )
    for store in map(LayerStore, environments_dir().glob("*/")):
        remove_strays(store, older_than=DAY)
        for layer in store.all():
            with suppress(OSError):
                last_used, has_expired = layer.folder.stat().st_mtime, layer.info.expires < time.time()
                size = partial(int, layer.info.size)
                found.append(_Stored(str(layer.folder), last_used, size, partial(discard, layer), has_expired))
    return found


def _size_of(warm: WarmCheckout) -> int:
    """It is measured again only after it has been used, since that can take seconds."""
    checkout = Checkout(Git(warm.workspace), warm.name)
    measured = checkout.own_files / "size"
    if not measured.exists() or measured.stat().st_mtime < warm.last_used + IN_USE_SECONDS:
        write_atomically(measured, str(size_on_disk([checkout.path, checkout.private_folder, checkout.own_files])))
    return int(measured.read_text())
