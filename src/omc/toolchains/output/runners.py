"""The test runners whose text is understood, as a table of line patterns."""

# ruff: noqa: RUF001  (runners print these look-alike characters)

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from omc.toolchains.model import CaseStatus
from omc.toolchains.output import readers
from omc.toolchains.output.results import Named, Result, failures, statuses, titled
from omc.toolchains.output.text import Run, lines, runs, searchable

Cases = Callable[[Run], Iterable[Named]]
NEVER = "(?!)"


@dataclass(frozen=True)
class Runner:
    closing: str
    """The lines that end a run. Group 1 holds the counts; without it, nothing ran."""
    listed: Cases = lambda run: ()
    """Believed only if they agree with the counts."""
    failed: Cases = lambda run: ()
    unloadable: str = NEVER
    counts_unloadable: bool = False
    recap: str = NEVER
    """Begins a part that repeats what was said."""
    uncounted: str = NEVER

    def __call__(self, text: str, cut: bool) -> list[Result]:
        results = [self._read(run) for run in runs(text, self.closing)]
        return [*results, Result(uncounted=True)] if lines(self.uncounted).search(text) else results

    def _read(self, run: Run) -> Result:
        counts = readers.count(run.closing[1] or "")
        found = lines(self.unloadable).finditer(run.body[:-1] + run.closing[0] + "\n")
        unloadable = list(dict.fromkeys(match[match.lastindex or 0].removeprefix("./") for match in found))
        run = run._replace(body=lines(self.recap).split(run.body, maxsplit=1)[0] + "\n")
        listed = list(self.listed(run))
        failed = list(self.failed(run)) or failures(listed)
        if self.counts_unloadable:
            counts["failed"] = max(counts["failed"] - len(unloadable), min(counts["failed"], len(set(failed))))
        if statuses(listed) == counts:
            return Result(counts, listed, unloadable)
        if len(failed) > counts["failed"]:
            failed = list(dict.fromkeys(failed))
        return Result(counts, failed if len(failed) <= counts["failed"] else [], unloadable)


def _titled(file: str, title: str, status: CaseStatus) -> Named:
    return titled(re.split(" [>›] ", title), status, file)


def _pytest(_: str, title: str, status: CaseStatus) -> Named:
    return readers.pytest_case(title, status)


def _nextest(binary: str, title: str, status: CaseStatus) -> Named:
    return Named(f"{binary} {title}", title.rpartition("::")[2], status)


def _java(owner: str, title: str, status: CaseStatus) -> Named:
    return readers.java_case(owner, title, status)


def matching(pattern: str, make: Callable[[str, str, CaseStatus], Named] = _titled) -> Cases:
    """Reads the groups `title`, `mark` (a failure, if absent) and `scope`, which holds until it is matched again."""

    def cases(run: Run) -> Iterator[Named]:
        scope = ""
        for match in lines(pattern).finditer(run.body):
            groups = match.groupdict()
            scope = groups.get("scope") or scope
            if groups["title"]:
                yield make(scope, groups["title"], readers.STATUS[groups.get("mark", "fail").lower()])

    return cases


_NODE_ID = r"(?P<title>[^\s:]+::[^\s\[]+(?:\[.*?\])?)"
_PYTEST_CLOSING = (
    r"(?:=+ )?(?:no tests ran|(\d+ (?:x?passed|x?failed|skipped|deselected|error|warning)[\w ,]{0,200}))"
    r" in [\d.]+(?:s| seconds)(?: \([\d:]+\))?(?: =+)?"
)
_NEXTEST_CLOSING = r" +Summary \[[ \d.]+s\] [\d/]+ tests? run: (.*)"
_JEST_FILE = f" ?FAIL {readers.JEST_FILE}"
_VITEST_FILE = r"(?:\|[^|\n]+\| +)?(?P<scope>\S+)"
_BUN_FILE = r"(?:::group::)?(?P<scope>\S+\.[cm]?[jt]sx?):"

