"""A team's pipeline: plan with acceptance criteria, execute, verify, and turn what is still wrong into new tasks."""

import itertools
from collections import Counter, defaultdict

from omc.engine.state import RunState
from omc.engine.steps import Flow, Outcome
from omc.gate.feedback import feedback_on
from omc.gate.judge import Gate
from omc.gate.verdict import STALLED_AFTER, Verdict
from omc.plans.plan import Plan, Task
from omc.turns.asking import ask_for
from omc.workflows import briefs, consulting
from omc.workflows.planning import with_safe_checks
from omc.workflows.team.scheduler import TeamScheduler


def work_as_team(state: RunState, gate: Gate) -> Flow[Outcome]:
    state.enter("baseline")
    yield from gate.checklist.begin()
    if not (plan := state.spec.plan):
        state.enter("plan")
        proposed = state.spec.restart.plan if state.spec.restart else None
        if not proposed:
            brief = briefs.team_planning(state, gate.checklist.checks)
            proposed, _ = yield from ask_for(state, Plan, "planner", brief, state.snapshot.commit)
        plan = with_safe_checks(state, proposed.without_duplicates())
    state.adopt(plan)
    if not plan.changes_code:
        return (yield from consulting.consult(state))
    if not state.spec.plan and plan.folders:
        yield from gate.checklist.analyze(state.snapshot.commit, packages_only=True)
    state.requirements = "\n".join(f"- {criterion}" for criterion in plan.acceptance)
    scheduler = TeamScheduler(state, gate)
    seen: Counter[tuple[str, str]] = Counter()
    for iteration in itertools.count(1):
        state.enter("execute" if iteration == 1 else "fix")
        yield from scheduler.carry_out(plan, iteration)
        state.enter("verify")
        while (verdict := (yield from gate.judge(state.snapshot))).objects:
            state.trouble, situation = verdict.reason, (state.snapshot.tree, repr(verdict.signature))
            seen[situation] += 1
            if seen[situation] != STALLED_AFTER:
                break
            answer = yield from state.halt("failed", f"No progress in {STALLED_AFTER} rounds: {verdict.reason}")
            state.steering += filter(None, [answer])
            seen.clear()
        if not verdict.objects:
            break
        plan = _repairs(verdict, iteration + 1)
    return gate.outcome(verdict)


def _repairs(verdict: Verdict, iteration: int) -> Plan:
    """A reviewer's findings can be mended file by file. Failing checks may share a cause, so they are one task."""
    by_file = defaultdict(list)
    for finding in verdict.review.findings if verdict.review and not verdict.review.approved else ():
        by_file[finding.path].append(finding)
    if verdict.unjustified or len(by_file) < 2 or None in by_file:
        return Plan(tasks=[Task(id=f"fix-{iteration}", description=feedback_on(verdict, ""))])
    return Plan(
        tasks=[
            Task(id=f"fix-{iteration}-{number}", description=briefs.findings_to_mend(findings), files=[str(path)])
            for number, (path, findings) in enumerate(by_file.items(), 1)
        ]
    )
