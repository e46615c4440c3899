"""What the readers of plan files find, before it becomes a `Plan`."""

from dataclasses import dataclass, field
from typing import Literal

from omc.core.text import one_line

State = Literal["open", "done", "dropped", "optional"]


class UnclearPlan(Exception):
    """The document does not say for certain what its tasks are. The message says why, as a clause."""


def quoted(title: str) -> str:
    """A title of the document, for a message."""
    return f'"{one_line(title, 40)}"'


@dataclass
class Entry:
    """A task as the document gives it."""

    id: str
    text: str
    """Its title on the first line, then all that the document says under it."""
    state: State = "open"
    needs: list[str] = field(default_factory=list)
    keeps_order: bool = True
    """Whether it also waits for the tasks before it. False if `needs` is stated to be all that it waits for."""
    parallel_group: str | None = None
    """Neighbours in one group do not wait for each other."""
    files: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        return self.text.partition("\n")[0]


@dataclass
class Reading:
    entries: list[Entry]
    context: str
    """The rest of the document."""
    goal: str = ""
    """The goal, if the document states one apart from its context."""
    checks: list[str] = field(default_factory=list)
    """Commands that the whole result has to pass."""
    warnings: list[str] = field(default_factory=list)
    changes_code: bool = True
    acceptance: list[str] = field(default_factory=list)
    is_omc_format: bool = False
    """A fault in the dependencies of such a plan is the user's to mend, and not the planner's."""
