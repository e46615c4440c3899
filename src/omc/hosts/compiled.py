"""A JSON cache of the few settings that hooks and the status line need, so that they seldom load the config."""

import fcntl
import json
import os
import zlib

from omc.core.state import state_path
from omc.hosts.stamps import stamps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def settings_for(cwd: str, may_wait: bool = True) -> "dict[str, Any]":
    """The settings for a folder, compiled again if any file that they came from has changed.

    Without `may_wait`, a process that finds another one compiling returns the stale settings, or {} if there are none.
    """
    file = cache_file(cwd, "json")
    compiled = _read(file, cwd)
    if compiled and compiled["stamps"] == stamps(compiled["stamps"]):
        return compiled
    os.makedirs(os.path.dirname(file), exist_ok=True)
    with open(f"{file}.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if may_wait else fcntl.LOCK_NB))
        except BlockingIOError:
            return compiled
        from pathlib import Path

        from omc.core.files import write_atomically
        from omc.hosts.compiler import compile_settings

        compiled = compile_settings(cwd)
        write_atomically(Path(file), json.dumps(compiled))
        return compiled


def is_switched_off() -> bool:
    return os.environ.get("OMC_OFF", "") not in ("", "0")


def cache_file(folder: str, kind: str) -> str:
    """The path of a folder's cache file. `kind` is its suffix."""
    return state_path("compiled", f"{zlib.crc32(os.fsencode(folder)):x}.{kind}")


def _read(file: str, cwd: str) -> "dict[str, Any]":
    try:
        with open(file, "rb") as stream:
            compiled: dict[str, Any] = json.load(stream)
    except (OSError, ValueError):
        return {}
    return compiled if compiled["cwd"] == cwd else {}
