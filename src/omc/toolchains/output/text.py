"""Line patterns that stay fast on megabytes of output."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

MAX_LINES = 300_000
MAX_WIDTH = 2_000
_WORKSPACE_PREFIX = re.compile(r"\n[\w@./-]+[ :]test(?::[\w-]+)?: ")  # from `pnpm -r` and turbo


class RunText(NamedTuple):
    """The output of one run of a test runner: its closing lines, and the text before and after them."""

    body: str
    closing: re.Match[str]
    after: str


def clipped_lines(output: str) -> tuple[list[str], bool]:
    """The lines that are not blank, and whether there were so many that the middle ones were dropped."""
    found = list(filter(None, map(str.rstrip, output.replace("\r", "\n").split("\n"))))
    too_many = len(found) > MAX_LINES
    if too_many:
        del found[MAX_LINES // 2 : -MAX_LINES // 2]
    return [line[:MAX_WIDTH] for line in found], too_many


def searchable(output: str) -> tuple[str, bool]:
    """The output as `line_pattern` needs it, and whether its middle was dropped.

    It starts and ends with a newline, and has no blank lines, trailing spaces or workspace prefixes.
    """
    found, too_many = clipped_lines(output)
    return _WORKSPACE_PREFIX.sub("\n", "\n".join(["", *found, ""])), too_many


@cache
def line_pattern(pattern: str) -> re.Pattern[str]:
    """Compiles a pattern for whole lines of `searchable` text. A leading newline is found much faster than `^`."""
    return re.compile(rf"\n(?:{pattern})(?=\n)")


def split_runs(text: str, closing: str) -> Iterator[RunText]:
    """Splits the text at each line that matches `closing`."""
    found = list(line_pattern(closing).finditer(text))
    starts = [0, *(match.end() for match in found)]
    ends = [*(match.start() + 1 for match in found), len(text)]
    between = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    return map(RunText, between, found, between[1:])
