"""Works out from a request what the run is to do: its goal, workflow, stages, plan and team."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from omc import workflows
from omc.config.load import Loaded
from omc.config.schema import Config
from omc.core import debug
from omc.core.errors import UsageError
from omc.core.files import USER_FILE_LIMIT, read_user_file
from omc.core.redact import redact
from omc.core.text import one_line, plain
from omc.engine.spec import Research
from omc.git.snapshot import exact_pattern
from omc.plans.interview import acceptance_checks
from omc.plans.plan import Plan, plan_check
from omc.plans.plan_file import PlanFile, read_plan
from omc.project.place import Place
from omc.runs.request import RunRequest
from omc.toolchains import is_known_runner
from omc.toolchains.check_inputs import evaluator_files
from omc.toolchains.commands import within_limit
from omc.toolchains.model import Check
from omc.workflows.stages import makes_a_plan
from omc.workflows.team.members import LINEUP

SPEC_FILE = re.compile(r"(?<![\w/])\.omc/specs/[\w.-]+\.md")
STARTS_AS_A_QUESTION = re.compile(
    r"\s*(please )?(review|audit|explain|analy[sz]e|research|investigate|compare|summari[sz]e|assess|what|why|how)\b",
    re.I,
)
HAS_A_SECOND_PART = re.compile(r"\b(and|then|to|so)\b|[.,;:?\n] *\w")
READ_ONLY_TEAM_STAGES = ("split", "consult")
DEFAULT_LINEUP = "3"
DEFAULT_VERIFY_GOAL = "Verify the present change.\n\nNo goal was given, so judge it on its own terms."
MAX_EXPERIMENTS = 1000
MAX_ATTEMPTS = 16


@dataclass(frozen=True, kw_only=True)
class Job:
    """What a run is to do. `Spec` describes the fields that it shares."""

    goal: str
    workflow: str
    stages: tuple[str, ...]
    lineup: str = ""
    """The team, from the request or else the settings. Empty for a run without one."""
    plan: Plan | None = None
    plan_is_unclear: bool = False
    acceptance: tuple[Check, ...] = ()
    research: Research | None = None


def work_job(request: RunRequest, place: Place, loaded: Loaded) -> tuple[Job, Loaded]:
    """Returns the job for a task, and the settings with any change or warning that the job brings."""
    workflow = _choose_workflow(request)
    stages = workflows.stages_of(workflow, loaded.config)
    task, plan_file = _task_and_plan(request, workflow, stages)
    task = _with_named_spec_file(task, place)
    plan = plan_file.plan if plan_file else None
    if plan_file and not (task and plan):
        task = f"{task}\n\n{plan_file.goal}".strip()
    acceptance, warnings = _acceptance_checks(task, request)
    if plan_file:
        acceptance += tuple(plan_check(within_limit(command)) for command in plan_file.checks)
        warnings += plan_file.warnings
    loaded = replace(loaded, warnings=[*loaded.warnings, *warnings])
    lineup = _choose_lineup(request, workflow, stages, loaded.config)
    if request.attempts is not None and (attempts := _lineup_of_attempts(request, workflow, stages)):
        lineup, stages = attempts, ("attempts",)
    if request.in_place and (lineup or workflow == "autoresearch"):
        raise UsageError(f"{workflow} needs worktrees of its own, so it cannot work in place.")
    if workflow == "team" and _is_plainly_a_question(task) and not (plan_file or request.checks):
        debug.log("prepare", "the task reads as a question, so the team only answers it")
        stages = READ_ONLY_TEAM_STAGES
    research = None
    if workflow == "autoresearch":
        research, loaded = _research(request, place, loaded)
    job = Job(
        goal=_checked_goal(task),
        workflow=workflow,
        stages=stages,
        lineup=lineup,
        plan=plan,
        plan_is_unclear=bool(plan_file and not plan),
        acceptance=acceptance,
        research=research,
    )
    return job, loaded


def verify_job(request: RunRequest) -> Job:
    added_checks, _ = _acceptance_checks("", request)
    goal = _checked_goal(request.task or DEFAULT_VERIFY_GOAL)
    return Job(goal=goal, workflow="verify", stages=("verify",), acceptance=added_checks)


def question_job(request: RunRequest) -> Job:
    return Job(
        goal=_checked_goal(request.task),
        workflow=request.workflow or "ask",
        stages=("consult",),
        lineup=request.team or "1",
    )


def _checked_goal(task: str) -> str:
    """Returns the task without control characters. Raises if it is empty or too long."""
    if len(task) > USER_FILE_LIMIT:
        raise UsageError(f"The task is over the limit of {USER_FILE_LIMIT:,} characters.")
    goal = plain(task).strip()
    if not goal:
        raise UsageError('The task is empty. Say what to do, as in: omc run "add a /health endpoint with a test"')
    return goal


def _choose_workflow(request: RunRequest) -> str:
    if request.workflow:
        workflow = request.workflow
    elif request.team:
        workflow = "team"
    elif request.plan:
        workflow = "execute"
    else:
        workflow = "ralph"
    return "autoresearch" if request.evaluator and workflow == "ralph" else workflow


def _task_and_plan(request: RunRequest, workflow: str, stages: Sequence[str]) -> tuple[str, PlanFile | None]:
    """Reads the plan file, if there is one. The execute workflow also takes its path in place of a task."""
    task, plan_file = request.task, request.plan
    if workflow == "execute" and not plan_file:
        if not os.path.isfile(Path(request.cwd, task)):
            raise UsageError("The execute workflow needs a plan file. Give it with --plan; ralplan writes one.")
        plan_file, task = task, ""
    if not plan_file:
        return task, None
    if makes_a_plan(stages):
        raise UsageError(f"The workflow {workflow} makes its own plan, so it takes no --plan.")
    return task, read_plan(Path(request.cwd, plan_file))


def _with_named_spec_file(task: str, place: Place) -> str:
    """Replaces a mention of `.omc/specs/NAME.md` near the start of the task by that file's text."""
    mention = SPEC_FILE.search(task[:1000])
    if not mention:
        return task
    rest = task.replace(mention[0], "").strip(" @")
    return f"{read_user_file(place.workspace / mention[0])}\n{rest}"


