"""Tells from a runner's output how each test failed. Only a failed assertion shows that a test looks at a result."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from omc.toolchains.base import FailureSigns
from omc.toolchains.model import Case, Failure, TestCounts
from omc.toolchains.output.text import searchable
from omc.toolchains.table import all_toolchains

WHOLE_CHECK = ""
MAX_NAMES = 500
MAX_LINE_LENGTH = 500

# What programs in any language print.
COMMON = FailureSigns(
    missing=(
        r"^\S+:\d+(:\d+)?: (fatal )?error: (?!.*\b[Ee]xpected\b.*\b(equal|got|was|actual)\b)",
        r"undefined (reference to|symbol)|Undefined symbols|No rule to make target|: (command )?not found$",
    ),
    assertion=(r"\bAssertion(Failed)?(Error|Exception)\b", r"\bAssertion\b.* failed"),
    crash=(r"Segmentation fault|SIGSEGV|Bus error|Floating point exception|double free|\w+Sanitizer",),
)


def failures_in(output: str, counts: TestCounts | None) -> dict[str, Failure]:
    """How each failed test failed, and under WHOLE_CHECK the check as a whole."""
    text, _ = searchable(output)
    lines = [line[:MAX_LINE_LENGTH] for line in text.splitlines()]
    cases = counts.cases if counts else ()
    failed = [case for case in cases if case.status == "failed"][:MAX_NAMES]
    whole = _failure(lines) or Failure(kind="missing" if counts and counts.unloadable else "assertion")
    about = _lines_about(lines, {_title(case) for case in (*failed, *cases[:MAX_NAMES])})
    # A failure with no known sign is one that the test reported itself, as Go's `t.Errorf` does.
    unexplained = whole if len(failed) == 1 else Failure(kind="assertion")
    by_title = {title: _failure(about[title]) or unexplained for title in set(map(_title, failed))}
    return {WHOLE_CHECK: whole} | {case.id: by_title[_title(case)] for case in failed}


def _title(case: Case) -> str:
    return case.name.strip() or case.id


def _lines_about(lines: Iterable[str], titles: set[str]) -> defaultdict[str, list[str]]:
    """For each title, the lines from where it is named to where the next is. Runners head a failure with its test."""
    about = defaultdict(list)
    longest_first = sorted(titles, key=len, reverse=True)
    # A title may follow a number, as in minitest's `test_0001_adds`. In `it("adds"` it is only quoted source.
    before = r"""(?:(?<![\w/])|(?<=\d_))(?<!\(["'])"""
    any_title = re.compile(rf"{before}({'|'.join(map(re.escape, longest_first))})(?!\w|\.[a-z]{{1,4}}:)")
    current = None
    for line in lines:
        if titles and (named := any_title.findall(line)):
            current = named[-1]
        if current:
            about[current].append(line)
    return about


def _failure(lines: Sequence[str]) -> Failure | None:
    missing, assertion, crash = _signs()
    # First, since an assertion's message may quote another error, such as the one that it expected.
    if any(map(assertion.search, lines)):
        return Failure(kind="assertion")
    crashed = next((line for line in lines if crash.search(line)), "")
    if any(missing.search(line) for line in lines):
        return Failure(kind="missing")
    if crashed:
        return Failure(kind="crash", error=" ".join(re.sub(r"0x[0-9a-f]+|\d+", "", crashed).split()))
    return None


@cache
def _signs() -> tuple[re.Pattern[str], re.Pattern[str], re.Pattern[str]]:
    every = [COMMON, *(toolchain.failure_signs for toolchain in all_toolchains())]

    def any_of(kind: str) -> re.Pattern[str]:
        return re.compile("|".join(f"(?:{pattern})" for signs in every for pattern in getattr(signs, kind)))

    return any_of("missing"), any_of("assertion"), any_of("crash")
