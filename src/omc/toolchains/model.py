"""The records that describe packages, checks and their results. Paths are POSIX, from the repository's root."""

from collections.abc import Set
from dataclasses import dataclass, field
from typing import Literal, Protocol

from omc.core.record import Record

CheckKind = Literal["test", "lint", "type", "build"]
CaseStatus = Literal["passed", "failed", "skipped"]


class Tree(Protocol):
    """The files of one commit."""

    @property
    def files(self) -> Set[str]: ...

    def read(self, path: str) -> str:
        """The file's text, without a BOM; empty if there is no such file."""


class Check(Record):
    """A shell command whose exit status judges the work. `origin` says who chose it."""

    command: str
    cwd: str = ""
    kind: CheckKind = "test"
    origin: Literal["user", "detected", "plan"] = "detected"
    source: str = ""
    """Where the project has written it down: the file, with the job and the step. Empty if it has not."""
    rewrites: bool = False
    """Whether it changes tracked files or compares them with the commit, and so needs a checkout to itself."""

    @property
    def label(self) -> str:
        return f"{self.command} (in {self.cwd})" if self.cwd else self.command


class Setup(Record):
    """A shell command that makes a new checkout usable. It runs again when one of its inputs changes."""

    command: str
    label: str
    cwd: str = ""
    inputs: tuple[str, ...] = ()
    is_prerequisite: bool = False
    """Whether it also runs before the project's own install commands, which replace the other detected ones."""
    source: str = ""
    """As for a check."""


class Package(Record):
    """A folder with a manifest, and how its toolchain sets it up and checks it."""

    toolchain: str
    cwd: str = ""
    setup: tuple[Setup, ...] = ()
    checks: tuple[Check, ...] = ()
    installers: tuple[str, ...] = ()
    """How the commands that add a dependency begin, such as `uv add`. They need the network."""
    caches: tuple[str, ...] = ()
    """Folders outside the checkout, such as `~/.npm`, that an agent's own sandbox must let it write."""
    keeps: tuple[str, ...] = ()
    """Build folders in the checkout that are safe to keep from one round to the next."""
    depth: int = 0
    """Among a workspace's members, it is checked after those with a lower number, whose builds it may need."""


@dataclass
class CheckInputs:
    """What a run's checks use besides the product, directly or through scripts and task files."""

    files: set[str] = field(default_factory=set)
    """Scripts, settings and files of expected output."""
    words: set[str] = field(default_factory=set)
    """The words of every command that the checks lead to, without folders."""
    folders: set[str] = field(default_factory=set)
    """The folders in which those commands run."""


class Case(Record):
    """One test that a runner reported."""

    id: str
    """Unique within one check's output, and the same from run to run."""
    name: str
    """The id without file, class, suite or parameters: it stays the same when the test moves."""
    status: CaseStatus
    file: str = ""
    """As the runner gave it, so it may be only the end of the path. Empty if unknown."""


class TestCounts(Record):
    """The tests that a check's runners reported."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0
    cases: tuple[Case, ...] = ()
    """Those of the counted tests that the output names: all of them, only the failed ones, or none."""
    unloadable: tuple[str, ...] = ()
    """Files or modules that could not be imported or compiled. They are not counted as tests."""
    unfinished: tuple[str, ...] = ()
    """Modules whose tests the build skipped or broke off. No excuse for a failing test covers them."""
    flaky: tuple[str, ...] = ()
    """The ids of the tests that passed only when their runner tried them again."""

    @property
    def ran(self) -> int:
        return self.passed + self.failed

    @property
    def names_all(self) -> bool:
        """Whether `cases` has every counted test."""
        return len(self.cases) == self.ran + self.skipped


FailureKind = Literal["assertion", "crash", "missing"]


class Failure(Record):
    """How a test failed: on a wrong answer, on an error, or since what it uses does not exist or does not build."""

    kind: FailureKind
    error: str = ""
    """For a crash: the error's line, without the numbers that differ from run to run."""


class TestSelection(Record):
    """Some of a check's tests: these cases, and all tests in these files."""

    cases: tuple[Case, ...] = ()
    files: tuple[str, ...] = ()
    """Paths from the repository's root."""
    defined_in: tuple[str, ...] = ()
    """Files that are known to hold all of `cases`, for a runner that names no file and selects only by file."""


class CheckResult(Record):
    """What happened when a check ran."""

    exit_code: int
    seconds: float = 0
    """How long the command itself ran."""
    setup_seconds: float = 0
    """How long setup commands ran for it."""
    has_borrowed_setup: bool = False
    """What a setup command builds was taken from another commit, and may be out of date."""
    narrowed: bool = False
    """The runner was told to run only some of its tests."""
    timed_out: bool = False
    silent_seconds: float = 0
    """If it was stopped before its time limit because it printed nothing: for how long."""
    setup_failed: str = ""
    """The label of the setup command that failed before the check, if one did."""
    setup_output: str = ""
    not_found: str = ""
    """The program, script or target that the check names and that does not exist."""
    counts: TestCounts | None = None
    failures: dict[str, Failure] = {}
    """Only in a run for the proof: by test id, and under "" for the check as a whole."""
    problems: tuple[tuple[str, str], ...] = ()
    """For each problem that a lint, type or build check reported: a key that ignores line numbers, and the line."""
    excerpt: str = ""
    log: str = ""
    created: tuple[str, ...] = ()
    """Files that it left behind and that git does not ignore."""
