"""The journal step that merges a team's work."""

from omc.core.record import Record
from omc.engine.spec import Snapshot
from omc.engine.steps import Step


class Candidate(Record):
    """A task's commit that is to be merged."""

    commit: str
    subject: str
    conflicted: tuple[str, ...] = ()
    """Files that held conflict markers when its author got them."""


class Attempt(Record):
    """One candidate, merged. If it has conflicts, the snapshot holds their markers."""

    snapshot: Snapshot
    conflicts: tuple[str, ...] = ()


class Merged(Record):
    attempts: tuple[Attempt, ...]


class Merge(Step[Merged]):
    """Merges the candidates onto `head`, one after another."""

    gives = Merged
    head: str
    candidates: tuple[Candidate, ...]

    @property
    def subject(self) -> str:
        return " ".join([self.head, *(candidate.commit for candidate in self.candidates)])
