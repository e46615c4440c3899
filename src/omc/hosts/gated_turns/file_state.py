"""The state of a workspace's files at the start or the end of a turn.

A snapshot takes a dozen git commands, so the last one is kept, and used again while one `git status` says the same.
"""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from omc.core.files import write_atomically
from omc.git.repository import Git
from omc.git.snapshot import LIST_IGNORED, snapshot_tree
from omc.hosts.compiled import cache_file
from omc.hosts.gated_turns.fingerprint import fingerprint

KEPT_SECONDS = 24 * 3600
"""No ref holds a snapshot's tree, so git may collect an old one."""
MAX_IGNORED = 500


class FileState(NamedTuple):
    """A snapshot of a workspace, with what tells whether it is still current and how HEAD has moved since."""

    fingerprint: str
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
    file = Path(cache_file(str(git.root), "snapshot"))
    now = "" if git.git_dir else fingerprint(str(git.root))
    with suppress(OSError, ValueError, TypeError):
        last = FileState(*json.loads(file.read_bytes()))
        is_recent = time.time() - file.stat().st_mtime < KEPT_SECONDS
        if now and now == last.fingerprint and is_recent and not has_changed:
            return last
    head = git.commit_id("HEAD")
    reflog_length = int(git.maybe("rev-list", "--walk-reflogs", "--count", "HEAD", "--") or 0)
    state = FileState(now, snapshot_tree(git, head), head, reflog_length, git.names(*LIST_IGNORED)[:MAX_IGNORED])
    write_atomically(file, json.dumps(state))
    return state
