"""Jobs as a project's files give them, and the recipes that omc makes of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from omc.core.record import Record
from omc.toolchains.model import Check, CheckKind, Package, Setup

# These stand in a script for the values that only the CI service has.
SECRET = "__OMC_SECRET__"
UNKNOWN = "__OMC_UNKNOWN__"
ROOT = "__OMC_ROOT__"
"""Stands for the checkout's path."""
TEMPORARY = "${OMC_TMPDIR:-/tmp/omc-job}"
"""A job's own temporary folder. It is never the user's, since `pytest --basetemp` and the like empty it."""
_WIDENING_OPTIONS = ("-race", "-tags", "--all-features", "--features", "--workspace", "--doctest-modules")

RecipeSort = Literal["ci", "tasks", "setup", "guess", "learned"]


@dataclass(frozen=True)
class Step:
    """A shell script in a job."""

    script: str
    source: str
    name: str = ""
    cwd: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    """Plain text, which no shell expands."""
    is_shell: bool = True
    pipefail: bool = False
    may_fail: bool = False
    service: str = ""
    """A service that its job starts, such as a database."""
    left_out: str = ""
    """Why it cannot be run, if the reader of its file knows that already."""


@dataclass(frozen=True)
class Job:
    """Steps that run one after another in one checkout."""

    name: str
    steps: tuple[Step, ...]
    is_further_cell: bool = False
    """Whether it is another cell of a matrix than the nearest, so that only a check of a new sort is taken."""


class Coverage(Record):
    """One thing that a check does, such as running a folder's Python tests."""

    kind: CheckKind
    folder: str
    program: str
    language: str = ""
    """The name of the toolchain's class. Empty if unknown."""
    is_known: bool = False
    """Whether the program is one that omc knows, and not one that is only named like a check."""
    operands: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    """Only those that decide what is run."""
    settings: tuple[str, ...] = ()
    """A test runner's options and variables, except those that are known to change no test."""

    @property
    def is_only_a_part(self) -> bool:
        """Whether it may run fewer tests than its program does by itself."""
        narrowing = [option for option in self.options if not option.startswith(_WIDENING_OPTIONS)]
        return bool(self.operands or narrowing or not self.is_known)

    def repeats(self, other: "Coverage", whatever_options: bool = False) -> bool:
        same_options = whatever_options or (self.options, self.settings) == (other.options, other.settings)
        return same_options and (self.folder, self.program, self.operands) == (
            other.folder,
            other.program,
            other.operands,
        )

    def stands_for(self, other: "Coverage") -> bool:
        """Whether both are of one kind, for one folder and language."""
        same_language = self.language == other.language or not (self.language and other.language)
        return same_language and (self.kind, self.folder) == (other.kind, other.folder)


class Install(Record):
    """A setup command, and the language if it installs all that the package in its folder needs."""

    setup: Setup
    in_place_of: str = ""


class WrittenCheck(Record):
    """A check, with what has to run before it."""

    check: Check
    covers: tuple[Coverage, ...] = ()
    installs: tuple[Install, ...] = ()
    builds: tuple[Check, ...] = ()
    lacks: str = ""
    """A command before it in its job that is left out, and that it may need."""


class LeftOut(Record):
    """A command that the project runs and omc does not."""

    command: str
    source: str
    reason: str
    covers: tuple[Coverage, ...] = ()
    """What it would have checked. The next source is asked for that."""


class Recipe(Record):
    """What one source says: a CI service, a task runner, the setup files for agents, or the toolchains' guess."""

    sort: RecipeSort
    checks: tuple[WrittenCheck, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    installs: tuple[Install, ...] = ()
    """Setup that belongs to no check."""
    packages: tuple[Package, ...] = ()
    """The packages in the folders where its commands run, without their guessed checks."""
