"""What a commit holds, and how it differs from the start of the run."""

from typing import Literal

from omc.core.record import Record
from omc.toolchains.model import Package


class TestFile(Record):
    path: str
    part: Literal["test", "data", "runner"]
    added: bool = False
    gone: bool = False
    """Deleted, and not just moved."""


class ChangeAnalysis(Record):
    """What a commit holds, and how it differs from the run's base."""

    is_empty: bool = False
    changes: dict[str, str] = {}
    packages: tuple[Package, ...] = ()
    packages_at_start: tuple[Package, ...] = ()
    test_files: tuple[TestFile, ...] = ()
    dropped_by: dict[str, str] = {}
    """A runner's file, and a test file that it no longer names."""
    suspicious: dict[str, str] = {}
    """Files of the product, and what each does to tests."""
    added_keys: dict[str, str] = {}
    """Files that gain a real-looking key, each with the kind of that key."""
    with_original_tests: str | None = None
    with_original_runners: str | None = None
