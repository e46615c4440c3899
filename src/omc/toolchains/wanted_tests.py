"""The tests that a check is to be narrowed to, in the form in which a toolchain gets them."""

import posixpath
import re
from collections.abc import Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from omc.toolchains.model import Case, TestSelection

REPEATED_ID = re.compile(r" #\d+$")


@dataclass(frozen=True)
class WantedTests:
    """Some of a check's tests. A runner may be told the `files`, the `cases` or both: each covers all that is wanted.

    The names of the cases are text from the project. Escape them wherever a runner takes a pattern.
    """

    files: tuple[Path, ...]
    """The files that hold the wanted tests, as absolute paths. Empty if they are not known."""
    cases: tuple[Case, ...]
    """Empty if all tests in `files` are wanted."""
    cwd: Path
    """The folder in which the command runs."""
    checkout: Path
    all_files: Set[str]
    """The checkout's tracked files, from its root."""
    scratch: Path
    """A private folder for files that the runner is to read."""

    @property
    def marker(self) -> Path:
        """The file that says that the check was narrowed. A hook makes it if it finds that out inside the check."""
        return self.scratch / "narrowed"

    @property
    def names(self) -> list[str]:
        """The different names of the cases."""
        return list(dict.fromkeys(case.name for case in self.cases))

    def may_be_in(self, *suffixes: str) -> bool:
        """Whether some of the tests may be in files with one of these endings."""
        paths = [str(file) for file in self.files] or self.all_files
        return any(path.endswith(suffixes) for path in paths)


def wanted_tests(
    selection: TestSelection, checkout: Path, cwd: str, all_files: Set[str], scratch: Path
) -> WantedTests | None:
    """Finds the files of the selected cases. None if neither files nor names would cover the whole selection."""
    files = _files_of(selection, cwd, all_files)
    if selection.files:
        if files is None:
            return None
        files |= set(selection.files)
    cases = () if selection.files else selection.cases
    if not (files or cases):
        return None
    paths = tuple(checkout / file for file in sorted(files or ()))
    return WantedTests(paths, cases, checkout / cwd, checkout, all_files, scratch)


def after_program(command: Sequence[str], program: str) -> int | None:
    """The position of a program's first argument, whatever launches it. `program` is a regular expression."""
    for position, word in enumerate(command):
        if re.fullmatch(program, posixpath.basename(word)):
            return position + 1
    return None


def any_of(names: Sequence[str]) -> str:
    """A regular expression that matches any of the names as plain text, in JavaScript, Go, PCRE and Python alike."""
    return "|".join(re.sub(r"[\\^$.*+?()\[\]{}|/]", r"\\\g<0>", name) for name in names)


def _files_of(selection: TestSelection, cwd: str, all_files: Set[str]) -> set[str] | None:
    """The files that hold the selected cases, or None if that is not known of each."""
    files: set[str] = set()
    for reported in {case.file for case in selection.cases}:
        found = _files_meant_by(reported, cwd, all_files) or selection.defined_in
        if not found:
            return None
        files.update(found)
    # Such a test is numbered after its namesakes in other files, so it keeps its id only if those run too.
    if any(REPEATED_ID.search(case.id) and not case.file for case in selection.cases):
        return None
    return files


def _files_meant_by(reported: str, cwd: str, all_files: Set[str]) -> list[str]:
    """The files that a runner may mean, which gives a path from its own folder or only the end of one."""
    if not reported:
        return []
    exact = posixpath.normpath(posixpath.join(cwd, reported))
    ending = f"/{reported}"
    return [path for path in all_files if path == exact or f"/{path}".endswith(ending)]
