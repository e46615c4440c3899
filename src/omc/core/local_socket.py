"""Listens on a Unix socket, wherever its path lies."""

import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from select import select


@contextmanager
def short_address(path: Path) -> Iterator[str]:
    """Yields another name of the path, through a link, since an address has room for about 100 bytes."""
    with tempfile.TemporaryDirectory(prefix="omc-", dir="/tmp") as short:
        Path(short, "link").symlink_to(path.parent)
        yield f"{short}/link/{path.name}"


@contextmanager
def listening(path: Path) -> Iterator[socket.socket]:
    """Yields a socket that listens at the path. A client reaches a long one by changing into its folder first."""
    with socket.socket(socket.AF_UNIX) as listener:
        with short_address(path) as address:
            listener.bind(address)
        listener.listen()
        try:
            yield listener
        finally:
            path.unlink(missing_ok=True)


@contextmanager
def serving(path: Path, handle: Callable[[socket.socket], None]) -> Iterator[None]:
    """Handles the connections to the path in a thread, one after another, until the block ends."""
    stopping, stopped = socket.socketpair()

    def serve(listener: socket.socket) -> None:
        while stopped not in select([listener, stopped], [], [])[0]:
            with suppress(OSError), listener.accept()[0] as connection:
                handle(connection)

    with listening(path) as listener, stopped:
        thread = threading.Thread(target=serve, args=(listener,), name=f"omc-{path.name}")
        thread.start()
        try:
            yield
        finally:
            stopping.close()
            thread.join()
