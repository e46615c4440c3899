"""Ends the programs that this process started once it has ended itself, even by `kill -9`.

A small shell reads from a pipe that only this process holds open. Each line lists what there is to clean up. When the
pipe closes and the last line is not empty, the shell runs this module on it. The shell is no child of ours and has a
session of its own, so it outlasts a kill of our process group or tree.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from omc.core import process_tree
from omc.core.process_tree import ProcessTree

GRACE_SECONDS = 1.5
# The program is named in variables, so that `pkill -f omc` does not match the shell.
WATCHER = """exec 3<&0
{ last=; while read -r line <&3; do last=$line; done; [ -z "$last" ] || exec "$PROGRAM" -E -P -m "$MODULE" "$last"; } &
"""


class _Lifeline:
    """What is to be cleaned up after this process, and the pipe to the watcher shell that will do it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.trees: dict[str, ProcessTree] = {}
        self.shared_tag = ""
        self.folder = ""
        self.pipe: int | None = None

    def publish(self) -> None:
        """Sends the current list to the watcher, and starts the watcher if there is none."""
        line = json.dumps([list(self.trees.values()), self.folder]) if self.trees or self.folder else ""
        try:
            self._send(line)
        except BrokenPipeError:  # someone has killed the watcher
            self.close()
            self._send(line)

    def close(self) -> None:
        if self.pipe is not None:
            os.close(self.pipe)
            self.pipe = None

    def _send(self, line: str) -> None:
        if self.pipe is None:
            self.pipe = _start_watcher()
        with open(self.pipe, "w", closefd=False) as stream:
            print(line, file=stream)


_lifeline = _Lifeline()


def watch(tree: ProcessTree) -> None:
    """Registers processes to be ended when this one ends. A later call with the same tag replaces the earlier one."""
    with _lifeline.lock:
        if _lifeline.trees.get(tree.tag) != tree:
            _lifeline.trees[tree.tag] = tree
            _lifeline.publish()


def release(tree: ProcessTree) -> None:
    """Unregisters processes that have ended."""
    with _lifeline.lock:
        del _lifeline.trees[tree.tag]
        _lifeline.publish()


def tag() -> dict[str, str]:
    """Returns an environment variable that makes a process, and all its children, end when this one does."""
    with _lifeline.lock:
        if not _lifeline.shared_tag:
            tree = ProcessTree.new()
            _lifeline.shared_tag, _lifeline.trees[tree.tag] = tree.tag, tree
            _lifeline.publish()
        return {_lifeline.shared_tag: "1"}


def scratch() -> Path:
    """Returns a private folder that is removed when this process ends."""
    with _lifeline.lock:
        if not _lifeline.folder:
            _lifeline.folder = tempfile.mkdtemp(prefix="omc-")
            _lifeline.publish()
        return Path(_lifeline.folder)


def _start_watcher() -> int:
    """Starts the watcher shell, and returns the writing end of its pipe."""
    reading, writing = os.pipe()
    with open(reading, "rb") as stdin:
        subprocess.run(
            ["/bin/sh", "-c", WATCHER],
            stdin=stdin,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={**os.environ, "PROGRAM": sys.executable, "MODULE": __name__},
            start_new_session=True,
            check=True,
        )
    return writing


def _forget_in_forked_child() -> None:
    """Closes the pipe in a fork. If it stayed open there, the watcher would not notice that the parent has died."""
    global _lifeline
    _lifeline.close()
    _lifeline = _Lifeline()


os.register_at_fork(after_in_child=_forget_in_forked_child)

if __name__ == "__main__":
    trees, folder = json.loads(sys.argv[1])
    if trees:
        process_tree.terminate([ProcessTree(*tree) for tree in trees], GRACE_SECONDS)
    if folder:
        shutil.rmtree(folder, ignore_errors=True)
