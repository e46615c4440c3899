"""Lists runs for the dashboard and the tray. A run's row is large, so each query reads as few as it can."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from omc.core import db
from omc.engine.result import APPROVED, RunResult
from omc.runs import store
from omc.runs.actions import UNFINISHED

RECENT_SECONDS = 3 * 24 * 3600
MAX_RUNNING = 50
MAX_OF_A_KIND = 15
OF_PROJECT = "(:project ISNULL OR project = :project)"
# A run ends with its last step.
LAST_STEP = "SELECT max(number) FROM steps WHERE run_id = id"
ENDED = f"max(created, coalesce((SELECT coalesce(ended, began) FROM steps WHERE number = ({LAST_STEP})), 0))"
# Each kind has a limit of its own, so that many failures hide no question and no live run.
UNFINISHED_KINDS = {
    "status = 'blocked'": MAX_OF_A_KIND,
    "status = 'running'": MAX_RUNNING,
    "status IN ('interrupted', 'paused')": MAX_OF_A_KIND,
}


@dataclass(frozen=True)
class OpenRuns:
    waiting: list[RunResult]
    """Runs that need a person."""
    working: list[RunResult]
    is_cut: bool
    """Whether older runs were left out because of a limit."""


def open_runs(project: Path | None = None) -> OpenRuns:
    """Returns the runs that need a person and those that are at work, leaving out dismissed ones."""
    kinds = [
        (_newest(f"{condition} AND NOT dismissed", project, limit + 1), limit)
        for condition, limit in UNFINISHED_KINDS.items()
    ]
    failures = _recently_ended(("failed", "unverified"), project, waits_for_a_person, MAX_OF_A_KIND + 1)
    kinds.append((failures, MAX_OF_A_KIND))
    runs = [run for found, limit in kinds for run in found[:limit]]
    is_cut = any(len(found) > limit for found, limit in kinds)
    waiting = [run for run in runs if waits_for_a_person(run)]
    working = [run for run in runs if run.status == "running" or (run.status == "paused" and run.resumes_at)]
    return OpenRuns(waiting, working, is_cut)


def ready_to_apply(project: Path | None) -> list[RunResult]:
    return _recently_ended(APPROVED, project, can_be_applied, MAX_OF_A_KIND)


def waits_for_a_person(run: RunResult) -> bool:
    if run.status in ("failed", "unverified"):
        return run.workflow != "verify" and not run.applied
    return run.status in ("blocked", "interrupted") or (run.status == "paused" and not run.resumes_at)


def can_be_applied(run: RunResult) -> bool:
    return run.status != "running" and bool(run.branch and run.changed_files) and not run.applied


def search(project: Path | None, text: str, status: str, limit: int, offset: int) -> list[RunResult]:
    """Returns the runs whose id or task has every word, newest first. `status` may also be `unfinished` or empty."""
    words = {f"word{number}": word for number, word in enumerate(text.casefold().split()[:10])}
    conditions = [f"(instr(words, :{name}) OR instr(id, :{name}))" for name in words]
    conditions += [f"status IN {UNFINISHED}" if status == "unfinished" else ":status IN ('', status)"]
    return _newest(" AND ".join(conditions), project, limit, offset, status=status, **words)


def dismiss(run_id: str, dismissed: bool = True) -> None:
    """Hides the run from the lists of open and ready runs, until it is resumed."""
    db.execute("UPDATE runs SET dismissed = ? WHERE id = ?", dismissed, run_id)


def _recently_ended(
    statuses: tuple[str, ...], project: Path | None, is_wanted: Callable[[RunResult], bool], limit: int
) -> list[RunResult]:
    """The wanted runs that have not been dismissed, the last to end first. No run is read once there are enough."""
    query = (
        f"SELECT id, {ENDED} FROM runs INDEXED BY runs_by_age "
        f"WHERE status IN {statuses} AND NOT dismissed AND {OF_PROJECT} ORDER BY 2 DESC"
    )
    ends = db.connection().execute(query, {"project": project and str(project)}).fetchall()
    since = time.time() - RECENT_SECONDS
    chosen = [run_id for run_id, ended in ends if ended > since]
    rows = (row for run_id in chosen for row in db.execute("SELECT result FROM runs WHERE id = ?", run_id))
    runs = (RunResult.from_json(row["result"]) for row in rows)
    return list(islice(filter(is_wanted, runs), limit))


def _newest(condition: str, project: Path | None, limit: int, offset: int = 0, **values: str) -> list[RunResult]:
    chosen = f"SELECT rowid FROM runs INDEXED BY runs_by_age WHERE {condition} AND {OF_PROJECT} ORDER BY created DESC"
    query = f"SELECT result FROM runs WHERE rowid IN ({chosen} LIMIT {limit} OFFSET {offset}) ORDER BY created DESC"
    rows = db.connection().execute(query, values | {"project": project and str(project)}).fetchall()
    return [store.with_present_status(RunResult.from_json(row[0]), patience=0) for row in rows]
