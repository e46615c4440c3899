"""The git segment. However many lines are drawn at once, one `git status` runs, and none waits long for it."""

import fcntl
import os
import select
import time

from omc.hosts.compiled import cache_file
from omc.hosts.hud.view import View, paint

FRESH_SECONDS = 2.0
PATIENCE_SECONDS = 0.15
STATUS = """git --no-optional-locks -c core.fsmonitor=false -C "$1" status --porcelain=v2 --branch > "$2.new"
exec mv "$2.new" "$2"
"""


def branch(view: View) -> str:
    if not view.settings.get("hasGit"):
        return ""
    status = _status(view.settings["workspace"])
    headers = dict(line[9:].split(" ", 1) for line in status.splitlines() if line.startswith("# branch."))
    name = headers["oid"][:7] if headers["head"] == "(detached)" else headers["head"]
    ahead, behind = (abs(int(number)) for number in headers.get("ab", "0 0").split())
    is_dirty = any(line[0] != "#" for line in status.splitlines())
    marks = f"{'*' if is_dirty else ''}{f'↑{ahead}' if ahead else ''}{f'↓{behind}' if behind else ''}"
    return paint(f"{name if len(name) <= 30 else name[:29] + '…'}{marks}", "yellow" if is_dirty else "green")


def _status(workspace: str) -> str:
    file = cache_file(workspace, "git")
    if not os.path.exists(file) or abs(time.time() - os.path.getmtime(file)) > FRESH_SECONDS:
        with open(f"{file}.lock", "w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                pass
            else:
                _refresh(workspace, file, lock.fileno())
    with open(file, encoding="utf-8", errors="replace") as stream:
        return stream.read(2000)


def _refresh(workspace: str, file: str, lock: int) -> None:
    """In a large repository git goes on after we have gone. It holds the lock until it has done."""
    ended, writing = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, source, target) for source, target in ((lock, 0), (writing, 1), (lock, 2))]
    os.posix_spawn("/bin/sh", ["sh", "-c", STATUS, "sh", workspace, file], os.environ, file_actions=streams)
    os.close(writing)
    select.select([ended], [], [], PATIENCE_SECONDS)
