"""The git segment. However many lines are drawn at once, one `git status` runs, and none waits long for it."""

import fcntl
import os
import re
import select
import time
import zlib

from omc.base.paths import state_dir
from omc.hosts.hud.view import View, paint

FRESH_SECONDS = 2.0
PATIENCE_SECONDS = 0.15
STATUS = """git --no-optional-locks -c core.fsmonitor=false -C "$1" status --porcelain=v2 --branch | head -5 > "$2.new"
mv "$2.new" "$2"
"""


def branch(view: View) -> str:
    if not view.settings.get("hasGit"):
        return ""
    status = _status(view.settings["workspace"])
    headers = dict(re.findall(r"^# branch\.(\w+) (.*)", status, re.M))
    name = headers["oid"][:7] if headers["head"] == "(detached)" else headers["head"]
    ahead, behind = (abs(int(number)) for number in headers.get("ab", "0 0").split())
    is_dirty = re.search(r"^[^#\n]", status, re.M)
    marks = f"{'*' if is_dirty else ''}{f'↑{ahead}' if ahead else ''}{f'↓{behind}' if behind else ''}"
    return paint(f"{name if len(name) <= 30 else name[:29] + '…'}{marks}", "yellow" if is_dirty else "green")


def _status(workspace: str) -> str:
    file = state_dir() / "compiled" / f"{zlib.crc32(os.fsencode(workspace)):x}.git"
    if not file.exists() or abs(time.time() - file.stat().st_mtime) > FRESH_SECONDS:
        with open(f"{file}.lock", "w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                pass
            else:
                _refresh(workspace, str(file), lock.fileno())
    return file.read_text(errors="replace")


def _refresh(workspace: str, file: str, lock: int) -> None:
    """In a large repository git goes on after we have gone. It holds the lock until it has done."""
    ended, writing = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, source, target) for source, target in ((lock, 0), (writing, 1), (lock, 2))]
    os.posix_spawn("/bin/sh", ["sh", "-c", STATUS, "sh", workspace, file], os.environ, file_actions=streams)
    os.close(writing)
    select.select([ended], [], [], PATIENCE_SECONDS)
