"""Questions: several read-only agents answer side by side, and their answers are merged into one report."""

from collections import deque

from omc.agents.workers.contract import Reply
from omc.core.text import one_line, some
from omc.engine.flow_group import FlowGroup
from omc.engine.result import TaskReport
from omc.engine.state import RunState
from omc.engine.steps import AskAgent, Flow, Outcome, SaveDocument, do
from omc.plans.plan import Plan, Task
from omc.turns.asking import ask, structured
from omc.workflows import briefs


def split_and_consult(state: RunState) -> Flow[Outcome]:
    """Without a usable plan, everyone gets the whole question."""
    if state.spec.plan:
        state.adopt(state.spec.plan)
    elif len(state.spec.members) > 1:
        state.enter("plan")
        brief = briefs.question_planning(state)
        step = AskAgent(name="planner", part="planner", brief=brief, commit=state.snapshot.commit, answer="plan")
        plan, _ = structured(Plan, (yield from ask(state, step, halts_for=())))
        if plan:
            state.adopt(plan.without_duplicates())
    return (yield from consult(state))


def consult(state: RunState) -> Flow[Outcome]:
    state.enter("consult")
    spec = state.spec
    whole = [Task(id=_label(state, member), description=spec.goal) for member in spec.members]
    parts = state.plan.in_order() if state.plan else whole
    while not (
        answers := {task: reply for task, reply in (yield from _ask_all(state, parts)).items() if not reply.failure}
    ):
        failures = some((f"{task.id}: {task.reason}" for task in state.tasks.values()), 4)
        yield from state.halt("failed", f"Nobody answered. {failures}")
    sections = [f"## {name}\n\n{reply.text}" for name, reply in answers.items()]
    if len(answers) > 1:
        state.enter("merge")
        member = next(
            member for member in spec.members if spec.roles[member].worker == next(iter(answers.values())).worker
        )
        step = AskAgent(name=member, part=member, brief=briefs.synthesis(state, sections), commit=state.snapshot.commit)
        merged = yield from ask(state, step, halts_for=())
        sections = sections if merged.failure else [f"## Synthesis\n\n{merged.text}", *sections]
    state.answer = "\n\n".join(sections) if len(parts) > 1 else next(iter(answers.values())).text
    if spec.workflow != "task":
        text = f"# {one_line(spec.goal)}\n\n{state.answer}\n"
        state.answer_file = (
            yield from do(SaveDocument(name="save", text=text, folder=f"artifacts/{spec.workflow}"))
        ).text
    missing = [task.id for task in state.tasks.values() if task.status != "done"]
    return Outcome(status="done", reason=f"No answer came for {some(missing)}." if missing else "Answered.")


def _ask_all(state: RunState, parts: list[Task]) -> Flow[dict[str, Reply]]:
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
        replies[task.id] = reply
        told = {"status": "failed", "reason": reply.detail or reply.failure} if reply.failure else {"status": "done"}
        state.tasks[task.id] = state.tasks[task.id].model_copy(update=told)
    return {task.id: replies[task.id] for task in parts}


def _label(state: RunState, member: str) -> str:
    roles = state.spec.roles
    alike = [other for other in state.spec.members if roles[other].worker == roles[member].worker]
    return f"{roles[member].worker}{f' {alike.index(member) + 1}' if len(alike) > 1 else ''}"
