"""Decides which earlier checks of a batch a check may need."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from omc.toolchains.model import Check
from omc.toolchains.test_files import known_files

COVERAGE_DATA = re.compile(r"cov|\.nyc_output")
COVERAGE_TOOL = re.compile(r"cov|\b(nyc|c8)\b")


def needs(check: Check, earlier: Check, left_by_earlier: Sequence[str] | None) -> bool:
    """Whether `earlier` has to run first in the same checkout. None means that what it leaves is not known."""
    if earlier.kind == "build" or left_by_earlier is None:
        return True
    if earlier.origin != "detected" and earlier.kind == "test":
        return True  # any command of the user's is taken for a test, also one that fills a database
    reads_coverage = COVERAGE_TOOL.search(check.command)
    return any(reads_coverage or not COVERAGE_DATA.search(path) for path in left_by_earlier)


def without_caches(paths: Iterable[str]) -> tuple[str, ...]:
    """Coverage data stays, since a later check may report on it."""
    caches = {name for name in known_files().disposable if not COVERAGE_DATA.search(name)}
    return tuple(path for path in paths if posixpath.basename(path.removesuffix("/")) not in caches)
