"""A workflow in which the analyst looks for pitfalls before the author starts. omc then adds the whole gate."""

from omc.engine.state import RunState
from omc.engine.steps import AskAgent, Flow
from omc.gate.judge import Gate
from omc.turns.asking import ask
from omc.workflows import Workflow
from omc.workflows.building import Builder


def look_then_build(state: RunState, gate: Gate) -> Flow[None]:
    brief = f"List the pitfalls of this goal: {state.spec.goal}"
    reply = yield from ask(state, AskAgent(name="analyst", part="analyst", brief=brief, commit=state.snapshot.commit))
    state.requirements = f"Avoid these pitfalls:\n{reply.text}"
    yield from Builder(state, gate).ask_author()


WORKFLOW = Workflow(look_then_build, parts=("analyst", "author"))
