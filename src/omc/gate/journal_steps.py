"""The journal steps that only the gate asks for. The gate's own steps are another thing, and are in `pipeline/`."""

import zlib

from omc.core.record import Record
from omc.engine.steps import Step, TextResult
from omc.gate.analysis import ChangeAnalysis
from omc.toolchains.model import Check, CheckResult, Package, TestSelection


class AnalyzeChange(Step[ChangeAnalysis]):
    """Finds a commit's packages, changed files and changed tests."""

    gives = ChangeAnalysis
    commit: str
    checks: tuple[Check, ...] = ()
    known_tests: tuple[str, ...] = ()
    since: str | None = None
    """The commit to compare with, if not the run's base."""
    packages_only: bool = False
    planned: tuple[str, ...] = ()
    """Folders that the plan means to change."""

    @property
    def subject(self) -> str:
        return f"{self.since or ''}..{self.commit}"


class RunCheck(Step[CheckResult]):
    """Runs one check on a clean checkout of a commit."""

    gives = CheckResult
    commit: str
    packages: tuple[Package, ...]
    check: Check
    batch: str
    """Checks of one batch run one after another with no reset between, so one may build what the next needs."""
    earlier: tuple[Check, ...] = ()
    """The checks before it in its batch."""
    later: tuple[Check, ...] = ()
    """Checks of its batch that will be asked for next, in steps like this one. They may be started with it."""
    is_after_halt: bool = False
    """The user may have changed something outside the files, so no stored result is used."""
    left_out: tuple[str, ...] = ()
    only: TestSelection | None = None
    """The tests that are wanted. More may run, up to the whole check if its runner cannot be told."""
    time_limit: float | None = None
    """Seconds, if fewer than the `checkTimeout` setting."""
    silence_limit: float | None = None
    """It is stopped when it has printed no line for this many seconds."""
    borrows_setup_of: str = ""
    """A commit whose setup will do, where a command would run again only to build other source."""

    @property
    def is_for_proof(self) -> bool:
        return self.name.startswith("proof")

    def later_steps(self) -> list["RunCheck"]:
        checks = (*self.earlier, self.check, *self.later)
        places = range(len(self.earlier) + 1, len(checks))
        updates = ({"earlier": checks[:at], "check": checks[at], "later": checks[at + 1 :]} for at in places)
        return [self.model_copy(update=update) for update in updates]

    @property
    def subject(self) -> str:
        # Too few bits to tell anything of a secret in the command.
        command = zlib.crc32(self.check.label.encode(errors="replace")) & 0xFFFF
        return f"{self.commit} {command:04x}"


class ShowDiff(Step[TextResult]):
    """Gives the diff between two commits as a reviewer may see it: masked, and shortened if it is long."""

    gives = TextResult
    old: str
    new: str
    paths: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        return f"{self.old}..{self.new}"


class Matches(Record):
    lines: dict[str, str] = {}
    """By path, the first matching line of each file, masked and shortened."""


class SearchAddedLines(Step[Matches]):
    """Searches every line that the change between two commits adds for a regular expression."""

    gives = Matches
    old: str
    new: str
    pattern: str

    @property
    def subject(self) -> str:
        return f"{self.old}..{self.new} {self.pattern}"


class ChangedTests(Record):
    files: tuple[str, ...] = ()
    may_be_all: bool = False
    """A helper changed, or a test now changes something that others share."""
    rewritten: tuple[str, ...] = ()
    """Those of the step's `test_names` whose original lines were replaced or removed."""


class FindChangedTests(Step[ChangedTests]):
    """Finds the test files of `original` whose tests may behave otherwise in `commit`, where `paths` differ."""

    gives = ChangedTests
    original: str
    commit: str
    paths: tuple[str, ...]
    test_names: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        return f"{self.original}..{self.commit}"


class NearTests(Record):
    files: tuple[str, ...] = ()
    """The nearest first."""
    total: int = 0
    """How many test files the commit has."""


class FindNearTests(Step[NearTests]):
    """Finds the test files that are most likely to notice a change to these files."""

    gives = NearTests
    since: str
    commit: str
    changed: tuple[str, ...]

    @property
    def subject(self) -> str:
        return self.commit


class LineCount(Record):
    lines: int


class CountChangedLines(Step[LineCount]):
    """Counts the lines that are added or removed between two commits, outside the files that are `left_out`."""

    gives = LineCount
    old: str
    new: str
    left_out: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        return f"{self.old}..{self.new}"
