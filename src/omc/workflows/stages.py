"""Workflows that are a list of stages for one author: ralph, autopilot, and those under `autopilot.workflows`."""

from collections.abc import Callable, Sequence
from functools import partial

from omc.engine.state import RunState
from omc.engine.steps import Flow, Outcome
from omc.gate.judge import Gate
from omc.workflows import briefs, planning
from omc.workflows.building import Builder
from omc.workflows.contract import Workflow

PLANNING_PARTS = {
    "requirements": ("analyst",),
    "plan": ("analyst", "planner", "architect", "critic"),
    "ralplan": ("planner", "architect", "critic"),
}
BUILDING_PARTS = dict.fromkeys(("execution", "qa", "ralph", "review"), ("author", "code-reviewer"))
PARTS_OF_STAGE = PLANNING_PARTS | BUILDING_PARTS


def from_stages(*stages: str) -> Workflow:
    parts = dict.fromkeys(part for stage in stages for part in PARTS_OF_STAGE[stage])
    return Workflow(_run_stages, tuple(parts), stages)


def makes_a_plan(stages: Sequence[str]) -> bool:
    return "plan" in stages or "ralplan" in stages


def _run_stages(state: RunState, gate: Gate) -> Flow[Outcome]:
    spec = state.spec
    if spec.plan:
        state.adopt(spec.plan)
    elif spec.restart and spec.restart.plan:
        state.adopt(planning.with_safe_checks(state, spec.restart.plan))
    writes_code = "author" in spec.roles
    done_before_restart = {
        "requirements": bool(state.requirements),
        "plan": bool(state.plan),
        "ralplan": bool(state.plan),
    }
    builder = Builder(state, gate)
    if writes_code:
        yield from gate.measure_baseline()
    if spec.plan_is_unclear and not state.plan:
        yield from planning.tasks_from_document(state, gate.checklist.checks)
    stages: dict[str, Callable[[], Flow[object]]] = {
        "requirements": lambda: planning.write_requirements(state, is_result=spec.stages == ("requirements",)),
        "plan": lambda: planning.plan_in_proportion(state, gate.checklist.checks, is_result=not writes_code),
        "ralplan": lambda: planning.agree_on_plan(
            state, partial(briefs.planning, state, gate.checklist.checks), is_result=not writes_code
        ),
        "execution": builder.carry_out_plan,
        "qa": builder.pass_checks,
        "ralph": builder.pass_gate,
        "review": builder.pass_gate,
    }
    for stage in spec.stages:
        if writes_code and spec.restart and done_before_restart.get(stage):
            state.decisions.add("workflow", f"{stage} is skipped, since it was finished before the restart")
            continue
        state.enter(stage)
        yield from stages[stage]()
    if not writes_code:
        return Outcome(status="done", reason=f"Written to {state.plan_file}")
    return (yield from builder.finish())
