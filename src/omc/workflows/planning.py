"""The stages that only read: requirements, and a plan that planner, architect and critic agree on."""

import itertools
from collections.abc import Sequence

from omc.core.text import code_span, one_line
from omc.engine.state import RunState
from omc.engine.steps import AskAgent, Flow, save_document
from omc.gate.review import Review
from omc.plans.plan import Plan, Task
from omc.plans.plan_file import as_markdown
from omc.toolchains import is_known_runner
from omc.toolchains.model import Check
from omc.turns.asking import ask, ask_for
from omc.workflows import briefs

ROUNDS_TO_AGREE = 5


def write_requirements(state: RunState, is_result: bool) -> Flow[None]:
    """Has the analyst write requirements. With `is_result` they are all that the run makes, and are saved."""
    step = AskAgent(name="analyst", part="analyst", brief=briefs.requirements(state), commit=state.snapshot.commit)
    reply = yield from ask(state, step)
    while reply.failure:
        yield from state.halt("failed", f"The analyst was stopped ({reply.failure}). {reply.detail}")
        reply = yield from ask(state, step)
    state.requirements = reply.text
    if is_result:
        state.plan_file = yield from save_document(reply.text + "\n", "plans")


def agree_on_plan(state: RunState, checks: Sequence[Check], is_result: bool) -> Flow[None]:
    """Has the plan revised until it is approved. With `is_result` it is saved in the project, not with the logs."""
    objections = ""
    for turn in itertools.count(1):
        brief = briefs.planning(state, checks, objections)
        proposed, _ = yield from ask_for(state, Plan, "planner", brief, state.snapshot.commit, iteration=turn)
        plan = with_safe_checks(state, proposed)
        state.adopt(plan)
        objectors, findings = yield from _review_plan(state, plan, objections)
        heading = "Open objections" if objectors else "Advice from the reviews"
        text = as_markdown(state.spec.goal, plan, {"Requirements": state.requirements, heading: findings})
        state.plan_file = yield from save_document(text, "plans" if is_result and not objectors else None)
        if not objectors:
            return
        objections = findings or f"The {objectors} asked for a revision, and gave no reasons."
        state.last_problem = f"the {objectors} did not accept the plan: {one_line(objections, 400)}"
        if turn % ROUNDS_TO_AGREE == 0:
            reason = f"No agreement after {turn} rounds: {state.last_problem}"
            answer = yield from state.halt("failed", reason, is_question=True)
            if answer:
                objections += f"\n\nThe user decides: {answer}"


def tasks_from_document(state: RunState, checks: Sequence[Check]) -> Flow[None]:
    """Has the planner find the tasks in a plan file whose shape omc could not read for certain."""
    state.enter("plan")
    proposed, _ = yield from ask_for(state, Plan, "planner", briefs.planning(state, checks, ""), state.snapshot.commit)
    state.adopt(with_safe_checks(state, proposed))


def _review_plan(state: RunState, plan: Plan, earlier_objections: str) -> Flow[tuple[str, str]]:
    """Asks the architect and the critic. Returns who objects, for use in a sentence, and a list of all findings."""
    objectors, findings = [], []
    for reviewer in ("architect", "critic"):
        brief = briefs.plan_review(state, plan, earlier_objections)
        review, _ = yield from ask_for(state, Review, reviewer, brief, state.snapshot.commit)
        findings += [f"- {reviewer}: {finding}" for finding in review.findings]
        if review.approves:
            state.say("passed", f"The {reviewer} approves.")
        else:
            state.say("failed", f"The {reviewer} objects.")
            objectors.append(reviewer)
    return " and the ".join(objectors), "\n".join(findings)


def with_safe_checks(state: RunState, plan: Plan) -> Plan:
    """A model's check runs unasked only if it is a known test runner. Any other becomes advice to the author."""
    return plan.model_copy(update={"tasks": [_with_safe_check(state, task) for task in plan.tasks]})


def _with_safe_check(state: RunState, task: Task) -> Task:
    safe, description = [], task.description
    for check in filter(None, map(str.strip, task.checks)):
        if is_known_runner(check):
            safe.append(check)
        else:
            state.note(f"The plan's check {code_span(check)} is not run: it is not a known test runner.")
            description += f"\n\nA suggested check, which omc does not run: {code_span(check, 2000)}"
    return task.model_copy(update={"checks": safe, "description": description})
