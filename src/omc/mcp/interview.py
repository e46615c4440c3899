"""Tools for the requirements interview: scoring its ambiguity, and saving its spec."""

from typing import Annotated

from pydantic import Field

from omc.core.errors import UsageError
from omc.mcp.caller import Caller
from omc.mcp.registry import tool

Clarity = Annotated[float, Field(ge=0, le=1)]


@tool(read_only=True)
def interview_score(
    caller: Caller, goal: Clarity, constraints: Clarity, criteria: Clarity, context: Clarity | None = None
) -> dict[str, object]:
    """Compute an interview's ambiguity from how clear each side is, 0 to 1. In existing code, context is required."""
    from omc.plans.interview import CLEAR_ENOUGH, ambiguity

    clarity = {"goal": goal, "constraints": constraints, "criteria": criteria}
    if context is not None:
        clarity["context"] = context
    elif any(not path.name.startswith(".") and path.suffix != ".md" for path in caller.workspace.iterdir()):
        raise UsageError("This project has code already. Score `context` too: how clear is it where the change goes?")
    score, weakest = ambiguity(clarity)
    return {"ambiguity": score, "ready": score <= CLEAR_ENOUGH, "ask_next_about": weakest}


@tool()
def save_spec(caller: Caller, title: str, body: str, checks: tuple[str, ...]) -> str:
    """Save an interview's spec, in markdown. checks are test-runner commands that a run of the spec has to pass."""
    from omc.plans import interview
    from omc.toolchains import is_known_runner

    if unknown := [check for check in checks if not is_known_runner(check)]:
        raise UsageError(f"`{unknown[0]}` is not one plain call of a known test runner, so a run would not take it up.")
    path = interview.save_spec(caller.workspace, title, body, checks).relative_to(caller.workspace)
    return f"Saved. The user can start it with `autopilot: {path}`, `ralph: {path}` or `omc run --file {path}`."
