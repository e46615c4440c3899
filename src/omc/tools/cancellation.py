"""Tells a tool that runs in a thread that its call was cancelled, since nothing can stop the thread itself."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from omc.core.errors import OmcError

_is_over: ContextVar[threading.Event | None] = ContextVar("is_over", default=None)


@contextmanager
def awaited_call() -> Iterator[None]:
    """Wraps the wait for a tool's thread. If that thread still runs after the block, its call was cancelled."""
    is_over = threading.Event()
    token = _is_over.set(is_over)
    try:
        yield
    finally:
        is_over.set()
        _is_over.reset(token)


def raise_if_cancelled() -> None:
    if (is_over := _is_over.get()) and is_over.is_set():
        raise OmcError("The call was cancelled. Nothing was changed.")
