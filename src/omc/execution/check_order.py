"""Decides which earlier checks of a batch a check may need, and which checks can run beside the others."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from omc.gate.journal_steps import RunCheck
from omc.toolchains.model import Check
from omc.toolchains.test_files import known_files

COVERAGE_DATA = re.compile(r"cov|\.nyc_output")
COVERAGE_TOOL = re.compile(r"cov|\b(nyc|c8)\b")
VERY_QUICK = re.compile(r"^(uv run( -\S+)* )?((ruff|gofmt|biome|oxlint) |cargo( \+\S+)? fmt\b)[^;&|]*$")
WRITES_NOTHING = re.compile(r"\b(mypy|(based)?pyright|ty check|tsd)\b|--noEmit")


def needs(check: Check, earlier: Check, left_by_earlier: Sequence[str] | None) -> bool:
    """Whether `earlier` has to run first in the same checkout. None means that what it leaves is not known."""
    if earlier.kind == "build" or left_by_earlier is None:
        return True
    if earlier.origin != "detected" and earlier.kind == "test":
        return True  # any command of the user's is taken for a test, also one that fills a database
    return _has_left_something_for(check, left_by_earlier)


def makes_files_for(check: Check, earlier: Check, left_by_earlier: Sequence[str]) -> bool:
    """Whether `earlier` acts as a build, as `tsc` may. What a detected test leaves is taken for its own litter."""
    may_build = earlier.kind in ("lint", "type") or (earlier.kind == "test" and earlier.origin != "detected")
    return may_build and _has_left_something_for(check, left_by_earlier)


def _has_left_something_for(check: Check, left: Sequence[str]) -> bool:
    reads_coverage = COVERAGE_TOOL.search(check.command)
    return any(reads_coverage or not COVERAGE_DATA.search(path) for path in left)


def can_run_aside(step: RunCheck, left: Sequence[str] | None) -> bool:
    """Whether it is a linter or a type check that is worth a second checkout, and that no later check seems to need."""
    check = step.check
    if check.kind not in ("lint", "type") or check.rewrites or VERY_QUICK.search(check.command):
        return False
    if COVERAGE_TOOL.search(check.command):
        return False
    if not any(later.kind in ("test", "build") for later in step.later):
        return True
    if left is None:
        return check.kind == "lint" or bool(WRITES_NOTHING.search(check.command))
    return not left


def without_caches(paths: Iterable[str]) -> tuple[str, ...]:
    """Coverage data stays, since a later check may report on it."""
    caches = {name for name in known_files().disposable if not COVERAGE_DATA.search(name)}
    return tuple(path for path in paths if posixpath.basename(path.removesuffix("/")) not in caches)
