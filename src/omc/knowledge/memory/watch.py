"""Watches folders with inotify, so that a long-lived process need not scan thousands of unchanged files."""

import ctypes
import os
import time
from collections.abc import Iterable
from contextlib import suppress

ANY_CHANGE = 0xFC6  # inotify's modify, attrib, move, create and delete, of a folder's files or of itself
TRUSTED_SECONDS = 600  # what another machine writes to a network drive makes no event


class Watch:
    """Tells whether anything in some folders has changed.

    The kernel queues an event before the write returns, so no change is seen late.
    """

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None)
        self._began = time.monotonic()
        start = getattr(self._libc, "inotify_init1", None)
        self._events: int = start(os.O_NONBLOCK | os.O_CLOEXEC) if start else -1

    def add(self, folders: Iterable[str]) -> None:
        for folder in folders:
            if self._events >= 0 and self._libc.inotify_add_watch(self._events, os.fsencode(folder), ANY_CHANGE) < 0:
                self.close()

    def is_quiet(self) -> bool:
        """True if it is certain that nothing has changed. Always False without inotify."""
        if self._events >= 0 and time.monotonic() - self._began < TRUSTED_SECONDS:
            try:
                os.read(self._events, 4096)
            except BlockingIOError:
                return True
        self.close()
        return False

    def close(self) -> None:
        with suppress(OSError):
            os.close(self._events)
        self._events = -1
