"""Refuses an option that the chosen workflow would not use."""

from collections.abc import Mapping, Sequence
from typing import Any

from omc.core.errors import UsageError
from omc.engine.spec import Spec
from omc.workflows import parts_in

# An empty value is usually a shell variable that was not set.
NEVER_EMPTY = ("workflow", "plan", "role", "category", "model", "evaluator", "start_from")
FLAG_NAMES = {"checks": "check", "more_checks": "check", "start_from": "from"}


def refuse(options: Mapping[str, Any], workflow: str, stages: Sequence[str]) -> None:
    for name in NEVER_EMPTY:
        if isinstance(options.get(name), str) and not options[name].strip():
            raise UsageError(f"{_flag(name)} is empty.")
    if options.get("evaluator") and options.get("workflow") not in (None, "autoresearch"):
        raise UsageError(f"The workflow {options['workflow']} would not use --evaluator: only autoresearch does.")
    for name, reason in _unused(options, stages).items():
        if options.get(name):
            raise UsageError(f"The workflow {workflow} would not use {_flag(name)}: {reason}.")


def refuse_for_resume(options: Mapping[str, Any], spec: Spec) -> None:
    """Its checks are left out, since a resume compares them with the run's own."""
    refuse({name: value for name, value in options.items() if name != "checks"}, spec.workflow, spec.stages)


def _unused(options: Mapping[str, Any], stages: Sequence[str]) -> dict[str, str]:
    """Each option that these stages have no use for, with the reason."""
    has_author = "author" in parts_in(stages)
    writes_code = has_author or "team" in stages
    has_gate = writes_code or "verify" in stages
    has_plan = options.get("plan") or options.get("workflow") == "execute" or "ralplan" in stages
    has_members = "team" in stages or "consult" in stages or ("execution" in stages and has_plan)
    unused: dict[str, str] = {}
    if "autoresearch" not in stages:
        unused |= dict.fromkeys(("evaluator", "minimize"), "only autoresearch has a number to improve")
    if not {"execution", "team", "split"}.intersection(stages):
        unused["plan"] = "it has no stage that carries out a plan's tasks and runs their checks"
    if not has_members:
        unused["team"] = "it has no tasks to share among a team"
    if not (has_author or has_members):
        unused |= dict.fromkeys(("role", "category", "model"), "that is for the author, and it has none")
    elif not has_author and _names_every_role(options.get("team") or ""):
        unused["role"] = "the team's line-up names each role already"
    if not writes_code:
        unused |= dict.fromkeys(("apply", "fresh"), "it writes no code")
        if not options.get("host"):  # which always asks for it
            unused["in_place"] = "it writes no code"
        if options.get("permissions") != "read-only":
            unused["permissions"] = "its agents only read"
    if not has_gate:
        unused |= dict.fromkeys(("protect", "allow_failing"), "it judges no code")
    if not (has_gate or "ralplan" in stages):  # whose planner is told the checks, and whose critic reviews
        unused |= dict.fromkeys(("checks", "more_checks", "reviewer"), "it judges no code")
    if not (writes_code or "ralplan" in stages):
        unused["max_iterations"] = "it has only one round"
    return unused


def _names_every_role(lineup: str) -> bool:
    return all(group.count(":") == 2 for group in lineup.split(","))


def _flag(name: str) -> str:
    return "`team`" if name == "team" else f"--{FLAG_NAMES.get(name, name).replace('_', '-')}"
