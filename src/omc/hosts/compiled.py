"""The few settings that hooks and the status line need, kept as JSON so that they never load the config machinery."""

import fcntl
import json
import os
import zlib
from pathlib import Path

from omc.base.paths import state_dir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def settings_for(cwd: str, may_wait: bool = True) -> "dict[str, Any]":
    """Without `may_wait`, a process that finds another compiling makes do with what is there."""
    file = state_dir() / "compiled" / f"{zlib.crc32(os.fsencode(cwd)):x}.json"
    compiled = _read(file, cwd)
    if compiled and compiled["stamps"] == stamps(compiled["stamps"]):
        return compiled
    file.parent.mkdir(exist_ok=True)
    with file.with_suffix(".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if may_wait else fcntl.LOCK_NB))
        except BlockingIOError:
            return compiled
        from omc.base.files import write_atomically
        from omc.hosts.compiler import compile_settings

        compiled = compile_settings(cwd)
        write_atomically(file, json.dumps(compiled))
        return compiled


def stamps(paths: "dict[str, int] | list[str]") -> dict[str, int]:
    """Of a `.git`, only whether it is there."""
    return {path: _stamp(path) for path in paths}


def _stamp(path: str) -> int:
    try:
        about = os.stat(path)
    except OSError:
        return 0
    return 1 if path.endswith("/.git") else about.st_mtime_ns + about.st_size


def _read(file: Path, cwd: str) -> "dict[str, Any]":
    try:
        compiled: dict[str, Any] = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}
    return compiled if compiled["cwd"] == cwd else {}
