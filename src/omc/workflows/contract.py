"""What a workflow is, whether it is built in or comes from another package."""

from collections.abc import Callable
from dataclasses import dataclass

from omc.engine.state import RunState
from omc.engine.steps import Flow, Outcome
from omc.gate.judge import Gate


@dataclass(frozen=True)
class Workflow:
    run: Callable[[RunState, Gate], Flow[Outcome | None]]
    """A generator that yields journal steps and is sent their results.

    It is run again from its start whenever a run is resumed, so it must read no file, clock or process itself.
    """
    parts: tuple[str, ...] = ("author", "code-reviewer")
    """The agents that it asks: `author`, who alone may write code, or the name of a role, which then only reads."""
    stages: tuple[str, ...] = ()
    """Only for a built-in workflow: the names that a run stores, and by which the workflow is found again."""
