"""The table of workflows. Another package adds a `Workflow` through the entry point group `omc.workflows`.

A run stores the names of its workflow's stages, and `workflow_of` finds the workflow again from those.
"""

from collections.abc import Sequence

from omc.config.schema import Config
from omc.core.errors import UsageError, unknown_name
from omc.core.registry import Registry
from omc.engine.state import RunState
from omc.engine.steps import Flow, Outcome
from omc.gate.judge import Gate
from omc.workflows.built_in import WITH_OWN_STAGES
from omc.workflows.contract import Workflow
from omc.workflows.following_up import follow_up
from omc.workflows.plugins import supervised
from omc.workflows.stages import PARTS_OF_STAGE, PLANNING_PARTS, from_stages

__all__ = ["BUILT_IN", "PLANNING_PARTS", "WORKFLOWS", "Workflow", "parts_in", "run_workflow", "stages_of"]

BUILT_IN = {
    "ralph": "omc.workflows.built_in:RALPH",
    "ultrawork": "omc.workflows.built_in:RALPH",
    "ralplan": "omc.workflows.built_in:RALPLAN",
    "autopilot": "omc.workflows.built_in:AUTOPILOT",
    "execute": "omc.workflows.built_in:EXECUTE",
    "team": "omc.workflows.built_in:TEAM",
    "autoresearch": "omc.workflows.built_in:AUTORESEARCH",
}
WORKFLOWS: Registry[Workflow] = Registry("workflow", BUILT_IN)


def stages_of(workflow: str, config: Config) -> tuple[str, ...]:
    """The stages of the workflow with this name. One in the user's config comes before one from another package."""
    configured = config.autopilot.workflows
    if workflow in BUILT_IN and workflow in configured:
        raise UsageError(
            f"autopilot.workflows.{workflow} has the name of a built-in workflow. Give yours another name."
        )
    if workflow in configured:
        return tuple(configured[workflow].stages)
    if workflow in BUILT_IN:
        return WORKFLOWS.load(workflow).stages
    if workflow not in WORKFLOWS:
        raise unknown_name("workflow", workflow, {*WORKFLOWS.names(), *configured})
    if workflow in PARTS_OF_STAGE or any(workflow in stages for stages in WITH_OWN_STAGES):
        raise UsageError(f"The workflow {workflow} has the name of a built-in stage. Its package has to rename it.")
    return workflow_of([workflow]).stages


def workflow_of(stages: Sequence[str]) -> Workflow:
    if built_in := WITH_OWN_STAGES.get(tuple(stages)):
        return built_in
    if all(stage in PARTS_OF_STAGE for stage in stages):
        return from_stages(*stages)
    return supervised(stages[0], WORKFLOWS.load(stages[0]))


def parts_in(stages: Sequence[str]) -> list[str]:
    """The parts that agents play in these stages."""
    return list(workflow_of(stages).parts)


def run_workflow(state: RunState) -> Flow[Outcome]:
    """The generator of a run's journal steps."""
    reply = state.spec.follow_up
    if reply:
        state.restore(reply)
    if restart := state.spec.restart:
        state.notes.append(restart.note)
        state.steering += [answer for answer in restart.answers if answer not in state.steering]
        state.requirements = restart.requirements or state.requirements
    if reply and not reply.repeats_workflow:
        return (yield from follow_up(state, Gate(state), reply))
    outcome = yield from workflow_of(state.spec.stages).run(state, Gate(state))
    assert outcome, "only a plug-in may return nothing, and `supervised` then gives the outcome"
    return outcome
