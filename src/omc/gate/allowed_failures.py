"""Matches failing tests against the patterns of --allow-failing."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from omc.gate.assess import failures
from omc.toolchains.commands import words
from omc.toolchains.model import Check, TestCounts
from omc.toolchains.table import all_toolchains


def allowed_failures(patterns: Sequence[str], check: Check, counts: TestCounts | None) -> list[str]:
    """The ids of the check's failed tests that a pattern names."""
    files = {case.id: case.file for case in counts.cases} if counts else {}
    spellings = [spelling for pattern in patterns for spelling in _spellings(pattern, check)]

    def is_allowed(test: str) -> bool:
        file = files.get(test, "")
        return any(_names(spelling, test) or _names_file(spelling, file) for spelling in spellings)

    return list(filter(is_allowed, failures(counts)))


def _spellings(pattern: str, check: Check) -> Iterator[str]:
    """The pattern, and the forms that its path takes in runners that name a module or start in another folder."""
    yield pattern
    path, separator, test = pattern.removeprefix("./").partition("::")
    roots = ["", check.cwd, *(posixpath.join(check.cwd, word) for word in words(check.command))]
    for root in dict.fromkeys(map(posixpath.normpath, roots)):
        # Such as the folder that `unittest discover -s tests` starts in.
        inner = path.removeprefix(f"{root}/").rstrip("/")
        if inner != path or root == ".":
            yield inner + separator + test
            for toolchain in all_toolchains():
                yield from toolchain.test_id_prefixes(inner, test)


def _names_file(pattern: str, file: str) -> bool:
    return bool(file) and (fnmatchcase(file, pattern) or f"/{pattern}/" in f"/{file}/")


def _names(pattern: str, test: str) -> bool:
    """Whether the pattern names the test: as a glob, or as whole parts of its id, such as the file or the function."""
    return fnmatchcase(test, pattern) or bool(re.search(rf"(^|[:./ ]){re.escape(pattern)}($|[:./\[]| > )", test))
