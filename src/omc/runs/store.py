"""Stores runs in the database. A run's owner is the one process that holds its lock and may change it.

Specs, notices and locks are imported where they are used: they take longer to import than `omc status` takes in all.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING

from omc.core import as_typed, db, loops, outbox
from omc.core.errors import UsageError
from omc.core.paths import run_dir
from omc.core.redact import redact, redact_json
from omc.core.text import one_line
from omc.engine.result import APPROVED, TURN_STAGE, RunResult
from omc.project.place import Place

if TYPE_CHECKING:
    from omc.engine.spec import Limits, Spec

# Someone who only asks whether the run has an owner holds the lock for an instant.
LOCK_TIMEOUT_SECONDS = 1.0
PROBE_TIMEOUT_SECONDS = 0.02
CLEANING_LOCK = "cleaning.lock"
FINAL = (*APPROVED, "checked", "done")
"""A run with one of these statuses goes on only after a reply."""
IS_A_TURN = f"json_extract(spec, '$.stages[0]') = '{TURN_STAGE}'"
"""`Spec.is_turn` in a query, which need not load each spec."""
FAMILY = "WITH RECURSIVE family(id) AS (SELECT ? UNION SELECT runs.id FROM runs, family WHERE parent = family.id)"
"""The start of a query in which `family` holds a run's id and those of all the runs that it started."""


class StillRunning(UsageError):
    def __init__(self, run_id: str, advice: str = "") -> None:
        super().__init__(f"The run {run_id} is still running. Wait for it, or `omc cancel {run_id}`. {advice}".strip())


@contextmanager
def owned(run_id: str, patience: float = LOCK_TIMEOUT_SECONDS) -> Iterator[None]:
    """Holds the run's lock. `patience` is how many seconds to wait for it, or -1 for no limit."""
    run_dir(run_id).mkdir(parents=True, exist_ok=True)
    with _try_lock(run_id, patience) as is_held:
        if not is_held:
            raise StillRunning(run_id)
        yield


@contextmanager
def owned_for_cleaning(run_id: str) -> Iterator[None]:
    """Like `owned`, for the removal of its worktrees. Others wait for that, however long a large project takes."""
    from filelock import FileLock

    with FileLock(run_dir(run_id) / CLEANING_LOCK), owned(run_id, PROBE_TIMEOUT_SECONDS):
        yield


def has_owner(run_id: str, patience: float = PROBE_TIMEOUT_SECONDS) -> bool:
    with _try_lock(run_id, patience, poll_seconds=0.005) as is_held:
        return not is_held


def insert(spec: Spec, limits: Limits, result: RunResult) -> None:
    as_typed.keep(spec.id, spec.secrets)
    db.execute(
        "INSERT INTO runs (id, project, created, status, spec, limits, result, parent, words) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(spec.id, str(spec.place.project), datetime.now().timestamp(), result.status),
        *(
            _without_secrets(spec),
            limits.to_json(),
            result.to_json(),
            spec.parent,
            one_line(result.goal, 500).casefold(),
        ),
    )


def reopen(spec: Spec, limits: Limits) -> None:
    """Stores the spec and limits with which a run goes on, and clears its cancel and dismiss flags."""
    db.execute(
        "UPDATE runs SET spec = ?, limits = ?, cancel_requested = 0, dismissed = 0 WHERE id = ?",
        *(_without_secrets(spec), limits.to_json(), spec.id),
    )


def save(result: RunResult) -> None:
    db.execute("UPDATE runs SET status = ?, result = ? WHERE id = ?", result.status, result.to_json(), result.id)


def save_with_spec(spec: Spec, result: RunResult) -> None:
    with db.transaction():
        db.execute("UPDATE runs SET spec = ? WHERE id = ?", _without_secrets(spec), spec.id)
        save(result)


def save_outcome(spec: Spec, result: RunResult) -> None:
    """Stores how the run stopped and queues its notification in one transaction, so a crash keeps both or neither."""
    from omc.runs import notices

    with db.transaction():
        save(result)
        notices.announce(spec, result)
    if result.status in FINAL:
        as_typed.drop(spec.id)
    outbox.wake()