RUNNERS: dict[str, Callable[[str, bool], list[Result]]] = {
    "pytest": Runner(
        _PYTEST_CLOSING,
        listed=matching(rf"{_NODE_ID} (?P<mark>PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b.*", _pytest),
        failed=matching(rf"(?:FAILED|ERROR) {_NODE_ID}(?: - .*)?", _pytest),
        unloadable=r"_+ ERROR collecting (\S+) _+|ERROR ([^\s:]+\.py)(?: - .*)?",
        counts_unloadable=True,
    ),
    "nextest": Runner(
        _NEXTEST_CLOSING,
        listed=matching(
            r" +(?:TRY \d+ )?(?P<mark>PASS|LEAK|FAIL|TIMEOUT|SIGSEGV|SIGABRT|SKIP) \[[ \d.s]+\]"
            r" (?:\([^)\n]*\) )?(?P<scope>\S+) +(?P<title>\S+)",
            _nextest,
        ),
    ),
    "unittest": readers.read_unittest,
    "tap": readers.read_tap,
    "node": readers.read_node_spec,
    "go": readers.read_go,
    "jest": Runner(
        r"Tests: +(\d.* total)|No tests found(?:, exiting with code \d| related to .*)?",
        listed=readers.jest_cases,
        failed=matching(rf"{_JEST_FILE}|  ● (?!Console\n|Test suite failed to run\n)(?P<title>.+)"),
        unloadable=rf"{_JEST_FILE}\n  ● Test suite failed to run",
        recap="Summary of all failing tests",
    ),
    "vitest": Runner(
        r" +Tests  (?:no tests|(\d.*) \(\d+\))|No test files found, exiting with code \d",
        listed=matching(rf" (?P<mark>[✓×↓□]) {_VITEST_FILE} > (?P<title>.+?)(?: \d+ms)?"),
        failed=matching(rf" FAIL +{_VITEST_FILE} > (?P<title>.+)"),
        unloadable=rf" FAIL +{_VITEST_FILE} \[ \S+ \]",
    ),
    "mocha": Runner(
        r"  (\d+ passing \(\w+\)(?:\n  \d+ (?:pending|failing))*)|Error: No test files found.*"
        r"| Exception during run: .*(?:\nRequire stack:\n- .*)?",
        listed=readers.mocha_cases,
        failed=readers.mocha_failures,
        unloadable=r" Exception during run: (?:.*\nRequire stack:\n- (.*)|(/[^:\n]*).*|(.*))",
    ),
    "bun": Runner(
        r"( +\d+ pass(?:\n +\d+ (?:skip|todo|fail)){1,3})(?:\n.*){0,6}?\nRan \d+ tests? across .*"
        r"|error: regex .* matched 0 tests\..*"
        r"|The following filters did not match any test files.*|No tests found!|error: 0 test files matching .*",
        listed=matching(rf"{_BUN_FILE}|\((?P<mark>pass|fail|skip|todo)\) (?P<title>.+?)(?: \[[\d.]+m?s\])?"),
        unloadable=rf"{_BUN_FILE}\n# Unhandled error between tests",
        counts_unloadable=True,
        recap=r"\d+ tests? (?:skipped|failed|todo):",
    ),
    "cargo": Runner(
        r"test result: \w+\. (.*)|error: could not compile `\S+` \((?:test \S+|lib test|bin \S+ test)\).*",
        listed=readers.cargo_cases,
        unloadable=r"error: could not compile (`\S+` \([^)\n]+\)).*",
    ),
    "maven": Runner(
        r"(?:\[\w+\] )?Tests (run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+)(?:, Flakes: \d+)?"
        r"|\[INFO\] No tests to run\.|\[INFO\] Tests are skipped\.",
        failed=readers.maven_failures,
    ),
    "gradle": Runner(
        r"(\d+ tests? completed, \d.*)|> Task \S*:test (?:NO-SOURCE|SKIPPED)",
        failed=matching(r"(?P<scope>[\w.$]+) > (?P<title>.+) FAILED", _java),
        uncounted=r"> Task \S*:test(?: UP-TO-DATE| FROM-CACHE)?",
    ),
    "plain": Runner(r"(?:[A-Za-z ]{1,20}: +)?(\d+ passed, \d+ failed(?:, \d+ skipped)?)\.?"),
}

# Between these lines a runner shows what its tests printed, which may look like the output of another runner.
_ECHOES = {
    "pytest": (r"=+ (?:FAILURES|ERRORS|PASSES) =+", _PYTEST_CLOSING),
    "nextest": (r" +Starting \d+ tests? across .*", _NEXTEST_CLOSING),
}


def read_text(output: str, cut: bool) -> dict[str, Result]:
    """The sum of the runs of each runner that is recognised."""
    text, too_long = searchable(output)
    cut = cut or too_long
    found = {}
    for name, read in RUNNERS.items():
        if not (results := read(text, cut)):
            continue
        found[name] = Result.sum(results)
        if cut:
            found[name].cases = failures(found[name].cases)
        if name in _ECHOES:
            opening, closing = _ECHOES[name]
            parts = list(runs(text, closing))
            text = "".join(lines(opening).split(run.body, maxsplit=1)[0] for run in parts) + parts[-1].after
    return found
