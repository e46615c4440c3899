"""Locks that hold across all of the user's omc processes."""

from contextlib import AbstractContextManager

from omc.core.state import state_path


def state_lock(name: str) -> AbstractContextManager[object]:
    """The lock of this name in the state folder. Entering it waits until it is free."""
    from filelock import FileLock  # it imports asyncio, which a command that only reads does not need

    return FileLock(state_path(f"{name}.lock"))
