"""Tells cheaply whether files have changed."""

import os


def stamps(paths: "dict[str, int] | list[str]") -> dict[str, int]:
    """A number for each path that changes when the file does, and is 0 if it is missing.

    A `.git` changes all the time, so only its existence counts.
    """
    return {path: _stamp(path) for path in paths}


def _stamp(path: str) -> int:
    try:
        about = os.stat(path)
    except OSError:
        return 0
    # The inode tells apart files that have the same date, as all in Nix's store do.
    return 1 if path.endswith("/.git") else about.st_mtime_ns + about.st_size + about.st_ino
