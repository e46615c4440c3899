"""The runs of every project at a glance. No query here reads more rows than it gives."""

from dataclasses import dataclass
from pathlib import Path

from omc.core import db
from omc.engine.result import RunResult
from omc.runs import store
from omc.runs.manage import UNFINISHED

NEWS_SECONDS = 3 * 24 * 3600
MAX_RUNNING, MAX_OF_A_KIND = 50, 15
OF_PROJECT = "(:project ISNULL OR project = :project)"
IS_NEWS = f"created > strftime('%s') - {NEWS_SECONDS}"
# Each kind has a limit of its own, so that many failures hide no question and no live run.
UNSETTLED = {
    "status = 'blocked'": MAX_OF_A_KIND,
    "status = 'running'": MAX_RUNNING,
    "status IN ('interrupted', 'paused')": MAX_OF_A_KIND,
    f"status IN ('failed', 'unverified') AND {IS_NEWS}": MAX_OF_A_KIND,
}


@dataclass(frozen=True)
class Glance:
    waiting: list[RunResult]
    """For a person."""
    working: list[RunResult]
    is_cut: bool
    """There are older ones of some kind."""


def glance(project: Path | None = None) -> Glance:
    kinds = [(_newest(f"{kind} AND NOT dismissed", project, most + 1), most) for kind, most in UNSETTLED.items()]
    unsettled = [run for runs, most in kinds for run in runs[:most]]
    return Glance(
        [run for run in unsettled if waits_for_a_person(run)],
        [run for run in unsettled if run.status == "running" or (run.status == "paused" and run.resumes_at)],
        any(len(runs) > most for runs, most in kinds),
    )


def ready_to_apply(project: Path | None) -> list[RunResult]:
    verified = _newest(f"status = 'verified' AND NOT dismissed AND {IS_NEWS}", project, 2 * MAX_OF_A_KIND)
    return list(filter(can_be_applied, verified))[:MAX_OF_A_KIND]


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


def _newest(condition: str, project: Path | None, limit: int, offset: int = 0, **values: str) -> list[RunResult]:
    chosen = f"SELECT rowid FROM runs INDEXED BY runs_by_age WHERE {condition} AND {OF_PROJECT} ORDER BY created DESC"
    query = f"SELECT result FROM runs WHERE rowid IN ({chosen} LIMIT {limit} OFFSET {offset}) ORDER BY created DESC"
    rows = db.connection().execute(query, values | {"project": project and str(project)}).fetchall()
    return [store.as_it_stands(RunResult.from_json(row[0]), patience=0) for row in rows]
