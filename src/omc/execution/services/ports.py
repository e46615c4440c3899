"""Hands out free ports. A reservation is a file lock: it holds across processes, and a crash frees it."""

import errno
import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from omc.core.errors import OmcError
from omc.core.paths import state_dir

PORTS = range(30_000, 32_768)
"""Above those of `OMC_PORT`, and below those that the system gives to outgoing connections."""
LOOPBACK = ("127.0.0.1", "::1")


@contextmanager
def reserved_port() -> Iterator[int]:
    # In random order, since other users of the machine hold no lock of ours.
    for port in random.sample(PORTS, len(PORTS)):
        try:
            lock = FileLock(state_dir() / "ports" / str(port)).acquire(blocking=False)
        except Timeout:
            continue
        with lock:
            if _is_free(port):
                yield port
                return
    raise OmcError(f"No port from {PORTS[0]} to {PORTS[-1]} is free for a service.")


def is_open(port: int) -> bool:
    """Whether something on this machine accepts connections at the port."""
    for host in LOOPBACK:
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            return True
    return False


def _is_free(port: int) -> bool:
    for family, host in zip((socket.AF_INET, socket.AF_INET6), LOOPBACK, strict=True):
        try:
            with socket.socket(family) as trial:
                trial.bind((host, port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:  # any other error means that there is no IPv6
                return False
    return True
