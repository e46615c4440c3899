"""Matches paths against patterns in the syntax of .gitignore."""

import re
from collections.abc import Callable, Iterable
from unicodedata import normalize

from pathspec import GitIgnoreSpec

from omc.core.errors import UsageError


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Returns a function that tells whether a path matches any of the patterns, however accents are stored."""
    try:
        spec = GitIgnoreSpec.from_lines(normalize("NFC", pattern.removeprefix("./")) for pattern in patterns)
    except re.error as error:
        raise UsageError(f"A pattern has a {error.msg}. For a bracket in a file's name, write \\[.") from None
    except ValueError as error:
        raise UsageError(f"{error}. Write it as in .gitignore.") from None
    return lambda path: spec.match_file(normalize("NFC", path))
