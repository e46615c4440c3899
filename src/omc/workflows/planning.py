"""The stages that only read: requirements, and a plan that planner, architect and critic agree on."""

import itertools
from collections.abc import Sequence

from omc.core.text import code_span, one_line
from omc.engine.state import Course
from omc.engine.steps import Ask, Flow, SaveDocument, do
from omc.gate.review import Review
from omc.plans.plan import Plan, Task
from omc.plans.plan_file import as_markdown
from omc.toolchains import is_known_runner
from omc.toolchains.model import Check
from omc.turns.asking import ask, ask_for
from omc.workflows import briefs

ROUNDS_TO_AGREE = 5


def write_requirements(course: Course, is_result: bool) -> Flow[None]:
    step = Ask(name="analyst", part="analyst", brief=briefs.requirements(course), commit=course.snapshot.commit)
    while (reply := (yield from ask(course, step))).failure:
        yield from course.halt("failed", f"The analyst was stopped ({reply.failure}). {reply.detail}")
    course.requirements = reply.text
    if is_result:
        course.plan_file = (yield from do(SaveDocument(name="save", text=reply.text + "\n", folder="plans"))).text


def agree_on_plan(course: Course, checks: Sequence[Check], is_result: bool) -> Flow[None]:
    commit, objections = course.snapshot.commit, ""
    for turn in itertools.count(1):
        brief = briefs.planning(course, checks, objections)
        proposed, _ = yield from ask_for(course, Plan, "planner", brief, commit, iteration=turn)
        plan = with_safe_checks(course, proposed)
        course.adopt(plan)
        reviews = {}
        for judge in ("architect", "critic"):
            reviews[judge], _ = yield from ask_for(
                course, Review, judge, briefs.plan_review(course, plan, objections), commit
            )
            approves = reviews[judge].approves
            course.say("passed" if approves else "failed", f"The {judge} {'approves' if approves else 'objects'}.")
        objectors = " and the ".join(judge for judge, review in reviews.items() if not review.approves)
        findings = "\n".join(
            f"- {judge}: {finding}" for judge, review in reviews.items() for finding in review.findings
        )
        remarks = [
            course.requirements and f"## Requirements\n\n{course.requirements}",
            findings and f"## {'Open objections' if objectors else 'Advice from the reviews'}\n\n{findings}",
        ]
        text = as_markdown(course.spec.goal, plan, "\n\n".join(filter(None, remarks)))
        course.plan_file = (
            yield from do(SaveDocument(name="save", text=text, folder="plans" if is_result and not objectors else None))
        ).text
        if not objectors:
            return
        objections = findings or f"The {objectors} asked for a revision, and gave no reasons."
        course.trouble = f"the {objectors} did not accept the plan: {one_line(objections, 400)}"
        if turn % ROUNDS_TO_AGREE == 0:
            answer = yield from course.halt("failed", f"No agreement after {turn} rounds: {course.trouble}")
            objections += answer and f"\n\nThe user decides: {answer}"


def with_safe_checks(course: Course, plan: Plan) -> Plan:
    return plan.model_copy(update={"tasks": [_with_safe_check(course, task) for task in plan.tasks]})


def _with_safe_check(course: Course, task: Task) -> Task:
    """A model's command runs unasked only if it is a known runner. Any other is left as advice to the author."""
    check = (task.check or "").strip()
    if not check or is_known_runner(check):
        return task.model_copy(update={"check": check or None})
    course.note(f"The plan's check {code_span(check)} is not run: it is not a known test runner.")
    description = f"{task.description}\n\nA suggested check, which omc does not run: {code_span(check, 2000)}"
    return task.model_copy(update={"check": None, "description": description})
