"""Tells the files that services write in an author's checkout from the author's own, to keep them out of the change.

A service's are those that appear while it starts or stops, those that it holds open for writing, and new files that are
named like a database or a log. One that appeared at a start becomes the author's if the author edits it.
"""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from omc.core.files import write_atomically
from omc.core.paths import run_dir
from omc.core.record import Record
from omc.execution.checkout import Checkout, project_key
from omc.execution.context import RunContext
from omc.git.snapshot import DEBRIS
from omc.toolchains.source.parsed import language_of
from omc.toolchains.test_files import is_test_data

Stamps = dict[str, tuple[int, int] | None]
"""For each file that differs from git's index: its time and size, or None if it is gone."""

DATA_FILE = re.compile(r".*\.(db|sqlite3?|duckdb|rdb|aof|log|pid)(-(journal|wal|shm))?")
SETTINGS_FILE = re.compile(r"(.*/)?[^/]*(config|settings)[^/]*\.(jsonc?|ya?ml|toml|ini)")
MANY_FILES = 20
"""A new folder that gets this many while a service starts is the service's as a whole, as a database's cluster is."""
UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard", *(f"--exclude={name}" for name in DEBRIS))


class _Noted(Record):
    """What the run has seen in one checkout."""

    written: tuple[str, ...] = ()
    """The untracked files and folders that services have written."""
    edited: tuple[str, ...] = ()
    """Those of them that have since been edited during a turn."""


def with_files_of_services(left_out: Iterable[str], run_id: str, checkout: Path) -> list[str]:
    """Adds what services have written in this checkout. What the author has edited of that is never left out."""
    noted = _read(run_id, checkout)
    return [path for path in (*left_out, *noted.written) if path not in noted.edited]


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
        changed_in_turn = {path for path, stamp in self._at_end.items() if self._at_ready.get(path, ()) != stamp}
        self._note_edits(filter(_is_code_or_settings, changed_in_turn - theirs))
        if self._git.root != self._spec.place.workspace:
            self._git.feed("checkout-index", "--force", "-u", "-z", "--stdin", names=theirs & tracked)

    def _is_data(self, path: str) -> bool:
        is_asked_for = os.path.basename(path) in self._spec.goal
        return bool(DATA_FILE.fullmatch(path)) and not is_test_data(path) and not is_asked_for

    def _note_edits(self, paths: Iterable[str]) -> None:
        noted = _read(self._spec.id, self._git.root)
        if new := [path for path in paths if path in noted.written and path not in noted.edited]:
            self._save(_Noted(written=noted.written, edited=(*noted.edited, *new)))

    def _leave_out(self, paths: Iterable[str]) -> None:
        noted = _read(self._spec.id, self._git.root)
        folders = tuple(path for path in noted.written if path.endswith("/"))
        if new := [path for path in paths if path not in noted.written and not path.startswith(folders)]:
            self._save(_Noted(written=(*noted.written, *new), edited=noted.edited))

    def _save(self, noted: _Noted) -> None:
        write_atomically(_record(self._spec.id, self._git.root), json.dumps(noted.model_dump()))

    def _stamps(self) -> Stamps:
        stamps: Stamps = {}
        for path in self._git.names(*UNTRACKED, "--modified"):
            stamps[path] = None
            with suppress(OSError):
                about = (self._git.root / path).lstat()
                stamps[path] = about.st_mtime_ns, about.st_size
        return stamps


def _is_code_or_settings(path: str) -> bool:
    """A change to such a file during a turn is an edit. A service may keep its data in a file of any other kind."""
    return bool(language_of(path) or SETTINGS_FILE.fullmatch(path))


def _read(run_id: str, checkout: Path) -> _Noted:
    with suppress(FileNotFoundError):
        return _Noted.model_validate(json.loads(_record(run_id, checkout).read_bytes()))
    return _Noted()


def _record(run_id: str, checkout: Path) -> Path:
    return run_dir(run_id) / f"files-of-services-{project_key(checkout)}.json"
