"""Tells a tool that runs in a thread that its call was cancelled, since nothing can stop the thread itself."""

import threading

from omc.core.errors import OmcError


class _Call(threading.local):
    """The call that this thread works on."""

    def __init__(self) -> None:
        self.cancelled = threading.Event()


_call = _Call()


def begin_call(cancelled: threading.Event) -> None:
    """Says that this thread now works on a call, which is cancelled once the event is set."""
    _call.cancelled = cancelled


def is_cancelled(within: float = 0) -> bool:
    """Whether this thread's call is cancelled, now or within so many seconds."""
    return _call.cancelled.wait(within)


def raise_if_cancelled() -> None:
    if is_cancelled():
        raise OmcError("The call was cancelled. Nothing was changed.")
