"""Runs a workflow from another package in such a way that only the gate can call its work verified."""

from functools import partial

from omc.core.errors import UsageError
from omc.engine.result import EXIT_CODES
from omc.engine.state import RunState
from omc.engine.steps import Flow, Outcome
from omc.gate.judge import Gate
from omc.workflows.building import Builder
from omc.workflows.contract import Workflow


def supervised(name: str, plugin: object) -> Workflow:
    """The workflow that omc runs for a plug-in. Its only stage has the plug-in's name."""
    if not isinstance(plugin, Workflow):
        raise UsageError(f"The workflow {name} cannot be used: its entry point is not an omc.workflows.Workflow.")
    if "author" not in plugin.parts:
        return Workflow(partial(_run_read_only, name, plugin), plugin.parts, (name,))
    parts = tuple(dict.fromkeys([*plugin.parts, "code-reviewer"]))
    return Workflow(partial(_run_and_judge, name, plugin), parts, (name,))


def _run_and_judge(name: str, plugin: Workflow, state: RunState, gate: Gate) -> Flow[Outcome]:
    """Unless the plug-in gives up, the whole gate follows, and the author is sent back until it passes."""
    yield from gate.measure_baseline()
    state.enter(name)
    outcome = yield from plugin.run(state, gate)
    yield from gate.take_snapshot()
    if outcome and EXIT_CODES[outcome.status]:
        return outcome
    state.enter("review")
    return (yield from Builder(state, gate, rounds_done=max(state.iteration, 1)).finish())


def _run_read_only(name: str, plugin: Workflow, state: RunState, gate: Gate) -> Flow[Outcome]:
    state.enter(name)
    outcome = yield from plugin.run(state, gate)
    if outcome and EXIT_CODES[outcome.status]:
        return outcome
    return Outcome(status="done", reason=outcome.reason if outcome else "Finished.")
