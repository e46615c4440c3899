"""Carries out a plan.

Each new content is first written to a spare file near its place. The spare is then swapped with the user's file, so
what was there is never destroyed before omc has seen that it is what the plan expected. The spares themselves show
how far a transaction got: one that still holds the new content has not been swapped.
"""

import os
import signal
import stat
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from omc.core.errors import OmcError
from omc.core.files import write_atomically
from omc.core.record import Record
from omc.git.repository import Git
from omc.git.snapshot import SPARE_PREFIX
from omc.transaction.plan import Edit, Plan
from omc.transaction.renames import exchange, is_still_being_written, rename_to_new, repair_exchange
from omc.transaction.versions import (
    Contents,
    MergeConflict,
    existing_folders,
    is_folder,
    is_reachable,
    parents_of,
    version_at,
    version_of,
)

Phase = Literal["staging", "swapping", "written", "rolling-back"]
PHASES: tuple[Phase, ...] = ("staging", "swapping", "written", "rolling-back")
STOPPING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
ROLLBACK_TRIES = 20
FLUSHES_AT_ONCE = 32


class Journal(Record):
    """What a transaction stores before it starts, so that it can be finished or rolled back after a crash."""

    plan: Plan
    spares: dict[str, str]
    """The spare file of each edited path."""
    old_folders: dict[str, int]
    """The folders above the edited paths as they were at the start, with their modes."""


class NotWritten(OmcError):
    """The transaction was rolled back."""


@contextmanager
def signals_held_back() -> Iterator[None]:
    """Ctrl-C and its like take effect after the block. A transaction that sees one waiting rolls back."""
    heeded = [number for number in STOPPING_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    blocked_before = signal.pthread_sigmask(signal.SIG_BLOCK, heeded)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked_before)


