"""A workflow is a named list of stages."""

from collections.abc import Callable, Sequence

from omc.config.schema import Config
from omc.core.errors import UsageError, unknown_name
from omc.engine.state import Course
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


def conduct(course: Course) -> Flow[Outcome]:
    gate, restart = Gate(course), course.spec.restart
    if restart:
        course.notes.append(restart.note)
        course.steering += restart.answers
        course.requirements = restart.requirements
    if course.spec.subject:
        return (yield from verify(course, gate, course.spec.subject))
    if course.spec.research:
        return (yield from research(course, gate, course.spec.research))
    if "team" in course.spec.stages:
        return (yield from work_as_team(course, gate))
    if "consult" in course.spec.stages:
        return (yield from (split_and_consult if "split" in course.spec.stages else consult)(course))
    if course.spec.plan:
        course.adopt(course.spec.plan)
    elif restart and restart.plan:
        course.adopt(planning.with_safe_checks(course, restart.plan))
    finished = {"requirements": bool(course.requirements), "ralplan": bool(course.plan)} if restart else {}
    builder = Builder(course, gate)
    builds = "author" in course.spec.roles
    if builds:
        course.enter("baseline")
        yield from gate.checklist.begin()
    stages: dict[str, Callable[[], Flow[object]]] = {
        "requirements": lambda: planning.write_requirements(course, is_result=course.spec.stages == ("requirements",)),
        "ralplan": lambda: planning.agree_on_plan(course, gate.checklist.checks, is_result=not builds),
        "execution": builder.carry_out_plan,
        "qa": builder.pass_checks,
        "ralph": builder.pass_gate,
        "review": builder.pass_gate,
    }
    for stage in course.spec.stages:
        if not (builds and finished.get(stage)):
            course.enter(stage)
            yield from stages[stage]()
    if not builds:
        return Outcome(status="done", reason=f"Written to {course.plan_file}")
    return (yield from builder.finish())
