"""Matches the file names in a test runner's output with the test files that a change touches."""

import posixpath

from omc.gate.analysis import ChangeAnalysis
from omc.gate.assess import Assessment, failed_cases
from omc.toolchains.model import Check


def changed_test_file(analysis: ChangeAnalysis, check: Check, reported: str) -> str | None:
    """The changed test file that a runner means by `reported`: a path from its own folder, a path's end or a module."""
    if not reported:
        return None
    paths = [file.path for file in analysis.test_files]
    exact = posixpath.normpath(posixpath.join(check.cwd, reported))
    if exact in paths:
        return exact
    endings = (f"/{reported}", f"/{reported.replace('.', '/')}.py")
    similar = [path for path in paths if f"/{path}".endswith(endings)]
    return similar[0] if len(similar) == 1 else None


def changed_files_that_failed(analysis: ChangeAnalysis, failed: Assessment) -> list[str]:
    """The changed test files in which a check failed. If its output names no file, all the added ones."""
    reported = [case.file for case in failed_cases(failed.result.counts) if case.file]
    if not reported:
        return [file.path for file in analysis.test_files if file.added]
    paths = (changed_test_file(analysis, failed.check, name) for name in reported)
    return [path for path in paths if path]
