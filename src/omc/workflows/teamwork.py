"""The team workflow: plan with acceptance criteria, execute, verify, and turn what is still wrong into new tasks."""

import itertools
from collections import defaultdict
from functools import partial

from omc.engine.state import RunState
from omc.engine.steps import Flow, Outcome
from omc.gate.feedback import feedback_on
from omc.gate.judge import Gate
from omc.gate.outcome import outcome_of
from omc.gate.verdict import Verdict
from omc.plans.plan import Plan, Task
from omc.turns.disputes import let_user_decide
from omc.workflows import briefs, consulting
from omc.workflows.planning import agree_on_plan, ask_planner, needs_consensus, with_safe_checks
from omc.workflows.stalls import StallDetector
from omc.workflows.team.scheduler import TeamScheduler


def work_as_team(state: RunState, gate: Gate) -> Flow[Outcome]:
    yield from gate.measure_baseline()
    plan = state.spec.plan or (yield from _make_plan(state, gate))
    state.adopt(plan)
    if not plan.changes_code:
        return (yield from consulting.consult(state))
    if not state.spec.plan and plan.folders:
        yield from gate.checklist.analyze(state.snapshot.commit, packages_only=True)
    state.requirements = "\n".join(f"- {criterion}" for criterion in plan.acceptance)
    scheduler, stalls = TeamScheduler(state, gate), StallDetector(state)
    for iteration in itertools.count(1):
        state.enter("execute" if iteration == 1 else "fix")
        yield from scheduler.carry_out(plan, iteration)
        state.enter("verify")
        verdict = yield from _judge(state, gate, stalls)
        if not verdict.objects:
            break
        plan = _repair_plan(verdict, iteration + 1)
    return outcome_of(verdict)


def _make_plan(state: RunState, gate: Gate) -> Flow[Plan]:
    state.enter("plan")
    if state.spec.restart and state.spec.restart.plan:
        return with_safe_checks(state, state.spec.restart.plan.without_duplicates())
    write_brief = partial(briefs.team_planning, state, gate.checklist)
    plan = yield from ask_planner(state, write_brief(""))
    if plan.changes_code and needs_consensus(state, plan):
        state.enter("ralplan")
        plan = yield from agree_on_plan(state, write_brief, draft=plan)
    return plan


def _judge(state: RunState, gate: Gate, stalls: StallDetector) -> Flow[Verdict]:
    """Judges all that has landed. If the run has stalled it halts, and judges again when it is resumed."""
    while True:
        verdict = yield from gate.judge(state.snapshot)
        if not verdict.objects:
            return verdict
        state.last_problem = verdict.reason
        if verdict.has_open_dispute:
            yield from let_user_decide(state)
            return verdict
        if not stalls.record(verdict.signature):
            return verdict
        yield from stalls.halt()


def _repair_plan(verdict: Verdict, iteration: int) -> Plan:
    """Makes a task for each file that the reviewer objects to. Other objections may share a cause, so they get one."""
    by_file = defaultdict(list)
    if verdict.review and not verdict.review.approved:
        for finding in verdict.review.standing_findings:
            by_file[finding.path].append(finding)
    if verdict.unjustified or len(by_file) < 2 or None in by_file:
        return Plan(tasks=[Task(id=f"fix-{iteration}", description=feedback_on(verdict))])
    tasks = [
        Task(id=f"fix-{iteration}-{number}", description=briefs.findings_to_fix(findings), files=[str(path)])
        for number, (path, findings) in enumerate(by_file.items(), 1)
    ]
    return Plan(tasks=tasks)
