"""Servers are started on first use, reused, started again after a crash, and stopped when idle."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from omc.tools.lsp.jsonrpc import ServerEnded
from omc.tools.lsp.servers import Server
from omc.tools.lsp.session import Session
from omc.tools.scope import Scope

T = TypeVar("T")


class Slot:
    """Holds the session of one server for one root folder."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._session: Session | None = None
        self._timer: threading.Timer | None = None

    def use(self, scope: Scope, server: Server, root: Path, work: Callable[[Session], T]) -> T:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            try:
                try:
                    return work(self._ready(scope, server, root))
                except ServerEnded:
                    self._stop()
                    return work(self._ready(scope, server, root))
            finally:
                self._timer = threading.Timer(scope.loaded.config.server_idle_timeout, self._stop_if_still_idle)
                self._timer.daemon = True
                self._timer.start()

    def _ready(self, scope: Scope, server: Server, root: Path) -> Session:
        if self._session and self._session.server == server and self._session.connection.is_open:
            self._session.sync_with_disk(scope)
        else:
            self._stop()
            self._session = Session(scope, server, root)
        return self._session

    def _stop_if_still_idle(self) -> None:
        with self._lock:
            if self._timer is threading.current_thread():
                self._stop()

    def _stop(self) -> None:
        if self._session:
            self._session.stop()
        self._session = None


_slots: dict[tuple[str, Path], Slot] = {}


def using(scope: Scope, server: Server, root: Path, work: Callable[[Session], T]) -> T:
    """Calls `work` with the server's session. Calls for the same server run one at a time."""
    return _slots.setdefault((server.name, root), Slot()).use(scope, server, root, work)
