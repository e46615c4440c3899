"""Replays a stored run, or starts its workflow again from its last snapshot if the journal no longer fits."""

from contextlib import suppress
from dataclasses import dataclass

from pydantic import ValidationError

from omc.agents.workers.contract import Reply
from omc.core import db, debug
from omc.engine.journal import Journal, results_of, set_aside
from omc.engine.replay import CannotReplay, Replay
from omc.engine.spec import Restart, Snapshot, Spec
from omc.engine.state import RunState
from omc.engine.steps import Pending, Refused, TextResult
from omc.execution.context import RunContext
from omc.execution.work import commit_work
from omc.gate.review import Review
from omc.git.snapshot import snapshot_tree
from omc.plans.plan import Plan
from omc.runs import store
from omc.runs.remove_checkouts import save_commit
from omc.workflows import run_workflow
from omc.workflows.planning import advice_in
from omc.workflows.sizing import PLAN_REVIEWERS

PLANNING_STAGES = ("", "baseline", "requirements", "ralplan", "plan")


@dataclass(frozen=True)
class Replayed:
    """A run after its journal was replayed, with the steps that come next."""

    state: RunState
    journal: Journal
    pending: Pending
    warning: str = ""
    """Says that the workflow was started again just now."""


def replay_or_restart(spec: Spec) -> Replayed:
    """Replays the run's journal. If that fails, sets it aside and keeps what was finished. The caller owns the run."""
    try:
        return _replay(spec)
    except CannotReplay as error:
        note = f"This omc cannot replay the run's journal, since {error}. It goes on from its last snapshot."
    debug.log("resume", note)
    context = RunContext(spec)
    if saved := _save_unfinished_tasks(context):
        note += f" Unfinished tasks begin again; their files so far are in {', '.join(saved)}."
    spec = spec.model_copy(update={"start": _last_snapshot(context), "restart": _what_is_finished(spec, note)})
    with db.transaction():
        set_aside(spec.id)
        store.reopen(spec, store.limits_of(spec.id))
    return _replay(spec, note)


def _replay(spec: Spec, warning: str = "") -> Replayed:
    state, journal = RunState(spec, spec.first_snapshot), Journal(spec.id)
    replay = Replay(run_workflow(state))
    with suppress(Refused):
        replay.catch_up(journal)
    return Replayed(state, journal, replay.pending, warning)


def _last_snapshot(context: RunContext) -> Snapshot | None:
    work = None if context.spec.subject else commit_work(context)
    return work if work and work.tree != context.spec.base.tree else None


def _save_unfinished_tasks(context: RunContext) -> list[str]:
    """Saves the files in the team's checkouts and the tasks that have not landed, and returns their refs."""
    git, landed = context.repository, context.latest_work()
    commits = git("for-each-ref", "--format=%(objectname)", f"--no-merged={landed}", context.ref("tasks/")).split()
    for checkout in map(context.checkout, (*context.spec.members, "author")):
        if checkout.is_ready:
            head = checkout.git("rev-parse", "HEAD")
            tree = snapshot_tree(checkout.git, head, checkout.state.kept)
            is_known = tree in map(git.tree_of, (head, *commits))
            if not is_known and git.merge_from(head, landed, tree)[0] != git.tree_of(landed):
                commits.append(git.commit(tree, [head], "Saved by omc\n"))
            checkout.update(batch="")
    return [save_commit(context, commit) for commit in commits]


def _what_is_finished(spec: Spec, note: str) -> Restart:
    """Reads from the old journal what need not be done again. A result that no longer parses ends the reading."""
    result = store.stored_result(spec.id)
    requirements = ""
    plan = spec.restart.plan if spec.restart else None
    answers = []
    with suppress(ValidationError):
        answers = [TextResult.from_json(text).text for text in results_of(spec.id, "halt")]
        for reply in map(Reply.from_json, results_of(spec.id, "analyst")):
            requirements = "" if reply.failure or result.stage == "requirements" else reply.text
        plans = results_of(spec.id, "planner")
        if plans and result.stage not in PLANNING_STAGES:
            plan = Plan.model_validate(Reply.from_json(plans[-1]).data)
            plan = plan.with_advice(_last_advice(spec.id))
    landed = [task.id for task in result.tasks if task.status == "landed"]
    return Restart(
        note=note,
        requirements=requirements,
        plan=plan,
        landed=(*(spec.restart.landed if spec.restart else ()), *landed),
        answers=tuple(filter(None, answers)),
    )


def _last_advice(run_id: str) -> str:
    answers = {part: results[-1] for part in PLAN_REVIEWERS if (results := results_of(run_id, part))}
    return advice_in({part: Review.model_validate(Reply.from_json(text).data) for part, text in answers.items()})
