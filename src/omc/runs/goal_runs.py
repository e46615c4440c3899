"""Takes the goals of an ultragoal ledger through runs, and records how each ended."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace

from omc.core import debug
from omc.core.errors import UsageError
from omc.engine.result import RunResult
from omc.runs import actions, store
from omc.runs.caller import Caller
from omc.runs.goals import Goal, Ledger
from omc.runs.prepare import prepare
from omc.runs.request import ResumeRequest, RunRequest
from omc.runs.resume import resume_run
from omc.runs.start import start_run

RESUMABLE = ("paused", "blocked", "interrupted", "cancelled", "verified", "reviewed", "running")

NewCaller = Callable[[], AbstractContextManager[Caller]]
"""Makes the caller for one run."""


def begin_goals(ledger: Ledger, goal_id: str | None, retry_failed: bool) -> Iterator[Goal]:
    """Yields the named goal, or else each one that is not complete. A goal is marked as in progress when yielded."""
    goals = [ledger.get(goal_id)] if goal_id else ledger.existing()
    for goal in goals:
        if goal.status == "complete":
            continue
        if goal.status == "failed" and not (retry_failed or goal_id):
            raise UsageError(f"{goal.id} has failed. Try it again with --retry-failed, or name a later goal.")
        ledger.note(goal.id, "in_progress")
        yield goal


def complete_goals(
    ledger: Ledger, goals: Iterator[Goal], options: RunRequest, new_caller: NewCaller
) -> RunResult | None:
    """Runs and applies the goals in order. Stops at the first that is not completed, and returns its run."""
    for goal in goals:
        with new_caller() as caller:
            run = _run_goal(ledger, goal, options, caller)
        if ledger.record_run(goal.id, run).status != "complete":
            return run
    return None


def verify_goal(ledger: Ledger, goal: Goal, options: RunRequest, remark: str, new_caller: NewCaller) -> RunResult:
    """Has the gate judge the present checkout against a goal that was done by hand."""
    prepared = prepare(replace(options, kind="verify", task=goal.task, base=goal.base))
    with new_caller() as caller:
        run = start_run(prepared, caller)
    ledger.record_run(goal.id, run, remark)
    return run


def _run_goal(ledger: Ledger, goal: Goal, options: RunRequest, caller: Caller) -> RunResult:
    earlier = _run_to_resume(goal, options)
    if not earlier:
        prepared = prepare(replace(options, task=goal.task, apply=True))
        ledger.note(goal.id, "in_progress", run=prepared.spec.id)
        return start_run(prepared, caller)
    debug.log("ultragoal", f"{goal.id} goes on with its {earlier.status} run {earlier.id}")
    if earlier.is_approved:
        return _applied(earlier)
    request = ResumeRequest(
        run_id=earlier.id,
        apply=True,
        max_iterations=options.max_iterations,
        max_cost=options.max_cost,
        max_time=options.max_time,
    )
    return _applied(resume_run(request, caller))


def _applied(run: RunResult) -> RunResult:
    return actions.apply(run.id).run if run.is_accepted and not run.applied else run


def _run_to_resume(goal: Goal, options: RunRequest) -> RunResult | None:
    """Returns the goal's last run if that only stopped, or was finished elsewhere.

    A resume can change only the limits, so any other option needs a new run.
    """
    if any([options.checks, options.protect, options.allow_failing, options.worker, options.reviewer, options.routing]):
        return None
    stored_ids = store.ids(None)
    run_ids = [checkpoint.run for checkpoint in goal.checkpoints if checkpoint.run and checkpoint.run in stored_ids]
    if not run_ids:
        return None
    run = store.result_of(run_ids[-1])
    return run if run.workflow != "verify" and run.status in RESUMABLE else None
