"""The git segment. However many lines are drawn at once, one `git status` runs, and none waits long for it."""

import fcntl
import os
import select
import time

from omc.hosts.compiled import cache_file
from omc.hosts.hud.view import View, paint

FRESH_SECONDS = 2.0
WAIT_SECONDS = 0.15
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
    text = name if len(name) <= 30 else name[:29] + "…"
    if is_dirty:
        text += "*"
    if ahead:
        text += f"↑{ahead}"
    if behind:
        text += f"↓{behind}"
    return paint(text, "yellow" if is_dirty else "green")


def _status(workspace: str) -> str:
    """The start of the cached `git status`, which is refreshed first if it is old and nobody else is doing so."""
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
    """Starts `git status` and waits briefly. In a large repository it outlives us, and holds the lock until done."""
    ended, writing = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, source, target) for source, target in ((lock, 0), (writing, 1), (lock, 2))]
    os.posix_spawn("/bin/sh", ["sh", "-c", STATUS, "sh", workspace, file], os.environ, file_actions=streams)
    os.close(writing)
    select.select([ended], [], [], WAIT_SECONDS)
