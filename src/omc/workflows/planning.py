"""The stages that only read: requirements, a plan, and the agreement of architect and critic to it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from omc.core.text import code_span, one_line
from omc.engine.state import RunState
from omc.engine.steps import AskAgent, Flow, save_document
from omc.gate.review import Review
from omc.plans.plan import Plan, Task
from omc.plans.plan_file import as_markdown
from omc.toolchains import is_known_runner
from omc.toolchains.model import Check
from omc.turns.asking import ask, ask_for
from omc.turns.brief_parts import bullets
from omc.workflows import briefs
from omc.workflows.sizing import reviewers_of_plans, why_consensus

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


def plan_in_proportion(state: RunState, checks: Sequence[Check], is_result: bool) -> Flow[None]:
    """Has the planner draft a plan. Only a large or risky one then gets requirements, an architect and a critic."""
    write_brief = partial(briefs.planning, state, checks)
    if not state.spec.config.consensus:
        draft = yield from ask_planner(state, write_brief(""))
        state.adopt(draft)
        if not needs_consensus(state, draft):
            yield from _save(state, draft, {}, is_result)
            state.requirements = state.requirements or bullets(draft.acceptance)
            return
    if "analyst" in state.spec.roles and not state.requirements:
        state.enter("requirements")
        yield from write_requirements(state, is_result=False)
    state.enter("ralplan")
    yield from agree_on_plan(state, write_brief, is_result)


def ask_planner(state: RunState, brief: str, turn: int = 0) -> Flow[Plan]:
    proposed, _ = yield from ask_for(state, Plan, "planner", brief, state.snapshot.commit, iteration=turn)
    return with_safe_checks(state, proposed.without_duplicates() if state.spec.members else proposed)


def needs_consensus(state: RunState, draft: Plan) -> bool:
    reason = why_consensus(state.spec, draft)
    state.say("info", f"The plan is reviewed first, since {reason}." if reason else "The plan needs no review.")
    return bool(reason)


def agree_on_plan(
    state: RunState, write_brief: Callable[[str], str], is_result: bool = False, draft: Plan | None = None
) -> Flow[Plan]:
    """Has the plan revised until it is approved. `write_brief` gives the planner's brief for a list of objections.

    With `is_result` the plan is saved in the project, not with the logs. A `draft` stands for the planner's first turn.
    """
    objections = ""
    turn = 0
    while True:
        turn += 1
        plan = draft if draft and turn == 1 else (yield from ask_planner(state, write_brief(objections), turn))
        state.adopt(plan)
        objectors, findings = yield from _review_plan(state, plan, objections)
        heading = "Open objections" if objectors else "Advice from the reviews"
        yield from _save(state, plan, {heading: findings}, is_result and not objectors)
        if not objectors:
            state.plan = plan.with_advice(findings)
            return state.plan
        objections = findings or f"The {objectors} asked for a revision, and gave no reasons."
        state.last_problem = f"the {objectors} did not accept the plan: {one_line(objections, 400)}"
        if turn % ROUNDS_TO_AGREE == 0:
            reason = f"No agreement after {turn} rounds: {state.last_problem}"
            answer = yield from state.halt("failed", reason, is_question=True)
            if answer:
                objections += f"\n\nThe user decides: {answer}"


def _save(state: RunState, plan: Plan, remarks: Mapping[str, str], in_project: bool) -> Flow[None]:
    text = as_markdown(state.spec.goal, plan, {"Requirements": state.requirements, **remarks})
    state.plan_file = yield from save_document(text, "plans" if in_project else None)


def tasks_from_document(state: RunState, checks: Sequence[Check]) -> Flow[None]:
    """Has the planner find the tasks in a plan file whose shape omc could not read for certain."""
    state.enter("plan")
    state.adopt((yield from ask_planner(state, briefs.planning(state, checks, ""))))


def _review_plan(state: RunState, plan: Plan, earlier_objections: str) -> Flow[tuple[str, str]]:
    """Asks the architect and the critic. Returns who objects, for use in a sentence, and a list of all findings."""
    reviews: dict[str, Review] = {}
    for reviewer in reviewers_of_plans(state.spec):
        brief = briefs.plan_review(state, plan, earlier_objections)
        reviews[reviewer], _ = yield from ask_for(state, Review, reviewer, brief, state.snapshot.commit)
        if reviews[reviewer].approves:
            state.say("passed", f"The {reviewer} approves.")
        else:
            state.say("failed", f"The {reviewer} objects.")
    objectors = [reviewer for reviewer, review in reviews.items() if not review.approves]
    return " and the ".join(objectors), advice_in(reviews)


def advice_in(reviews: Mapping[str, Review]) -> str:
    return bullets(f"{reviewer}: {finding}" for reviewer, review in reviews.items() for finding in review.findings)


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