def _acceptance_checks(task: str, request: RunRequest) -> tuple[tuple[Check, ...], list[str]]:
    """Returns the checks that the task or a model lists, and warnings. Only known test runners are run from these."""
    checks, warnings = [], []
    for command in map(within_limit, [*acceptance_checks(task), *request.more_checks]):
        if is_known_runner(command):
            checks.append(plan_check(command))
        elif command not in request.checks:
            warnings.append(
                f"The acceptance check `{command}` is not a known test runner. To run it, give it with --check."
            )
    return tuple(checks), warnings


def _choose_lineup(request: RunRequest, workflow: str, stages: Sequence[str], config: Config) -> str:
    if request.host and workflow != "team":
        return ""  # the conversation's model is the author
    if request.team:
        return request.team
    team_executes_the_plan = config.autopilot.execution == "team" and makes_a_plan(stages) and "execution" in stages
    if workflow != "team" and not team_executes_the_plan:
        return ""
    return _as_lineup(config.autopilot.team.agent_types) or DEFAULT_LINEUP


def _lineup_of_attempts(request: RunRequest, workflow: str, stages: Sequence[str]) -> str:
    """Reads `--attempts` as a line-up. Empty for `1`, which is an ordinary run."""
    if tuple(stages) != ("ralph",) or request.plan or request.team:
        raise UsageError(
            f"The workflow {workflow} would not use --attempts: only a run of one author with no plan does."
        )
    given = str(request.attempts).strip()
    lineup = _as_lineup(given.split(","))
    sizes = [int(group.partition(":")[0][:9]) for group in lineup.split(",")] if LINEUP.fullmatch(lineup) else []
    if not 0 < sum(sizes) <= MAX_ATTEMPTS:
        raise UsageError(
            f"--attempts takes a number from 1 to {MAX_ATTEMPTS}, or workers such as claude,codex or 2:claude,2:codex, "
            f"but is {one_line(given, 60)!r}."
        )
    if request.in_place and lineup != "1":
        raise UsageError("Each attempt needs a worktree of its own, so --attempts cannot work in place.")
    return "" if lineup == "1" else lineup


def _as_lineup(names: Sequence[str]) -> str:
    """A name without a number, such as `codex`, stands for one member."""
    return ",".join(name if name[:1].isdigit() else f"1:{name}" for name in map(str.strip, names))


def _is_plainly_a_question(task: str) -> bool:
    """A second part may ask for a change ("review it and fix it"), so the planner judges such a task."""
    return bool(STARTS_AS_A_QUESTION.match(task)) and not HAS_A_SECOND_PART.search(task)


def _research(request: RunRequest, place: Place, loaded: Loaded) -> tuple[Research, Loaded]:
    """Returns the terms of an autoresearch run, and its settings.

    The limits move from the settings to the terms, since they end the search and do not pause the run.
    The files that the evaluator runs become protected.
    """
    config, evaluator = loaded.config, request.evaluator
    if not (evaluator and config.max_time):
        raise UsageError("autoresearch needs --evaluator, a command that prints a number, and --max-time.")
    if redact(evaluator) != evaluator:
        raise UsageError("The evaluator holds a secret. Put it in an environment variable.")
    experiments = config.max_iterations if "max_iterations" in config.model_fields_set else MAX_EXPERIMENTS
    research = Research(
        evaluator=evaluator,
        cwd=place.start,
        minimize=bool(request.minimize),
        seconds=config.max_time,
        experiments=experiments,
    )
    scripts = [exact_pattern(path) for path in evaluator_files(place.workspace, evaluator, place.start)]
    warnings = list(loaded.warnings)
    if not (scripts or request.protect or config.protect):
        warnings.append("The evaluator runs no script that omc could protect. Name its files with --protect.")
    changes = {"max_time": None, "max_iterations": experiments, "protect": [*config.protect, *scripts]}
    return research, replace(loaded, config=config.model_copy(update=changes), warnings=warnings)
