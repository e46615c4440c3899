"""The tests that one runner reported, and how the results of several runners add up."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from omc.toolchains.model import Case, CaseStatus, TestCounts

_SCRIPT = re.compile(r"(?:/.*|(?=\S*(?:test|spec))\S+)\.[cm]?[jt]sx?")


class ParsedCase(NamedTuple):
    """A test as it was read from a runner's output. Unlike a `Case`, its id may not be unique yet."""

    id: str
    name: str
    status: CaseStatus
    file: str = ""


@dataclass
class RunnerResult:
    """The counts, the named tests and the unloadable files of one or more runs of a test runner."""

    counts: Counter[CaseStatus] = field(default_factory=Counter)
    cases: list[ParsedCase] = field(default_factory=list)
    unloadable: list[str] = field(default_factory=list)
    uncounted: bool = False
    """Tests ran beyond those in `counts`, and the output does not say how many."""
    unfinished: list[str] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, cases: Sequence[ParsedCase], unloadable: Iterable[str] = ()) -> Self:
        """The result of a run that named all of its tests."""
        return cls(statuses(cases), list(cases), list(unloadable))

    @classmethod
    def sum(cls, results: Iterable[Self]) -> Self:
        total = cls()
        for result in results:
            total.counts.update(result.counts)
            total.cases += result.cases
            total.unloadable += result.unloadable
            total.unfinished += result.unfinished
            total.flaky += result.flaky
            total.uncounted |= result.uncounted
        return total

    def without_files(self) -> "RunnerResult":
        """Drops the cases that are really files: Node reports an empty or unloadable file as a test."""
        files = {case for case in self.cases if case.id == case.name and is_script(case.id)}
        dropped = [case for case in self.cases if case in files]
        return RunnerResult(
            self.counts - statuses(dropped),
            [case for case in self.cases if case not in files],
            self.unloadable + [case.id for case in failures(dropped)],
        )

    def test_counts(self, cwd: Path) -> TestCounts:
        """The record to store, with unique ids and with paths relative to `cwd`."""
        prefixes = [f"{cwd.resolve()}/", f"{cwd.absolute()}/"]

        def relative(text: str) -> str:
            return text.replace(prefixes[0], "").replace(prefixes[1], "")

        cases: dict[str, Case] = {}
        repeats: Counter[str] = Counter()
        for case in self.cases:
            unique = title = relative(case.id)
            while unique in cases:
                repeats[title] += 1
                unique = f"{title} #{repeats[title] + 1}"
            cases[unique] = Case(id=unique, name=relative(case.name), status=case.status, file=relative(case.file))
        return TestCounts(
            passed=self.counts["passed"],
            failed=self.counts["failed"],
            skipped=self.counts["skipped"],
            cases=tuple(cases.values()),
            unloadable=tuple(dict.fromkeys(map(relative, self.unloadable))),
            unfinished=tuple(dict.fromkeys(self.unfinished)),
            flaky=tuple(self.flaky),
        )


def case_from_titles(titles: Sequence[str], status: CaseStatus, file: str = "") -> ParsedCase:
    """A case whose id is its file, the titles of its suites and its own title, joined by " > "."""
    file = file.removeprefix("./")
    return ParsedCase(" > ".join(filter(None, [file, *titles])), titles[-1], status, file)


def is_script(title: str) -> bool:
    """Whether a test's title is really the path of a JavaScript or TypeScript file."""
    return bool(_SCRIPT.fullmatch(title))


def without_parameters(name: str) -> str:
    """A test function's name without its parameters."""
    return re.split(r"[\[(]", name, maxsplit=1)[0].strip() or name


def statuses(cases: Iterable[ParsedCase]) -> Counter[CaseStatus]:
    return Counter(case.status for case in cases)


def failures(cases: Iterable[ParsedCase]) -> list[ParsedCase]:
    return [case for case in cases if case.status == "failed"]
