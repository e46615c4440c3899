"""Tells the files that services write in an author's checkout from the author's own, to keep them out of the change.

A service's are those that appear while it starts or stops, those that it holds open for writing, and new files that are
named like a database or a log.
"""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from omc.core.files import write_atomically
from omc.core.paths import run_dir
from omc.execution.checkout import Checkout, project_key
from omc.execution.context import RunContext
from omc.git.snapshot import DEBRIS
from omc.toolchains.test_files import is_test_data

Stamps = dict[str, tuple[int, int] | None]
"""For each file that differs from git's index: its time and size, or None if it is gone."""

DATA_FILE = re.compile(r".*\.(db|sqlite3?|duckdb|rdb|aof|log|pid)(-(journal|wal|shm))?")
MANY_FILES = 20
"""A new folder that gets this many while a service starts is the service's as a whole, as a database's cluster is."""
UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard", *(f"--exclude={name}" for name in DEBRIS))


def files_of_services(run_id: str, checkout: Path) -> list[str]:
    """The untracked files and folders that services have written in this checkout during the run."""
    with suppress(FileNotFoundError):
        return list(json.loads(_record(run_id, checkout).read_bytes()))
    return []


class DataFiles:
    """Watches one turn. It is made before the services start, and its methods are called in their order here."""

    def __init__(self, context: RunContext, checkout: Path) -> None:
        self._spec = context.spec
        if checkout == context.spec.place.workspace:
            self._git = context.repository
        else:
            self._git = Checkout(context.repository, checkout.name).git
        self._before = self._stamps()
        self._at_ready: Stamps = {}
        self._at_end: Stamps = {}
        self._written: set[str] = set()

    def note_ready(self) -> None:
        self._at_ready = self._stamps()
        new = self._at_ready.keys() - self._before.keys()
        folders = [name for name in self._git.names(*UNTRACKED, "--directory") if name.endswith("/")] if new else []
        whole = [
            folder
            for folder in folders
            if sum(path.startswith(folder) for path in new) >= MANY_FILES
            and not any(path.startswith(folder) for path in self._before)
        ]
        # Recorded now, since after a crash they would pass for files that were there before.
        self._leave_out([*whole, *(path for path in new if not path.startswith(tuple(whole)))])

    def note_end_of_turn(self, being_written: Iterable[Path]) -> None:
        self._at_end = self._stamps()
        root = self._git.root.resolve()
        self._written = {str(path.relative_to(root)) for path in being_written if path.is_relative_to(root)}

    def note_stopped(self) -> None:
        now = self._stamps()
        new = [path for path in now if path not in self._before]
        untouched_since_start = {path for path in new if self._at_ready.get(path, ()) == now[path]}
        changed_while_stopping = {path for path in new if self._at_end.get(path, ()) != now[path]}
        theirs = untouched_since_start | changed_while_stopping | self._written.intersection(new)
        tracked = set(self._git.names("ls-files", "-z", "--modified"))
        self._leave_out(path for path in new if path not in tracked and (path in theirs or self._is_data(path)))
        if self._git.root != self._spec.place.workspace:
            self._git.feed("checkout-index", "--force", "-u", "-z", "--stdin", names=theirs & tracked)

    def _is_data(self, path: str) -> bool:
        is_asked_for = os.path.basename(path) in self._spec.goal
        return bool(DATA_FILE.fullmatch(path)) and not is_test_data(path) and not is_asked_for

    def _leave_out(self, paths: Iterable[str]) -> None:
        known = files_of_services(self._spec.id, self._git.root)
        folders = tuple(path for path in known if path.endswith("/"))
        if new := [path for path in paths if path not in known and not path.startswith(folders)]:
            write_atomically(_record(self._spec.id, self._git.root), json.dumps([*known, *new]))

    def _stamps(self) -> Stamps:
        stamps: Stamps = {}
        for path in self._git.names(*UNTRACKED, "--modified"):
            stamps[path] = None
            with suppress(OSError):
                about = (self._git.root / path).lstat()
                stamps[path] = about.st_mtime_ns, about.st_size
        return stamps


def _record(run_id: str, checkout: Path) -> Path:
    return run_dir(run_id) / f"service-files-{project_key(checkout)}.json"
