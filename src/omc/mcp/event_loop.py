"""Runs async tools on one event loop, which is started for the first of them and keeps their connections open."""

import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import wait
from contextlib import ExitStack
from typing import TYPE_CHECKING

from omc.tools.cancellation import raise_if_cancelled

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal

POLL_SECONDS = 0.1


class EventLoop:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stack = ExitStack()
        self._portal: BlockingPortal | None = None

    def run(self, work: Callable[[], Awaitable[object]]) -> object:
        """Waits for the work's result. If this thread's call is cancelled, so is the work."""
        task = self._started().start_task_soon(work)
        try:
            while not wait([task], POLL_SECONDS).done:
                raise_if_cancelled()
        finally:
            task.cancel()
        return task.result()

    def close(self) -> None:
        """Stops the loop, which closes the connections that tools have left open."""
        self._stack.close()

    def _started(self) -> "BlockingPortal":
        from anyio.from_thread import start_blocking_portal

        with self._lock:
            self._portal = self._portal or self._stack.enter_context(start_blocking_portal())
            return self._portal
