"""Tells whether a runner's settings file bears on a linter, a type checker or a build."""

import posixpath

from omc.core.globs import matcher
from omc.toolchains.commands import words
from omc.toolchains.table import all_toolchains


def may_configure(path: str, command: str) -> bool:
    """False if the file is known to be only for the tests, or for another linter than the command names."""
    every = [toolchain.files for toolchain in all_toolchains()]
    if any(matcher(files.only_for_tests.split())(path) for files in every):
        return False
    by_linter = {linter: patterns for files in every for linter, patterns in files.only_for_linter.items()}
    readers = {linter for linter, patterns in by_linter.items() if matcher(patterns.split())(path)}
    named = {posixpath.basename(word) for word in words(command)} & by_linter.keys()
    return not (readers and named) or bool(readers & named)
