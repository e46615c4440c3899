"""Renames that never destroy what is at their target."""

import ctypes
import errno
import fcntl
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

CURRENT_FOLDER = -2 if sys.platform == "darwin" else -100
EXCHANGE, NO_REPLACE = 2, (4 if sys.platform == "darwin" else 1)
NOT_SUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)
WRITER_PATIENCE_SECONDS = 0.5

_rename = getattr(ctypes.CDLL(None, use_errno=True), "renameatx_np" if sys.platform == "darwin" else "renameat2", None)


def exchange(spare: Path, target: Path) -> None:
    """Swaps the two files. Where the file system cannot do that at once, the target is missing for an instant."""
    if not _renamed(spare, target, EXCHANGE):
        target.rename(_aside(spare))
        spare.rename(target)
        _aside(spare).rename(spare)


def repair_exchange(spare: Path, target: Path) -> None:
    """Cleans up after a three-step `exchange` that was cut short, so that no file stays under its temporary name."""
    if os.path.lexists(_aside(spare)):
        rename_to_new(_aside(spare), target if os.path.lexists(spare) else spare)


def rename_to_new(source: Path, target: Path) -> None:
    """Renames a file, and raises FileExistsError rather than replace something at the target."""
    if not _renamed(source, target, NO_REPLACE):
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
        source.rename(target)


def is_still_being_written(file: Path) -> bool:
    """Whether a program keeps the file open for writing. Only Linux can tell: it then refuses a read lease."""
    if sys.platform != "linux" or file.is_symlink():
        return False
    deadline = time.monotonic() + WRITER_PATIENCE_SECONDS
    with suppress(OSError), file.open("rb") as stream:
        fcntl.fcntl(stream, fcntl.F_SETSIG, signal.SIGURG)  # the usual signal for a broken lease would end omc
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                return False
            time.sleep(0.002)
        return True
    return False


def _aside(spare: Path) -> Path:
    return spare.with_name(f"{spare.name}-old")


def _renamed(source: Path, target: Path, flags: int) -> bool:
    """Renames with a flag of renameat2. Returns False if the system or the file system does not know the flag."""
    if not _rename:
        return False
    if not _rename(CURRENT_FOLDER, bytes(source), CURRENT_FOLDER, bytes(target), flags):
        return True
    if (number := ctypes.get_errno()) in NOT_SUPPORTED:
        return False
    raise OSError(number, os.strerror(number), str(target))
