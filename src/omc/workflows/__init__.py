"""A workflow is a named list of stages."""

from collections.abc import Callable, Sequence

from omc.config.schema import Config
from omc.core.errors import UsageError, unknown_name
from omc.engine.state import RunState
from omc.engine.steps import Flow, Outcome
from omc.gate.judge import Gate
from omc.workflows import planning
from omc.workflows.building import Builder
from omc.workflows.consulting import consult, split_and_consult
from omc.workflows.researching import research
from omc.workflows.teamwork import work_as_team
from omc.workflows.verifying import verify

BUILT_IN = {
    "ralph": ("ralph",),
    "ultrawork": ("ralph",),
    "ralplan": ("ralplan",),
    "autopilot": ("requirements", "ralplan", "execution", "qa", "review"),
    "execute": ("execution", "review"),
    "team": ("team",),
    "autoresearch": ("autoresearch",),
}
PLANNING_PARTS = {"requirements": ("analyst",), "ralplan": ("planner", "architect", "critic")}


def stages_of(workflow: str, config: Config) -> tuple[str, ...]:
    if workflow in BUILT_IN and workflow in config.autopilot.workflows:
        raise UsageError(
            f"autopilot.workflows.{workflow} has the name of a built-in workflow. Give yours another name."
        )
    known = {name: tuple(listed.stages) for name, listed in config.autopilot.workflows.items()} | BUILT_IN
    if workflow not in known:
        raise unknown_name("workflow", workflow, known)
    return known[workflow]


def parts_in(stages: Sequence[str]) -> list[str]:
    """The parts that agents play in these stages."""
    parts = PLANNING_PARTS | {
        "verify": ("code-reviewer",),
        "team": ("planner", "code-reviewer"),
        "split": ("planner",),
        "consult": (),
    }
    return list(dict.fromkeys(part for stage in stages for part in parts.get(stage, ("author", "code-reviewer"))))


def run_workflow(state: RunState) -> Flow[Outcome]:
    gate, restart = Gate(state), state.spec.restart
    if restart:
        state.notes.append(restart.note)
        state.steering += restart.answers
        state.requirements = restart.requirements
    if state.spec.subject:
        return (yield from verify(state, gate, state.spec.subject))
    if state.spec.research:
        return (yield from research(state, gate, state.spec.research))
    if "team" in state.spec.stages:
        return (yield from work_as_team(state, gate))
    if "consult" in state.spec.stages:
        return (yield from (split_and_consult if "split" in state.spec.stages else consult)(state))
    if state.spec.plan:
        state.adopt(state.spec.plan)
    elif restart and restart.plan:
        state.adopt(planning.with_safe_checks(state, restart.plan))
    finished = {"requirements": bool(state.requirements), "ralplan": bool(state.plan)} if restart else {}
    builder = Builder(state, gate)
    builds = "author" in state.spec.roles
    if builds:
        state.enter("baseline")
        yield from gate.checklist.begin()
    stages: dict[str, Callable[[], Flow[object]]] = {
        "requirements": lambda: planning.write_requirements(state, is_result=state.spec.stages == ("requirements",)),
        "ralplan": lambda: planning.agree_on_plan(state, gate.checklist.checks, is_result=not builds),
        "execution": builder.carry_out_plan,
        "qa": builder.pass_checks,
        "ralph": builder.pass_gate,
        "review": builder.pass_gate,
    }
    for stage in state.spec.stages:
        if not (builds and finished.get(stage)):
            state.enter(stage)
            yield from stages[stage]()
    if not builds:
        return Outcome(status="done", reason=f"Written to {state.plan_file}")
    return (yield from builder.finish())
