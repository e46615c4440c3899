"""Cleans up after earlier runs when a new one starts: ends their processes, and removes their old worktrees."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from filelock import FileLock, Timeout

from omc.core import db, debug
from omc.core.errors import UsageError
from omc.core.expected_errors import EXPECTED_ERRORS
from omc.core.files import write_atomically
from omc.core.paths import logs_dir, run_dir, state_dir
from omc.core.process import stop_orphans
from omc.engine.result import RunResult
from omc.execution.checkout import size_on_disk, worktrees_dir
from omc.execution.context import RunContext
from omc.runs import store
from omc.runs.actions import UNFINISHED
from omc.runs.clean_stored import is_trimming_due, trim_stored
from omc.runs.remove_checkouts import KEPT_NOTE, remove_checkouts

DAY = 24 * 3600
MAX_AGE_SECONDS = 7 * DAY
MAX_TOTAL_BYTES = 5_000_000_000
RECENT_EDIT_SECONDS = DAY
START_DELAY_SECONDS = 0.3
EXIT_DELAY_SECONDS = 5


@dataclass(frozen=True)
class _EndedRun:
    id: str
    ended: float
    is_applied: bool
    was_kept: bool
    """An earlier cleaning had to keep its worktree."""

    @property
    def is_due(self) -> bool:
        return self.is_applied or time.time() - self.ended > MAX_AGE_SECONDS


def clean_up_earlier_runs(context: RunContext) -> None:
    """The new run's owner calls this before the first step. Slow cleaning goes on in a thread beside the run."""
    stop_abandoned_processes()
    if runs := _ended_runs_with_checkouts():
        cleaner = threading.Thread(target=_clean_those_due, args=(context, runs), name="omc-cleaning")
        cleaner.start()
        if any(run.is_due for run in runs):
            cleaner.join(START_DELAY_SECONDS)
    if is_trimming_due():
        threading.Thread(target=_trim_stored, args=(context,), name="omc-trimming").start()


def _trim_stored(context: RunContext) -> None:
    try:
        trim_stored()
    except EXPECTED_ERRORS as error:
        context.tell("warning", f"Old environments could not be cleaned: {error}")


def stop_abandoned_processes() -> None:
    """Ends the processes of every run whose owner has died."""
    for (run_id,) in db.execute("SELECT DISTINCT run_id FROM processes"):
        if not store.has_owner(run_id):
            with suppress(UsageError), store.owned(run_id):
                stop_orphans(run_id)


def _ended_runs_with_checkouts() -> list[_EndedRun]:
    """Returns those of every project, newest first."""
    query = """
        SELECT result, coalesce((SELECT max(ended) FROM steps WHERE run_id = id), created) AS ended
        FROM runs WHERE id = ?"""
    runs = []
    for run_id in {folder.name.partition("-")[0] for folder in worktrees_dir().glob("*/")}:
        for row in db.execute(query, run_id):
            result = RunResult.from_json(row["result"])
            if result.status not in UNFINISHED:
                was_kept = any(note.startswith(KEPT_NOTE) for note in result.notes)
                runs.append(_EndedRun(run_id, row["ended"], result.applied, was_kept))
    return sorted(runs, key=lambda run: run.ended, reverse=True)


def _clean_those_due(context: RunContext, runs: list[_EndedRun]) -> None:
    """Cleans the runs that are applied or old, and the oldest of the others once they take too much space."""
    began, total = time.monotonic(), 0
    with suppress(Timeout), FileLock(state_dir() / "cleaning.lock", timeout=EXIT_DELAY_SECONDS):
        for run in sorted(runs, key=lambda run: (run.was_kept, not run.is_applied)):
            if not threading.main_thread().is_alive() and time.monotonic() - began > EXIT_DELAY_SECONDS:
                return  # the command is over, so the rest waits for the next run
            try:
                is_due = run.is_due
                if not is_due:
                    total += _size_of(run)
                if (is_due or total > MAX_TOTAL_BYTES) and not store.has_owner(run.id):
                    why = "it is applied or old" if is_due else "the worktrees take too much space"
                    debug.log("clean", f"cleaning the run {run.id}: {why}")
                    _clean(context, run)
            except store.StillRunning:
                continue  # someone has just taken it up
            except EXPECTED_ERRORS as error:
                context.tell("warning", f"The worktree of the run {run.id} could not be cleaned: {error}")


def _clean(context: RunContext, run: _EndedRun) -> None:
    with store.owned_for_cleaning(run.id):
        result = store.stored_result(run.id)
        if result.status in UNFINISHED:  # it was resumed meanwhile
            return
        ended = max(run.ended, _last_written(run.id))
        edited_after = max(ended, time.time() - RECENT_EDIT_SECONDS)
        cleaned = remove_checkouts(RunContext(store.spec_of(run.id)), result, edited_after=edited_after)
    if KEPT_NOTE + cleaned.reason not in result.notes:
        for line in cleaned.lines():
            context.tell("info", line)


def _last_written(run_id: str) -> float:
    """Returns when the run last wrote a log. A cancelled turn has no end time in the journal, but its log has."""
    return max((log.stat().st_mtime for log in logs_dir(run_id).glob("*.log")), default=0)


def _size_of(run: _EndedRun) -> int:
    """Returns the bytes on disk of the run's checkouts. This is measured once a day, since it can take seconds."""
    cache = run_dir(run.id) / "checkouts.size"
    if not cache.exists() or cache.stat().st_mtime < max(run.ended, time.time() - DAY):
        write_atomically(cache, str(size_on_disk(worktrees_dir().glob(f"{run.id}*/"))))
    return int(cache.read_text())
