"""Decides from a first plan whether the architect and the critic are needed. The goal's words play no part."""

from omc.engine.spec import Spec
from omc.plans.plan import Plan

PLAN_REVIEWERS = ("architect", "critic")
COMMITTEE = ("analyst", *PLAN_REVIEWERS)
"""The parts that only a large or risky goal has a use for."""
MAX_SMALL_TASKS = 5
MAX_SMALL_FILES = 20


def reviewers_of_plans(spec: Spec) -> list[str]:
    return [part for part in PLAN_REVIEWERS if part in spec.roles]


def why_consensus(spec: Spec, plan: Plan) -> str:
    """Why this plan has to be agreed on, as the end of a sentence. Empty if it can be carried out as it is."""
    if spec.config.consensus is False or not reviewers_of_plans(spec):
        return ""
    if spec.config.consensus:
        return "you asked for that"
    if plan.size != "small":
        return f"the planner calls the work {plan.size}"
    if len(plan.tasks) > max(MAX_SMALL_TASKS, len(spec.members)):
        return f"it has {len(plan.tasks)} tasks"
    files = {path for task in plan.tasks for path in task.files}
    return f"it changes {len(files)} files" if len(files) > MAX_SMALL_FILES else ""
