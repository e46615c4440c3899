"""Questions: several read-only agents answer side by side, and their answers are merged into one report."""

from collections import deque

from omc.agents.workers.contract import Reply
from omc.core.text import one_line, some
from omc.engine.flow_group import FlowGroup
from omc.engine.result import TaskReport
from omc.engine.state import RunState
from omc.engine.steps import AskAgent, Flow, Outcome, save_document
from omc.plans.plan import Plan, Task
from omc.turns.asking import ask, parse_answer
from omc.workflows import briefs


def split_and_consult(state: RunState) -> Flow[Outcome]:
    """Has the planner split the question among the members. Without a usable plan, each gets all of it."""
    if state.spec.plan:
        state.adopt(state.spec.plan)
    elif len(state.spec.members) > 1:
        state.enter("plan")
        brief = briefs.question_planning(state)
        step = AskAgent(name="planner", part="planner", brief=brief, commit=state.snapshot.commit, answer="plan")
        reply = yield from ask(state, step, halts_for=())
        plan, _ = parse_answer(Plan, reply)
        if plan:
            state.adopt(plan.without_duplicates())
    return (yield from consult(state))


def consult(state: RunState) -> Flow[Outcome]:
    """Asks the members for the plan's tasks or, without a plan, each of them for the whole goal."""
    state.enter("consult")
    spec = state.spec
    if state.plan:
        parts = state.plan.in_order()
    else:
        parts = [Task(id=_label(state, member), description=spec.goal) for member in spec.members]
    answers = yield from _ask_all(state, parts)
    while not answers:
        failures = some((f"{task.id}: {task.reason}" for task in state.tasks.values()), 4)
        yield from state.halt("failed", f"Nobody answered. {failures}")
        answers = yield from _ask_all(state, parts)
    first_answer = next(iter(answers.values()))
    sections = [f"## {name}\n\n{reply.text}" for name, reply in answers.items()]
    if len(answers) > 1:
        state.enter("merge")
        member = next(member for member in spec.members if spec.roles[member].worker == first_answer.worker)
        step = AskAgent(name=member, part=member, brief=briefs.synthesis(state, sections), commit=state.snapshot.commit)
        merged = yield from ask(state, step, halts_for=())
        if not merged.failure:
            sections.insert(0, f"## Synthesis\n\n{merged.text}")
    state.answer = "\n\n".join(sections) if len(parts) > 1 else first_answer.text
    if spec.workflow != "task":
        text = f"# {one_line(spec.goal)}\n\n{state.answer}\n"
        state.answer_file = yield from save_document(text, f"artifacts/{spec.workflow}")
    missing = [task.id for task in state.tasks.values() if task.status != "done"]
    return Outcome(status="done", reason=f"No answer came for {some(missing)}." if missing else "Answered.")


def _ask_all(state: RunState, parts: list[Task]) -> Flow[dict[str, Reply]]:
    """Gives each part to the next free member. Returns the replies that hold an answer, by task id."""
    free, left = deque(state.spec.members), deque(parts)
    flows: FlowGroup[tuple[Task, str]] = FlowGroup()
    replies: dict[str, Reply] = {}
    while left or flows:
        while left and free:
            task, member = left.popleft(), free.popleft()
            state.tasks[task.id] = TaskReport(id=task.id, status="running", worker=state.spec.roles[member].worker)
            brief = briefs.question(state, task if state.plan else None)
            step = AskAgent(name=member, part=member, task=task.id, brief=brief, commit=state.snapshot.commit)
            flows.start((task, member), ask(state, step, halts_for=()))
        (task, member), reply = yield from flows.next_to_end()
        free.append(member)
        if not (reply.failure or reply.text.strip()):
            reply = reply.model_copy(update={"failure": "crash", "detail": "its answer was empty"})
        if reply.failure:
            update = {"status": "failed", "reason": reply.detail or reply.failure}
        else:
            update = {"status": "done"}
            replies[task.id] = reply
        state.tasks[task.id] = state.tasks[task.id].model_copy(update=update)
    return {task.id: replies[task.id] for task in parts if task.id in replies}


def _label(state: RunState, member: str) -> str:
    """The name of the member's worker, with a number if several members use it."""
    roles = state.spec.roles
    worker = roles[member].worker
    alike = [other for other in state.spec.members if roles[other].worker == worker]
    return f"{worker} {alike.index(member) + 1}" if len(alike) > 1 else str(worker)
