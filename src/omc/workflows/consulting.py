"""Questions: several read-only agents answer side by side, and their answers are merged into one report."""

from collections import deque

from omc.agents.workers.contract import Reply
from omc.core.text import one_line, some
from omc.engine.flow_group import Strands
from omc.engine.result import TaskReport
from omc.engine.state import Course
from omc.engine.steps import Ask, Flow, Outcome, SaveDocument, do
from omc.plans.plan import Plan, Task
from omc.turns.asking import ask, structured
from omc.workflows import briefs


def split_and_consult(course: Course) -> Flow[Outcome]:
    """Without a usable plan, everyone gets the whole question."""
    if course.spec.plan:
        course.adopt(course.spec.plan)
    elif len(course.spec.seats) > 1:
        course.enter("plan")
        brief = briefs.question_planning(course)
        step = Ask(name="planner", part="planner", brief=brief, commit=course.snapshot.commit, answer="plan")
        plan, _ = structured(Plan, (yield from ask(course, step, halts_for=())))
        if plan:
            course.adopt(plan.without_duplicates())
    return (yield from consult(course))


def consult(course: Course) -> Flow[Outcome]:
    course.enter("consult")
    spec = course.spec
    whole = [Task(id=_label(course, seat), description=spec.goal) for seat in spec.seats]
    parts = course.plan.in_order() if course.plan else whole
    while not (
        answers := {task: reply for task, reply in (yield from _ask_all(course, parts)).items() if not reply.failure}
    ):
        failures = some((f"{task.id}: {task.reason}" for task in course.tasks.values()), 4)
        yield from course.halt("failed", f"Nobody answered. {failures}")
    sections = [f"## {name}\n\n{reply.text}" for name, reply in answers.items()]
    if len(answers) > 1:
        course.enter("merge")
        seat = next(seat for seat in spec.seats if spec.roles[seat].worker == next(iter(answers.values())).worker)
        step = Ask(name=seat, part=seat, brief=briefs.synthesis(course, sections), commit=course.snapshot.commit)
        merged = yield from ask(course, step, halts_for=())
        sections = sections if merged.failure else [f"## Synthesis\n\n{merged.text}", *sections]
    course.answer = "\n\n".join(sections) if len(parts) > 1 else next(iter(answers.values())).text
    if spec.workflow != "task":
        text = f"# {one_line(spec.goal)}\n\n{course.answer}\n"
        course.answer_file = (
            yield from do(SaveDocument(name="save", text=text, folder=f"artifacts/{spec.workflow}"))
        ).text
    missing = [task.id for task in course.tasks.values() if task.status != "done"]
    return Outcome(status="done", reason=f"No answer came for {some(missing)}." if missing else "Answered.")


def _ask_all(course: Course, parts: list[Task]) -> Flow[dict[str, Reply]]:
    free, left = deque(course.spec.seats), deque(parts)
    strands: Strands[tuple[Task, str]] = Strands()
    replies: dict[str, Reply] = {}
    while left or strands:
        while left and free:
            task, seat = left.popleft(), free.popleft()
            course.tasks[task.id] = TaskReport(id=task.id, status="running", worker=course.spec.roles[seat].worker)
            brief = briefs.question(course, task if course.plan else None)
            step = Ask(name=seat, part=seat, task=task.id, brief=brief, commit=course.snapshot.commit)
            strands.start((task, seat), ask(course, step, halts_for=()))
        (task, seat), reply = yield from strands.next_to_end()
        free.append(seat)
        if not (reply.failure or reply.text.strip()):
            reply = reply.model_copy(update={"failure": "crash", "detail": "its answer was empty"})
        replies[task.id] = reply
        told = {"status": "failed", "reason": reply.detail or reply.failure} if reply.failure else {"status": "done"}
        course.tasks[task.id] = course.tasks[task.id].model_copy(update=told)
    return {task.id: replies[task.id] for task in parts}


def _label(course: Course, seat: str) -> str:
    roles = course.spec.roles
    alike = [other for other in course.spec.seats if roles[other].worker == roles[seat].worker]
    return f"{roles[seat].worker}{f' {alike.index(seat) + 1}' if len(alike) > 1 else ''}"
