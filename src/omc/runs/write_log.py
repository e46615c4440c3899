"""Every write of a run to the user's files, from its start until it is undone.

A write is a folder with a transaction and a `Purpose`. It lies in the state folder while it is under way, so that any
later command finds it after a crash, and then moves to the run's own folder, where `omc undo` finds it.
"""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from omc.core.errors import OmcError
from omc.core.paths import run_dir, state_dir
from omc.core.record import Record
from omc.core.state import PENDING_WRITES
from omc.execution.checkout import remove_folder
from omc.execution.context import RunContext
from omc.git.refs import run_ref
from omc.git.repository import GitError
from omc.runs import store
from omc.transaction.plan import GitCommand, Plan
from omc.transaction.writing import NotWritten, Transaction, read_journal, signals_held_back


class Purpose(Record):
    """Why files are written, and what to record about the run once they are."""

    kind: Literal["apply", "in-place", "undo"]
    work: str | None
    """The run's commit that the user's files hold afterwards."""
    earlier_work: str | None = None
    """The commit that they held before, of this run or of one that it goes on from."""
    run_is_applied: bool = True
    run_was_applied: bool = False
    undo_commands: tuple[GitCommand, ...] = ()
    submodule_heads: dict[str, str] = {}
    """The commit at which it leaves each submodule that it moves."""
    undoes: tuple[str, ...] = ()
    """The names of the writes that it takes back."""


@contextmanager
def locked(workspace: Path) -> Iterator[None]:
    """Holds the workspace's write lock, after finishing or rolling back any write there whose process died."""
    with _lock(workspace):
        for folder, context in _pending():
            if context.spec.place.workspace == workspace:
                _recover(folder, context)
        yield


@contextmanager
def new_transaction(context: RunContext) -> Iterator[Transaction]:
    """Yields a transaction under the workspace's lock. It is discarded if it never begins to change a file."""
    workspace = context.spec.place.workspace
    with locked(workspace):
        transaction = Transaction(workspace, state_dir() / PENDING_WRITES / f"{time.time_ns()}-{context.spec.id}")
        try:
            yield transaction
        except (GitError, OSError) as error:
            if not transaction.phase:
                raise NotWritten(str(error)) from None
            raise OmcError(f"The write is unfinished, and the next omc command tries again: {error}") from None
        finally:
            if not transaction.phase:
                remove_folder(transaction.folder)


def write(context: RunContext, transaction: Transaction, plan: Plan, purpose: Purpose) -> None:
    """Carries out the plan and logs it. Raises NotWritten if the files stay as they were."""
    with signals_held_back():
        (transaction.folder / "purpose.json").write_text(purpose.to_json())
        transaction.write(plan)
        _record_as_done(transaction.folder, context)


def log_written(context: RunContext, transaction: Transaction, purpose: Purpose) -> None:
    """Logs changes that an agent has made itself, and that the transaction's journal describes."""
    (transaction.folder / "purpose.json").write_text(purpose.to_json())
    _record_as_done(transaction.folder, context)


def recover_all() -> list[str]:
    """Finishes or rolls back each write whose process died. Returns a line for the user on each."""
    messages = []
    for folder, context in _pending():
        if context.spec.place.workspace.is_dir():
            try:
                with _lock(context.spec.place.workspace).acquire(blocking=False):
                    messages.append(_recover(folder, context))
            except Timeout:
                continue  # it is under way
            except (OmcError, OSError) as error:
                messages.append(
                    f"A write of the run {context.spec.id} is unfinished, and the next command tries again: {error}"
                )
    return list(filter(None, messages))


def writes_of(run_id: str) -> list[Path]:
    """Returns the folders of the run's writes that have not been undone, oldest first."""
    return sorted(archive_of(run_id).glob("*-*"))


def has_any(run_id: str) -> bool:
    return bool(writes_of(run_id))


def archive_of(run_id: str) -> Path:
    return run_dir(run_id) / "applies"


def purpose_of(folder: Path) -> Purpose:
    return Purpose.from_json((folder / "purpose.json").read_bytes())


def applied_ref(context: RunContext) -> str:
    """Returns the ref for the work that is in the user's files. Runs that continue one another share it."""
    return run_ref(context.spec.origin or context.spec.id, "applied")


def _pending() -> Iterator[tuple[Path, RunContext]]:
    """Yields the folder and the run of each write that is under way or was interrupted."""
    for folder in sorted((state_dir() / PENDING_WRITES).glob("*-*")):
        with suppress(OmcError):  # a run that has been forgotten
            yield folder, RunContext(store.spec_of(folder.name.partition("-")[2]))


def _recover(folder: Path, context: RunContext) -> str:
    if not folder.exists():
        return ""
    transaction = Transaction(context.spec.place.workspace, folder)
    if not transaction.phase:
        remove_folder(folder)
        return ""
    what = f"An interrupted {purpose_of(folder).kind} of the run {context.spec.id}"
    with signals_held_back():
        try:
            transaction.recover()
        except NotWritten as error:
            remove_folder(folder)
            return f"{what} has been rolled back. {error}"
        # A git that was killed during the write may have left this lock, and would never set the ref again.
        (context.repository.common_dir / f"{applied_ref(context)}.lock").unlink(missing_ok=True)
        _record_as_done(folder, context)
    return f"{what} has been finished."


def _record_as_done(folder: Path, context: RunContext) -> None:
    """Updates the run's ref and result, and archives the write. It is safe to repeat this after a crash."""
    purpose, run_id = purpose_of(folder), context.spec.id
    if purpose.work:
        context.repository("update-ref", applied_ref(context), purpose.work)
    else:
        context.repository("update-ref", "-d", applied_ref(context))
    store.save(store.stored_result(run_id).model_copy(update={"applied": purpose.run_is_applied, "apply_error": None}))
    archive_of(run_id).mkdir(parents=True, exist_ok=True)
    if purpose.kind != "undo":
        _drop_unused_contents(folder)
        folder.rename(archive_of(run_id) / folder.name)
        return
    for name in purpose.undoes:
        remove_folder(archive_of(run_id) / name)
    (folder / "written").unlink()
    remove_folder(folder)


def lock_file(workspace: Path, purpose: str) -> Path:
    """Returns the path of one of a workspace's locks. It is in the state folder, to keep the project clean."""
    digest = hashlib.sha256(os.fsencode(workspace)).hexdigest()[:16]
    return state_dir() / f"{purpose}-{digest}.lock"


def _lock(workspace: Path) -> FileLock:
    return FileLock(lock_file(workspace, "writing"), poll_interval=0.01)


def _drop_unused_contents(folder: Path) -> None:
    edits = read_journal(folder).plan.edits.values()
    used = {version.digest for edit in edits for version in (edit.before, edit.after) if version}
    for file in (folder / "contents").iterdir():
        if file.name not in used:
            file.unlink()
