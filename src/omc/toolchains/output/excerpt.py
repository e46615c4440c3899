"""Shortens the output of a failed check to what is needed to fix it."""

# ruff: noqa: RUF001  (runners print these look-alike characters)

import re
from collections.abc import Iterable, Iterator
from itertools import islice

_SEARCHED_LINES = 200_000
_BEFORE, _AFTER = 3, 12
_NOISE = re.compile(
    r"\s*+(?:[✓✔√] |ok\s|PASS\b|\(pass\) |--- PASS|=== (?:RUN|PAUSE|CONT)|# Subtest: |duration_ms: |(?:---|\.\.\.)$"
    r"|type: 'test'|(?:Compiling|Checking|Downloaded|Downloading) |\[INFO\] Download|\d+: (?:core|std|__rustc)::"
    r"|at .*(?:node_modules/|node:|/rustc/)|\S+ (?:.* )?\(node:"
    r"|(?:\S+ )?[.s]+ +\[ *\d+%\]$|\S+::.* PASSED\b|.* \.\.\. ok$)"
)
_FAILURE = re.compile(
    r"\s*+(?:E  |[✕✖×●] |not ok |\(fail\) |\d+\) |--- FAIL|FAIL|ERROR|\[ERROR\]|___+ |---- |Traceback |panic:|thread '"
    r"|[\w.]*(?:Error|Exception)\b|error\b|\S+:\d+:\d+: (?!warning|note)|\S+:\d+: (?!warning|note)|\S+ (?:- )?error\b)"
)


def excerpt(output: str, limit: int = 6000) -> str:
    """At most `limit` characters: the first failures and the closing lines, with a note at each gap."""
    if len(output) <= limit:
        return output
    lines = output.rstrip().split("\n")
    selection = _Selection(lines, width=max(40, limit // 12))
    backwards = range(len(lines))[::-1][:_SEARCHED_LINES]
    selection.add(selection.without_noise(backwards), limit // 4)
    selection.add(selection.without_noise(selection.around_failures()), limit)
    selection.add(selection.without_noise(backwards), limit)
    if not selection.kept:
        selection.add(backwards, limit)
    return selection.text()[:limit]


class _Selection:
    """The lines chosen for an excerpt, and the size of the text that they make with the notes at the gaps."""

    def __init__(self, lines: list[str], width: int) -> None:
        self._lines = lines
        self._width = width
        self._gap_size = len(_gap(len(lines))) + 1
        self._size = self._gap_size
        self.kept: set[int] = set()

    def _line(self, index: int) -> str:
        line, half = self._lines[index], self._width // 2
        return line if len(line) <= self._width else f"{line[:half]} [...] {line[-half:]}"

    def without_noise(self, indexes: Iterable[int]) -> Iterator[int]:
        for index in indexes:
            line = self._line(index)
            # A blank line is worth keeping only where it closes a gap.
            is_useful = not _NOISE.match(line) if line.strip() else bool(self.kept & {index - 1, index + 1})
            if is_useful:
                yield index

    def around_failures(self) -> Iterator[int]:
        end = 0
        for index in islice(range(len(self._lines)), _SEARCHED_LINES):
            if _FAILURE.match(self._line(index)):
                start, end = max(end, index - _BEFORE), min(len(self._lines), index + _AFTER + 1)
                yield from range(start, end)

    def add(self, indexes: Iterable[int], budget: int) -> None:
        """Keeps these lines, in this order, until the text would exceed `budget` characters."""
        for index in indexes:
            if index not in self.kept:
                closed = sum(near in self.kept or near in (-1, len(self._lines)) for near in (index - 1, index + 1))
                size = self._size + len(self._line(index)) + 1 + (1 - closed) * self._gap_size
                if size > budget:
                    return
                self.kept.add(index)
                self._size = size

    def text(self) -> str:
        parts, expected = [], 0
        for index in [*sorted(self.kept), len(self._lines)]:
            if index > expected:
                parts.append(_gap(index - expected))
            if index < len(self._lines):
                parts.append(self._line(index))
            expected = index + 1
        return "\n".join(parts)


def _gap(count: int) -> str:
    noun = "lines" if count > 1 else "line"
    return f"[... {count} {noun} left out]"
