"""Refuses an option that the run would ignore."""

from collections.abc import Sequence
from dataclasses import replace

from omc.core.errors import UsageError
from omc.engine.result import RunResult
from omc.engine.spec import Spec
from omc.runs.job import READ_ONLY_TEAM_STAGES, Job
from omc.runs.request import ResumeRequest, RunRequest, flag_for
from omc.workflows import parts_in
from omc.workflows.stages import makes_a_plan

# An empty value is usually a shell variable that was not set.
NEVER_EMPTY = ("workflow", "plan", "role", "category", "model", "evaluator", "start_from")


def refuse(request: RunRequest, job: Job) -> None:
    """Raises UsageError for the first option of the request that is empty, or that the job has no use for."""
    for name in NEVER_EMPTY:
        value = getattr(request, name)
        if isinstance(value, str) and not value.strip():
            raise UsageError(f"{flag_for(name)} is empty.")
    if request.evaluator and request.workflow not in (None, "autoresearch"):
        raise UsageError(f"The workflow {request.workflow} would not use --evaluator: only autoresearch does.")
    subject, stages = f"The workflow {job.workflow}", job.stages
    if "team" in stages and job.plan and not job.plan.changes_code:
        subject, stages = "A team whose plan says `changes_code: false`", READ_ONLY_TEAM_STAGES
    request = replace(request, team=job.lineup)
    for name, reason in _unused(request, stages).items():
        if getattr(request, name):
            raise UsageError(f"{subject} would not use {flag_for(name)}: {reason}.")
        if name == "consensus" and request.consensus is False:
            raise UsageError(f"{subject} would not use --no-consensus: {reason}.")


def refuse_for_resume(request: ResumeRequest, spec: Spec) -> None:
    """Like `refuse`. The checks are left out, since a resume compares them with the run's own."""
    options = RunRequest(apply=request.apply, **request.overrides)
    refuse(options, Job(goal=spec.goal, workflow=spec.workflow, stages=spec.stages, plan=spec.plan))


def refuse_for_an_ended_run(request: ResumeRequest, run: RunResult) -> None:
    """Without a reply, a run that has succeeded does not go on, so any option would do nothing."""
    given = {**request.overrides, "checks": request.checks, "apply": request.apply}
    flags = [flag_for(name) for name, value in given.items() if value]
    if not flags:
        return
    advice = []
    if "--apply" in flags:
        advice.append(
            f"`omc apply {run.id}` brings its work into your files." if run.branch else "It has no work to apply."
        )
    if flags != ["--apply"]:
        advice.append(f'`omc reply {run.id} "what to do next"` follows it up.')
    raise UsageError(f"The run {run.id} is {run.status}, so {', '.join(flags)} would do nothing. {' '.join(advice)}")


def _unused(request: RunRequest, stages: Sequence[str]) -> dict[str, str]:
    """Returns each field of a request that these stages have no use for, with the reason."""
    has_author = "author" in parts_in(stages)
    writes_code = has_author or "team" in stages
    has_gate = writes_code or "verify" in stages
    has_plan = request.plan or request.workflow == "execute" or makes_a_plan(stages)
    has_members = {"team", "consult", "attempts"}.intersection(stages) or ("execution" in stages and has_plan)
    unused: dict[str, str] = {}
    if "autoresearch" not in stages:
        unused |= dict.fromkeys(("evaluator", "minimize"), "only autoresearch has a number to improve")
    if not {"execution", "team", "split"}.intersection(stages):
        unused["plan"] = "it has no stage that carries out a plan's tasks and runs their checks"
    if not {"plan", "team"}.intersection(stages):
        unused["consensus"] = "only autopilot and a team that changes code choose how a plan is made"
    elif request.plan:
        unused["consensus"] = "a plan that you give is carried out as it is"
    if not has_members:
        unused["team"] = "it has no tasks to share among a team"
    if not (has_author or has_members):
        unused |= dict.fromkeys(("role", "category", "model"), "that is for the author, and it has none")
    elif not has_author and _names_every_role(request.team or ""):
        unused["role"] = "the team's line-up names each role already"
    if not writes_code:
        unused |= dict.fromkeys(("apply", "fresh"), "it writes no code")
        if not request.host:  # a host asks for `in_place` whatever the workflow is
            unused["in_place"] = "it writes no code"
        if request.permissions != "read-only":
            unused["permissions"] = "its agents only read"
    if not has_gate:
        unused |= dict.fromkeys(("protect", "allow_failing", "require_proof", "pages"), "it judges no code")
    if not (has_gate or makes_a_plan(stages)):  # ralplan tells its planner the checks, and its critic is a reviewer
        unused |= dict.fromkeys(("checks", "more_checks", "reviewer"), "it judges no code")
    if not (writes_code or makes_a_plan(stages)):
        unused["max_iterations"] = "it has only one round"
    return unused


def _names_every_role(lineup: str) -> bool:
    return all(group.count(":") == 2 for group in lineup.split(","))
