"""The result of analysing a commit."""

from typing import Literal

from omc.core.record import Record
from omc.toolchains.model import Check, Package
from omc.toolchains.recipes.model import Recipe
from omc.toolchains.services.model import Service


class TestFile(Record):
    """A changed file that is a test, test data or a runner's settings."""

    path: str
    part: Literal["test", "data", "runner"]
    added: bool = False
    gone: bool = False
    """Deleted, and not just moved."""


class BrokenFile(Record):
    """A changed source file with a syntax error."""

    path: str
    line: int
    message: str


class ChangeAnalysis(Record):
    """What a commit holds, and how it differs from the run's base."""

    is_empty: bool = False
    """Whether the commit holds nothing but dotfiles and Markdown."""
    has_test_files: bool = False
    """Whether the base has files that are named like tests, in the run's folder."""
    changes: dict[str, str] = {}
    """Each changed path, with git's letter for the change, such as A, M or D."""
    packages: tuple[Package, ...] = ()
    packages_at_start: tuple[Package, ...] = ()
    recipes: tuple[Recipe, ...] = ()
    """What the base says about its setup and checks. Empty if there is only the toolchains' guess."""
    dev_servers: tuple[Service, ...] = ()
    """Those that were detected around the run's folder and the changed files."""
    dev_servers_at_start: tuple[Service, ...] = ()
    unaffected: tuple[Check, ...] = ()
    """The tests of those members of a workspace that cannot see the change."""
    test_files: tuple[TestFile, ...] = ()
    dropped_by: dict[str, str] = {}
    """A runner's file, and a test file that it no longer names."""
    suspicious: dict[str, str] = {}
    """Files of the product whose change may weaken tests, each with the reason."""
    added_keys: dict[str, str] = {}
    """Files that gain a real-looking key, each with the kind of that key."""
    broken_files: tuple[BrokenFile, ...] = ()
    hints: dict[str, str] = {}
    """Files of the product whose new code may only serve the tests, each with the reason."""
    with_original_tests: str | None = None
    """A commit of the same code with all test files put back. None if none changed."""
    with_original_runners: str | None = None
    """The same, with only the runners' settings put back."""
