"""The stages that only read: requirements, and a plan that planner, architect and critic agree on."""

import itertools
from collections.abc import Sequence

from omc.core.text import code_span, one_line
from omc.engine.state import RunState
from omc.engine.steps import AskAgent, Flow, SaveDocument, do
from omc.gate.review import Review
from omc.plans.plan import Plan, Task
from omc.plans.plan_file import as_markdown
from omc.toolchains import is_known_runner
from omc.toolchains.model import Check
from omc.turns.asking import ask, ask_for
from omc.workflows import briefs

ROUNDS_TO_AGREE = 5


def write_requirements(state: RunState, is_result: bool) -> Flow[None]:
    step = AskAgent(name="analyst", part="analyst", brief=briefs.requirements(state), commit=state.snapshot.commit)
    while (reply := (yield from ask(state, step))).failure:
        yield from state.halt("failed", f"The analyst was stopped ({reply.failure}). {reply.detail}")
    state.requirements = reply.text
    if is_result:
        state.plan_file = (yield from do(SaveDocument(name="save", text=reply.text + "\n", folder="plans"))).text


def agree_on_plan(state: RunState, checks: Sequence[Check], is_result: bool) -> Flow[None]:
    commit, objections = state.snapshot.commit, ""
    for turn in itertools.count(1):
        brief = briefs.planning(state, checks, objections)
        proposed, _ = yield from ask_for(state, Plan, "planner", brief, commit, iteration=turn)
        plan = with_safe_checks(state, proposed)
        state.adopt(plan)
        reviews = {}
        for judge in ("architect", "critic"):
            reviews[judge], _ = yield from ask_for(
                state, Review, judge, briefs.plan_review(state, plan, objections), commit
            )
            approves = reviews[judge].approves
            state.say("passed" if approves else "failed", f"The {judge} {'approves' if approves else 'objects'}.")
        objectors = " and the ".join(judge for judge, review in reviews.items() if not review.approves)
        findings = "\n".join(
            f"- {judge}: {finding}" for judge, review in reviews.items() for finding in review.findings
        )
        remarks = [
            state.requirements and f"## Requirements\n\n{state.requirements}",
            findings and f"## {'Open objections' if objectors else 'Advice from the reviews'}\n\n{findings}",
        ]
        text = as_markdown(state.spec.goal, plan, "\n\n".join(filter(None, remarks)))
        state.plan_file = (
            yield from do(SaveDocument(name="save", text=text, folder="plans" if is_result and not objectors else None))
        ).text
        if not objectors:
            return
        objections = findings or f"The {objectors} asked for a revision, and gave no reasons."
        state.trouble = f"the {objectors} did not accept the plan: {one_line(objections, 400)}"
        if turn % ROUNDS_TO_AGREE == 0:
            answer = yield from state.halt("failed", f"No agreement after {turn} rounds: {state.trouble}")
            objections += answer and f"\n\nThe user decides: {answer}"


def with_safe_checks(state: RunState, plan: Plan) -> Plan:
    return plan.model_copy(update={"tasks": [_with_safe_check(state, task) for task in plan.tasks]})


def _with_safe_check(state: RunState, task: Task) -> Task:
    """A model's command runs unasked only if it is a known runner. Any other is left as advice to the author."""
    check = (task.check or "").strip()
    if not check or is_known_runner(check):
        return task.model_copy(update={"check": check or None})
    state.note(f"The plan's check {code_span(check)} is not run: it is not a known test runner.")
    description = f"{task.description}\n\nA suggested check, which omc does not run: {code_span(check, 2000)}"
    return task.model_copy(update={"check": None, "description": description})
