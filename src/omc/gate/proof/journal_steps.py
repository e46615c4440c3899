"""The journal steps that the proof asks for, besides runs of checks."""

from omc.core.record import Record
from omc.engine.steps import Step, TextResult
from omc.gate.analysis import TestFile


class PlannedMutant(Record):
    """One file with one wrong answer in it."""

    path: str
    line: int
    change: str
    blob: str
    is_old_code: bool = False
    """It only takes a function's change back, so it says nothing about a refactoring."""
    fallback: "PlannedMutant | None" = None
    """What to try in its place, if it only crashes the tests."""


class ProofPlan(Record):
    """What a change offers for a proof."""

    starts: tuple[str, ...] = ()
    """Commits of the start code with the result's tests. The first keeps the result's dependencies, if they changed."""
    defined: dict[str, tuple[str, ...]] = {}
    """For each changed test file, those of the known tests' names that it holds."""
    edited: tuple[str, ...] = ()
    """The names of the tests whose own text changed."""
    only_tests: bool = False
    """Nothing that the tests run has changed. The mutants are then of the code that the new tests name."""
    mutants: tuple[PlannedMutant, ...] = ()
    changes_code: bool = False
    """Whether more than comments and layout changed in a language that has mutation rules."""
    other_code: tuple[str, ...] = ()
    """Changed source files in a language that has none."""
    data: tuple[str, ...] = ()
    """The other changed files of the product."""
    without_other_files: str | None = None
    """The result with `other_code` and `data` as at the start, if code with rules changed as well."""


class PlanProof(Step[ProofPlan]):
    """Reads a change, and makes the commits and mutants that its proof may need."""

    gives = ProofPlan
    commit: str
    changes: dict[str, str]
    test_files: tuple[TestFile, ...]
    test_names: tuple[str, ...]
    setup_inputs: tuple[str, ...]

    @property
    def subject(self) -> str:
        return self.commit


class CommitMutant(Step[TextResult]):
    """Gives the id of a commit that differs from `onto` by the mutant."""

    gives = TextResult
    onto: str
    mutant: PlannedMutant

    @property
    def subject(self) -> str:
        return f"{self.onto} {self.mutant.blob}"


class CombineTests(Step[TextResult]):
    """Gives a commit of `code` with these test files of the commit `tests`."""

    gives = TextResult
    code: str
    tests: str
    files: tuple[TestFile, ...]

    @property
    def subject(self) -> str:
        return f"{self.code} {self.tests}"
