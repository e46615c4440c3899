"""The runs of every project at a glance. No query here reads more rows than it gives."""

import time
from dataclasses import dataclass
from pathlib import Path

from omc.base import db
from omc.engine.result import RunResult
from omc.engine.runs import store
from omc.engine.runs.manage import UNFINISHED

NEWS_SECONDS = 3 * 24 * 3600
MOST_OF_A_KIND = 50
OF_PROJECT = "(:project ISNULL OR project = :project)"


@dataclass(frozen=True)
class Glance:
    waiting: list[RunResult]
    """For a person."""
    working: list[RunResult]
    ready: list[RunResult]
    """To be applied."""


def glance(project: Path | None) -> Glance:
    unsettled = _unsettled(project)
    verified = _newest(f"status = 'verified' AND NOT dismissed AND {_recent()}", project)
    return Glance(
        [run for run in unsettled if waits_for_a_person(run)],
        [run for run in unsettled if run.status == "running" or (run.status == "paused" and run.resumes_at)],
        [run for run in verified if can_be_applied(run)],
    )


def count_waiting() -> int:
    return sum(map(waits_for_a_person, _unsettled(None)))


def waits_for_a_person(run: RunResult) -> bool:
    if run.status in ("failed", "unverified"):
        return run.workflow != "verify" and not run.applied
    return run.status in ("blocked", "interrupted") or (run.status == "paused" and not run.resumes_at)


def can_be_applied(run: RunResult) -> bool:
    return run.status != "running" and bool(run.branch and run.changed_files) and not run.applied


def search(project: Path | None, text: str, status: str, limit: int, offset: int) -> list[RunResult]:
    """Those whose id or task holds every word, newest first. `status` may also be `unfinished`, or empty."""
    words = {f"word{number}": word for number, word in enumerate(text.casefold().split()[:10])}
    conditions = [f"(instr(words, :{name}) OR instr(id, :{name}))" for name in words]
    conditions += [f"status IN {UNFINISHED}" if status == "unfinished" else ":status IN ('', status)"]
    return _newest(" AND ".join(conditions), project, limit, offset, status=status, **words)


def dismiss(run_id: str, dismissed: bool = True) -> None:
    """Takes it out of the glance, until it is resumed."""
    db.execute("UPDATE runs SET dismissed = ? WHERE id = ?", dismissed, run_id)


def _unsettled(project: Path | None) -> list[RunResult]:
    """Each kind has a limit of its own, so that many failures hide no question and no live run."""
    kinds = ("status = 'running'", "status IN ('blocked', 'interrupted', 'paused')")
    kinds_and_ends = (*kinds, f"status IN ('failed', 'unverified') AND {_recent()}")
    return [run for kind in kinds_and_ends for run in _newest(f"{kind} AND NOT dismissed", project)]


def _recent() -> str:
    return f"created > {time.time() - NEWS_SECONDS}"


def _newest(
    condition: str, project: Path | None, limit: int = MOST_OF_A_KIND, offset: int = 0, **values: str
) -> list[RunResult]:
    chosen = f"SELECT rowid FROM runs INDEXED BY runs_by_age WHERE {condition} AND {OF_PROJECT} ORDER BY created DESC"
    query = f"SELECT result FROM runs WHERE rowid IN ({chosen} LIMIT {limit} OFFSET {offset}) ORDER BY created DESC"
    rows = db.connection().execute(query, values | {"project": project and str(project)}).fetchall()
    return [store.as_it_stands(RunResult.from_json(row[0]), patience=0) for row in rows]
