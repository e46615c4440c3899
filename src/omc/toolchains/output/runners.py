"""Reads the output of a test runner that ends each run with a line of counts."""

# ruff: noqa: RUF001  (runners print these look-alike characters)

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from omc.toolchains.model import CaseStatus
from omc.toolchains.output.results import ParsedCase, RunnerResult, case_from_titles, failures, statuses
from omc.toolchains.output.text import RunText, line_pattern, split_runs

_WORDS: dict[CaseStatus, str] = {
    "passed": "pass passed passing succeeded xpass xpassed ok leak ✓ ✔ √",
    "failed": "fail failed failing failure failures error errors cancelled timed timeout exec sigsegv sigabrt ✕ ✖ ×",
    "skipped": "skip skips skipped todo todos pending pendings omissions incomplete ignored xfail xfailed expected "
    "○ ✎ ↓ □ ﹣ ⚠ -",
}
STATUS = {word: status for status, words in _WORDS.items() for word in words.split()}


Cases = Callable[[RunText], Iterable[ParsedCase]]
NEVER = "(?!)"


@dataclass(frozen=True)
class SummaryReader:
    """An `OutputFormat.read_text` made of regular expressions, each for whole lines. Blank lines are not seen."""

    closing: str
    """The line that ends a run. Group 1 holds the counts, as in "3 passed, 1 failed". Without it, nothing ran."""
    listed: Cases = lambda run: ()
    """Finds all the tests that a run names, usually made by `matching`. Used only if they agree with the counts."""
    failed: Cases = lambda run: ()
    """Finds the failed tests, for a runner that does not always name the others."""
    unloadable: str = NEVER
    """A line that reports a file which could not be loaded. The last group that matched is its name."""
    counts_unloadable: bool = False
    """Whether the runner counts each such file as a failed test."""
    recap: str = NEVER
    """The line after which a run only repeats what it has said."""
    uncounted: str = NEVER
    """A line that shows that tests ran, though no count is given."""

    def __call__(self, text: str, cut: bool) -> list[RunnerResult]:
        results = [self._read(run) for run in split_runs(text, self.closing)]
        return [*results, RunnerResult(uncounted=True)] if line_pattern(self.uncounted).search(text) else results

    def _read(self, run: RunText) -> RunnerResult:
        counts = parse_counts(run.closing[1] or "")
        found = line_pattern(self.unloadable).finditer(run.body[:-1] + run.closing[0] + "\n")
        unloadable = list(dict.fromkeys(match[match.lastindex or 0].removeprefix("./") for match in found))
        run = run._replace(body=line_pattern(self.recap).split(run.body, maxsplit=1)[0] + "\n")
        listed = list(self.listed(run))
        failed = list(self.failed(run)) or failures(listed)
        if self.counts_unloadable:
            named_failures = min(counts["failed"], len(set(failed)))
            counts["failed"] = max(counts["failed"] - len(unloadable), named_failures)
        if statuses(listed) == counts:
            return RunnerResult(counts, listed, unloadable)
        if len(failed) > counts["failed"]:
            failed = list(dict.fromkeys(failed))
        return RunnerResult(counts, failed if len(failed) <= counts["failed"] else [], unloadable)


def _case_with_suites(file: str, title: str, status: CaseStatus) -> ParsedCase:
    return case_from_titles(re.split(" [>›] ", title), status, file)


def matching(pattern: str, make: Callable[[str, str, CaseStatus], ParsedCase] = _case_with_suites) -> Cases:
    """Finds tests by a regular expression for whole lines, with up to three named groups.

    `title` is the test's name. `mark` is a word or sign from `STATUS`; without that group, the test failed. `scope` is
    its file or class, and holds for later lines until it is matched again.
    """

    def cases(run: RunText) -> Iterator[ParsedCase]:
        scope = ""
        for match in line_pattern(pattern).finditer(run.body):
            groups = match.groupdict()
            scope = groups.get("scope") or scope
            if groups["title"]:
                yield make(scope, groups["title"], STATUS[groups.get("mark", "fail").lower()])

    return cases


def parse_counts(summary: str) -> Counter[CaseStatus]:
    """Reads counts in the form "3 passed, 1 failed" or "run: 4, Failures: 1"."""
    if summary.lstrip()[:1].isdigit():
        pairs = [(word, number) for number, word in re.findall(r"\b(\d{1,9}) ([a-z]+)", summary)]
    else:
        pairs = re.findall(r"\b([a-z]+)[:= ] {0,6}(\d{1,9})\b", summary.lower())
    counts: Counter[CaseStatus] = Counter()
    for word, number in pairs:
        if word in STATUS:
            counts[STATUS[word]] += int(number)
    totals = [int(number) for word, number in pairs if word in ("run", "runs", "test", "tests", "example", "examples")]
    if totals and "passed" not in counts:
        counts["passed"] = totals[0] - counts.total()
    return +counts