def save_refusal(run_id: str, reason: str) -> RunResult:
    """Stores that the run failed because it was refused, and returns that result."""
    result = stored_result(run_id).model_copy(update={"status": "failed", "reason": redact(reason)})
    save_outcome(spec_of(run_id), result)
    return result


def delete(run_id: str) -> None:
    db.execute("DELETE FROM runs WHERE id = ?", run_id)


def spec_of(run_id: str) -> Spec:
    from omc.engine.spec import Spec

    return Spec.from_json(_field("spec", run_id))


def start_of(run_id: str) -> tuple[Place, str]:
    """Returns where the run began and its base commit, without loading the rest of its spec."""
    spec = json.loads(_field("spec", run_id))
    return Place.from_stored(spec["place"]), spec["base"]["commit"]


def limits_of(run_id: str) -> Limits:
    from omc.engine.spec import Limits

    return Limits.from_json(_field("limits", run_id))


def stored_result(run_id: str) -> RunResult:
    """Returns the result as it was last saved. It may say `running` of a run whose process has died."""
    return RunResult.from_json(_field("result", run_id))


def result_of(run_id: str) -> RunResult:
    """Returns the run's result with its true present status."""
    return with_present_status(stored_result(run_id))


def with_present_status(stored: RunResult, patience: float = PROBE_TIMEOUT_SECONDS) -> RunResult:
    """Corrects a `running` status if the run's owner has died. For a live run, this waits all of `patience`."""
    if stored.status != "running" or has_owner(stored.id, patience):
        return stored.with_tasks_stopped()
    return without_owner(stored_result(stored.id))


def without_owner(result: RunResult) -> RunResult:
    """Returns the result of a run whose lock nobody holds.

    It is still running only if a host has it: between the steps that omc does itself, the host's model is at work.
    """
    loop = hosts_loop(result.id)
    if result.status != "running" or (loop and loop.is_active):
        return result.with_tasks_stopped()
    status, reason = ("paused", loop.note) if loop else ("interrupted", "Its process ended before the run did.")
    return result.model_copy(update={"status": status, "reason": reason}).with_tasks_stopped()


def can_be_resumed(result: RunResult) -> bool:
    """Whether `omc resume` can take the run any further. Whatever offers a resume asks this first."""
    has_steps_left = result.status not in ("running", *FINAL) and not result.ran_to_end
    return has_steps_left and not hosts_loop(result.id) and not is_turn(result.id)


def takes_replies(result: RunResult) -> bool:
    """Whether `omc reply` can be used on the run now."""
    return result.status != "running" and not (result.experiments or hosts_loop(result.id) or is_turn(result.id))


def require_stopped(run_id: str) -> None:
    """Raises UsageError if a process or a host's conversation is at work on the run, or if it only gated a turn."""
    if is_turn(run_id):
        raise UsageError(f"The run {run_id} only checked one turn of a conversation. Go on there, with a plain prompt.")
    if hosts_loop(run_id):
        raise UsageError(f"The run {run_id} belongs to a conversation that is still open. Type `omc continue` there.")
    if has_owner(run_id, LOCK_TIMEOUT_SECONDS):
        raise StillRunning(run_id, f'`omc team tell {run_id} "..."` reaches its agents meanwhile.')


def require_not_running(run_id: str) -> None:
    if result_of(run_id).status == "running":
        raise StillRunning(run_id)


def require_workspace(run_id: str, place: Place) -> None:
    """Raises UsageError if the user's checkout in which the run began is gone."""
    if not place.workspace.is_dir():
        branch = stored_result(run_id).branch
        way_on = f" `git merge {branch}` brings its work into another checkout." if branch else ""
        raise UsageError(f"The run {run_id} began in {place.workspace}, which is gone.{way_on}")


def is_turn(run_id: str) -> bool:
    return bool(db.execute(f"SELECT 1 FROM runs WHERE id = ? AND {IS_A_TURN}", run_id))


