"""Tells with one `git status` whether a checkout has changed. A stop hook calls it, so it imports no `subprocess`."""

import os
import zlib
from contextlib import suppress

STATUS = (
    *("--no-optional-locks", "-c", "core.fsmonitor=false", "status", "--porcelain=v2", "-z", "--branch"),
    *("--no-ahead-behind", "--no-renames", "--untracked-files=all", "--ignored=matching", "--ignore-submodules=none"),
)
FIELDS_BEFORE_PATH = {b"1": 8, b"u": 10, b"?": 1}


def fingerprint(workspace: str) -> str:
    """A checksum of HEAD, the times of the files that differ from it, and the names of the ignored ones.

    Empty where that could miss a change.
    """
    if not (status := _status(workspace)):
        return ""
    times = []
    for row in status.split(b"\0"):
        if fields := FIELDS_BEFORE_PATH.get(row[:1]):
            path = f"{workspace}/{os.fsdecode(row.split(b' ', fields)[-1])}"
            if os.path.lexists(f"{path}/.git"):  # git does not say which of its files differ
                return ""
            with suppress(OSError):
                about = os.lstat(path)
                times.append((about.st_mtime_ns, about.st_ctime_ns, about.st_size))
    return f"{workspace} {zlib.crc32(status):x} {zlib.crc32(repr(times).encode()):x}"


def _status(workspace: str) -> bytes:
    """Empty if git fails."""
    # git's variables could point it at another repository.
    env = {name: value for name, value in os.environ.items() if name.startswith("GIT_CONFIG") or name[:4] != "GIT_"}
    reading, writing = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, writing, 1), (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    with open(reading, "rb") as pipe:
        with open(writing, "wb"):
            pid = os.posix_spawnp("git", ["git", "-C", workspace, *STATUS], env, file_actions=streams)
        output = pipe.read()
    return b"" if os.waitpid(pid, 0)[1] else output
