from collections.abc import Callable, Iterable

from pathspec import GitIgnoreSpec


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Tells whether a path matches any of the patterns, which are written as in .gitignore."""
    return GitIgnoreSpec.from_lines(pattern.removeprefix("./") for pattern in patterns).match_file
