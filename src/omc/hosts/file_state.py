"""The state of a workspace's files at the start or the end of a turn.

A snapshot takes a dozen git commands, so the last one is kept, and used again while one `git status` says the same.
"""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from omc.git.repository import Git
from omc.hosts.compiled import cache_file

KEPT_SECONDS = 24 * 3600
"""No ref holds a snapshot's tree, so git may collect an old one."""
MAX_IGNORED = 500
STATUS = (
    *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
    *("--untracked-files=all", "--ignore-submodules=none"),
)
FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}


class FileState(NamedTuple):
    tree: str
    head: str | None
    reflog_length: int
    """How many entries the reflog of HEAD has."""
    ignored: list[str]


def git_of(workspace: str, has_git: bool) -> Git:
    """Git for the workspace. Raises UsageError for a plain folder that omc does not work on."""
    if has_git:
        return Git(Path(workspace))
    from omc.project.place import Place, prepare_history

    return prepare_history(Place(Path(workspace), Path(workspace), "", has_git=False))


def present_state(git: Git, has_changed: bool = False) -> FileState:
    """The files as they are now. `has_changed` says that the last snapshot is out of date, whatever git says."""
    file, fingerprint = Path(cache_file(str(git.root), "snapshot")), _fingerprint(git)
    with suppress(OSError, ValueError):
        stored_fingerprint, state = json.loads(file.read_bytes())
        is_recent = time.time() - file.stat().st_mtime < KEPT_SECONDS
        if fingerprint and fingerprint == stored_fingerprint and is_recent and not has_changed:
            return FileState(*state)
    from omc.core.files import write_atomically

    state = _snapshot(git)
    write_atomically(file, json.dumps([fingerprint, state]))
    return state


def _snapshot(git: Git) -> FileState:
    from omc.git.snapshot import LIST_IGNORED, snapshot_tree

    head = git.commit_id("HEAD")
    reflog_length = int(git.maybe("rev-list", "--walk-reflogs", "--count", "HEAD", "--") or 0)
    return FileState(snapshot_tree(git, head), head, reflog_length, git.names(*LIST_IGNORED)[:MAX_IGNORED])


def _fingerprint(git: Git) -> str:
    """A digest of HEAD and of the times of the files that differ from it. Empty where that could miss a change."""
    if git.git_dir:
        return ""
    digest = hashlib.sha256(os.fsencode(git.root))
    for row in git.names(*STATUS):
        digest.update(os.fsencode(row))
        if row[0] in FIELDS_BEFORE_PATH:
            path = f"{git.root}/{row.split(' ', FIELDS_BEFORE_PATH[row[0]])[-1]}"
            if os.path.lexists(f"{path}/.git"):  # git does not say which of its files differ
                return ""
            with suppress(OSError):
                about = os.lstat(path)
                digest.update(f"{about.st_mtime_ns} {about.st_ctime_ns} {about.st_size}".encode())
    return digest.hexdigest()