class Transaction:
    """Writes one plan into `root`. `folder` holds its journal and contents. The caller must hold the lock of `root`."""

    def __init__(self, root: Path, folder: Path) -> None:
        self.root, self.folder = root, folder
        self.contents = Contents(folder / "contents")
        self._remarks: list[str] = []

    @property
    def phase(self) -> Phase | None:
        """How far it has got. None before it touches the user's folder, and again after a rollback."""
        return next((phase for phase in PHASES if (self.folder / phase).exists()), None)

    def write(self, plan: Plan) -> None:
        """Makes all the plan's changes, or rolls back and raises NotWritten."""
        folders = existing_folders(self.root, plan.edits)
        self._journal = Journal(plan=plan, spares=self._name_spares(plan, folders), old_folders=folders)
        write_journal(self.folder, self._journal)
        (self.folder / "staging").touch()
        try:
            self._stage()
            self._accept_real_modes()
            self._enter("swapping")
            self._swap_all()
        except (OSError, NotWritten) as error:
            self._roll_back(error)
        self._finish()

    def recover(self) -> None:
        """Finishes what a dead process began, if the files still allow it. Raises NotWritten after a rollback."""
        self._journal = read_journal(self.folder)
        for path, spare in self._journal.spares.items():
            with suppress(FileExistsError):  # someone has put a new file there, and the old one stays beside it
                repair_exchange(self.root / spare, self.root / path)
        if self.phase in ("swapping", "rolling-back"):
            self._replace_lost_spares()
        try:
            if self.phase in ("staging", "rolling-back"):
                raise NotWritten("It was interrupted.")
            if self.phase == "swapping":
                self._swap_all()
        except (OSError, NotWritten) as error:
            self._roll_back(error)
        self._finish()

    def _replace_lost_spares(self) -> None:
        """Recreates the spare files that are missing. `git clean` may have removed them since the crash."""
        for path, edit in self._journal.plan.edits.items():
            content = edit.after if version_at(self.root, path) == edit.before else edit.before
            if content and not os.path.lexists(self._spare(path)):
                self._spare(path).parent.mkdir(parents=True, exist_ok=True)
                self.contents.write_out(content, self._spare(path))

    def _name_spares(self, plan: Plan, folders: dict[str, int]) -> dict[str, str]:
        """Chooses each path's spare file, in the nearest folder that exists and stays, so that both are on one disk."""
        spares, token = {}, os.urandom(4).hex()
        for number, path in enumerate(plan.edits):
            home = ""
            for parent in parents_of(path):
                if parent not in folders or parent in plan.edits:
                    break
                home = f"{parent}/"
            spares[path] = f"{home}{SPARE_PREFIX}{token}-{number}"
        return spares

    def _enter(self, phase: Phase) -> None:
        """Records the next phase. It renames a marker file, which works even on a full disk."""
        (self.folder / str(self.phase)).rename(self.folder / phase)

    def _spare(self, path: str) -> Path:
        return self.root / self._journal.spares[path]

    def _in_order(self) -> list[tuple[str, Edit]]:
        """Returns the edits, deletions first: they make room where a file becomes a folder or a folder a file."""
        return sorted(self._journal.plan.edits.items(), key=lambda item: item[1].after is not None)

    def _stage(self) -> None:
        """Writes each new content to its spare file, and flushes it to disk."""
        for path, edit in self._in_order():
            _heed_signals()
            if edit.after:
                self.contents.write_out(edit.after, self._spare(path))
            if edit.before and edit.after:
                with suppress(OSError):  # only root may give a file away
                    old = (self.root / path).lstat()
                    os.lchown(self._spare(path), old.st_uid, old.st_gid)
        files = [path for path, edit in self._in_order() if edit.after and edit.after.kind == "file"]
        # A power cut must not leave an empty file. The disk serves many such requests with one write.
        with ThreadPoolExecutor(FLUSHES_AT_ONCE) as pool:
            list(pool.map(_flush, map(self._spare, files)))

    def _accept_real_modes(self) -> None:
        """Some file systems, such as those of Windows drives, give every file the same mode."""
        edits, planned = self._journal.plan.edits, dict(self._journal.plan.edits)
        for path, edit in planned.items():
            if edit.after and edit.after.kind == "file":
                after = replace(edit.after, mode=stat.S_IMODE(self._spare(path).stat().st_mode))
                edits[path] = Edit(edit.before, after)
                if after == edit.before:
                    self._spare(path).unlink()
                    del edits[path]
        if edits != planned:
            write_journal(self.folder, self._journal)

    def _swap_all(self) -> None:
        for path, edit in self._in_order():
            _heed_signals()
            spare = self._spare(path)
            if not self._is_swapped(path, edit):
                self._swap(path, edit)
            elif version_at(self.root, path) == edit.before:
                raise NotWritten(f"Someone has put the old {path} back.")
            if edit.before and (is_still_being_written(spare) or version_of(spare) != edit.before):
                raise NotWritten(f"Another program is writing {path}.")
        self._enter("written")

    def _is_swapped(self, path: str, edit: Edit) -> bool:
        if edit.before and edit.after:
            return version_of(self._spare(path)) not in (edit.after, None)
        if edit.before:
            return os.path.lexists(self._spare(path))
        return not os.path.lexists(self._spare(path)) and os.path.lexists(self.root / path)

    def _swap(self, path: str, edit: Edit) -> None:
        file, spare = self.root / path, self._spare(path)
        if version_at(self.root, path) != edit.before:
            raise NotWritten(f"Another program has just changed {path}.")
        if not edit.after:
            rename_to_new(file, spare)
        elif edit.before:
            exchange(spare, file)
        else:
            self._make_room(path, self._journal.plan.folders)
            rename_to_new(spare, file)

    def _make_room(self, path: str, modes: dict[str, int]) -> None:
        """Makes the folders above the path, and removes empty ones that stand in its place."""
        for parent in parents_of(path):
            if not is_folder(self.root / parent):
                (self.root / parent).mkdir()
                if parent in modes:
                    (self.root / parent).chmod(modes[parent])
        if is_folder(self.root / path):
            for folder, _, _ in os.walk(self.root / path, topdown=False):
                os.rmdir(folder)

    def _finish(self) -> None:
        for path in self._journal.plan.edits:
            self._spare(path).unlink(missing_ok=True)
        deleted = [path for path, edit in self._journal.plan.edits.items() if not edit.after]
        self._remove_empty_folders(deleted, self._journal.plan.folders)
        for old, new in self._journal.plan.folder_renames.items():
            with suppress(FileNotFoundError):
                if (self.root / old).samefile(self.root / new):
                    (self.root / old).rename(self.root / new)
        for command in self._journal.plan.commands:
            names = os.fsencode("".join(f"{name}\0" for name in command.names))
            Git(self.root / command.repository).raw(*command.arguments, stdin=names)

    def _remove_empty_folders(self, paths: list[str], staying: dict[str, int]) -> None:
        parents = {parent for path in paths for parent in parents_of(path)} - staying.keys()
        for parent in sorted(parents, reverse=True):
            with suppress(OSError):
                if is_reachable(self.root, parent) and not (self.root / parent).samefile("."):
                    (self.root / parent).rmdir()

    def _roll_back(self, cause: Exception) -> None:
        has_swapped = self.phase != "staging"
        if has_swapped:
            self._enter("rolling-back")
        edits = self._in_order()
        for path, edit in reversed(edits) if has_swapped else ():
            if self._is_swapped(path, edit):
                self._take_back(path, edit)
        if has_swapped:
            self._enter("staging")  # from here on, no spare holds anything of the user's
        for path, _ in edits:
            with suppress(FileNotFoundError, NotADirectoryError):
                self._spare(path).unlink()
        self._remove_empty_folders([path for path, edit in edits if not edit.before], self._journal.old_folders)
        (self.folder / "staging").unlink()
        raise NotWritten(" ".join([_described(cause, self.root), *self._remarks]))

    def _take_back(self, path: str, edit: Edit) -> None:
        """Puts the old file back, with whatever someone else has written to the new one."""
        file, spare = self.root / path, self._spare(path)
        if not edit.after:
            try:
                self._make_room(path, self._journal.old_folders)
                rename_to_new(spare, file)
            except OSError:
                self._leave_beside(path)
        elif edit.before:
            self._swap_back(path, edit)
        elif version_at(self.root, path) == edit.after:
            rename_to_new(file, spare)
            if is_still_being_written(spare) or version_of(spare) != edit.after:
                self._take_back(path, Edit(edit.after, None))
        else:
            self._remarks.append(f"The new file {path} stays, since it has been changed.")

    def _swap_back(self, path: str, edit: Edit) -> None:
        file, spare = self.root / path, self._spare(path)
        known = edit.after  # the version whose place the spare's content is to take
        for _ in range(ROLLBACK_TRIES):
            if version_at(self.root, path) == known:
                now = known
            else:
                now, wanted = self.contents.copy_in_from(self.root, path), self.contents.copy_in(spare)
                try:
                    merged = self.contents.merge(known, now, wanted)
                except MergeConflict:
                    break
                if not (merged and now):
                    break
                (draft := spare.with_name(f"{spare.name}-merged")).unlink(missing_ok=True)
                self.contents.write_out(merged, draft)
                draft.replace(spare)
            exchange(spare, file)
            if not is_still_being_written(spare) and version_of(spare) == now:
                return
            # Someone wrote in the instant before the swap. The next round carries that over to the restored file.
            known = now
        self._leave_beside(path)

    def _leave_beside(self, path: str) -> None:
        """Keeps a version that cannot be put back as a file beside its path, and notes that for the user."""
        spare = self._spare(path)
        kept = spare.with_name(f"{Path(path).name[:100]}.omc-{spare.name.removeprefix(SPARE_PREFIX)}")
        spare.rename(kept)
        self._remarks.append(f"{path} was changed meanwhile, and stays so. Its other version is in {kept}.")


def write_journal(folder: Path, journal: Journal) -> None:
    write_atomically(folder / "journal.json", journal.to_json())
    _flush(folder / "journal.json")


def read_journal(folder: Path) -> Journal:
    return Journal.from_json((folder / "journal.json").read_bytes())


def _flush(file: Path) -> None:
    with file.open("rb") as stream:
        os.fsync(stream.fileno())


def _heed_signals() -> None:
    if not signal.sigpending().isdisjoint(STOPPING_SIGNALS):
        raise NotWritten("It was interrupted.")


def _described(error: Exception, root: Path) -> str:
    if not isinstance(error, OSError):
        return str(error)
    place = Path(os.fsdecode(error.filename or root))
    return f"{error.strerror}: {place.parent if place.name.startswith(SPARE_PREFIX) else place}."