def hosts_loop(run_id: str) -> loops.HostSession | None:
    """Returns the run's row in `loops`, if a live host's conversation still has the run."""
    loop = loops.of_run(run_id)
    return loop if loop and not loop.has_ended and loops.host_lives(loop) else None


def ids(place: Place | None, limit: int = -1) -> list[str]:
    """Returns the ids of the project's runs, newest first. Without a place, those of every project."""
    query = "SELECT id FROM runs WHERE ? IS NULL OR project = ? ORDER BY created DESC LIMIT ?"
    project = place and str(place.project)
    return [row["id"] for row in db.execute(query, project, project, limit)]


def find(place: Place, name: str | None) -> str:
    """Returns the id that begins with `name`, or without a name, that of the project's latest run."""
    found = [run_id for run_id in ids(None) if run_id.startswith(name)] if name else _latest(place)
    if len(found) > 1:
        raise UsageError(f"Several runs begin with {name}: {', '.join(found[:8])}.")
    if not found:
        none = "This project has no runs yet. `omc run` starts one, and `omc status --all` lists those elsewhere."
        raise UsageError(f"There is no run {name}. `omc status` lists them." if name else none)
    return found[0]


def _latest(place: Place) -> list[str]:
    """A conversation's gated turns do not take the place of the run that the user started last."""
    query = f"SELECT id FROM runs WHERE project = ? AND NOT {IS_A_TURN} ORDER BY created DESC LIMIT 1"
    return [row["id"] for row in db.execute(query, str(place.project))] or ids(place, 1)


def money_left(run_id: str) -> float | None:
    """Returns the dollars left under the run's cost limit and its ancestors'. A limit covers all descendants."""
    rows = db.execute("SELECT parent FROM runs WHERE id = ?", run_id)
    if not rows:
        return None
    amounts = [money_left(rows[0]["parent"])] if rows[0]["parent"] else []
    if limit := limits_of(run_id).max_cost:
        spent = db.execute(f"{FAMILY} SELECT total(cost_usd) FROM steps WHERE run_id IN family", run_id)[0][0]
        amounts.append(limit - spent)
    return min((amount for amount in amounts if amount is not None), default=None)


def needs_costs(run_id: str) -> bool:
    """Whether the run is under a cost limit that the user set. False for a run that is not on this machine."""
    return bool(db.execute("SELECT 1 FROM runs WHERE id = ? AND json_extract(spec, '$.needs_costs')", run_id))


def request_cancel(run_id: str) -> None:
    """Asks the owners of the run and of its descendants to stop. They poll for this."""
    db.execute(f"{FAMILY} UPDATE runs SET cancel_requested = 1 WHERE id IN family", run_id)


def cancel_requested(run_id: str) -> bool:
    return bool(db.execute("SELECT 1 FROM runs WHERE id = ? AND cancel_requested", run_id))


def _without_secrets(spec: Spec) -> str:
    """Returns the spec as the JSON that is stored."""
    fields = json.loads(spec.to_json())
    del fields["secrets"]
    return json.dumps(fields | {name: redact_json(fields[name]) for name in ("config", "checks")})


def _field(name: str, run_id: str) -> str:
    rows = db.execute(f"SELECT {name} FROM runs WHERE id = ?", run_id)
    if not rows:
        raise UsageError(f"There is no run {run_id}.")
    return str(rows[0][0])


@contextmanager
def _try_lock(run_id: str, patience: float, poll_seconds: float = 0.05) -> Iterator[bool]:
    """Holds the run's lock if it comes free in time, and yields whether it did."""
    from filelock import FileLock, Timeout

    if patience >= LOCK_TIMEOUT_SECONDS and (cleaning := run_dir(run_id) / CLEANING_LOCK).exists():
        with FileLock(cleaning):
            pass
    lock = FileLock(run_dir(run_id) / "owner.lock")
    with suppress(Timeout):
        lock.acquire(timeout=patience, poll_interval=poll_seconds)
    try:
        yield lock.is_locked
    finally:
        lock.release()
