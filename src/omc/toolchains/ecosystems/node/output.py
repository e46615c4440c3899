"""Reads what node --test, jest, vitest, mocha and bun print."""

# ruff: noqa: RUF001  (runners print these look-alike characters)

import re
from collections.abc import Iterator
from functools import partial

from omc.toolchains.base import FailureSigns
from omc.toolchains.ecosystems.node.ava_and_uvu import AVA, UVU
from omc.toolchains.model import CaseStatus
from omc.toolchains.output import junit
from omc.toolchains.output.formats import OutputFormat
from omc.toolchains.output.outline import Outline
from omc.toolchains.output.results import (
    ParsedCase,
    RunnerResult,
    case_from_titles,
    failures,
    is_script,
)
from omc.toolchains.output.runners import STATUS, SummaryReader, matching, parse_counts
from omc.toolchains.output.text import RunText, line_pattern, split_runs

JEST_FILE = r"(?:.* )?(?P<scope>\S+\.[a-z]+)(?: \(.{1,40}\))?"
_FAILED_JEST_FILE = f" ?FAIL {JEST_FILE}"
_VITEST_FILE = r"(?:\|[^|\n]+\| +)?(?P<scope>\S+)"
_BUN_FILE = r"(?:::group::)?(?P<scope>\S+\.[cm]?[jt]sx?):"


def _indented_cases(text: str, mark: str, file: str = "") -> Iterator[ParsedCase]:
    """Reads tests as jest and mocha list them: marked lines, indented under the titles of their suites."""
    outline = Outline()
    for indent, sign, title in line_pattern(rf"(  ++)(?:({mark}) )?(.+?)(?: \(\d[\d.]* ?m?s\))?").findall(text):
        if sign:
            yield case_from_titles([*outline.around(indent), title], STATUS.get(sign[0], "failed"), file)
        else:
            outline.open(indent, title)


def jest_cases(run: RunText) -> Iterator[ParsedCase]:
    for file, listing in line_pattern(rf" ?(?:PASS|FAIL) {JEST_FILE}((?:\n  (?!●).*)*)").findall(run.body):
        yield from _indented_cases(listing + "\n", "[✓√✕×]|○ skipped|✎ todo", file)


def mocha_cases(run: RunText) -> Iterator[ParsedCase]:
    after_jest = line_pattern("Ran all test suites.*").split(run.body)[-1]  # which lists its tests in the same way
    return (case for case in _indented_cases(after_jest, r"[✓✔√-]|\d+\)") if not _is_hook(case.name))


def mocha_failures(run: RunText) -> Iterator[ParsedCase]:
    """Reads the numbered failures that follow the counts."""
    for block in line_pattern(r"  \d+\) (.*(?:(?<!:)\n {7}.*){0,30}):").findall(run.after):
        titles = [title.strip() for title in block.split("\n")]
        if not _is_hook(titles[-1]):
            yield case_from_titles(titles, "failed")


def _is_hook(title: str) -> bool:
    return bool(re.match(r'"(?:before|after) (?:each|all)" hook', title))


def read_node_spec(text: str, cut: bool) -> list[RunnerResult]:
    """Reads the `spec` reporter of `node --test`."""
    closing = r"ℹ (tests \d+(?:\nℹ \w+ [\d.]+)*)(?:\nℹ .*)*(?:\n✖ failing tests:(?:\ntest at .*\n.*|\n .*)*)?"
    return [_node_spec_run(run) for run in split_runs(text, closing)]


def _node_spec_run(run: RunText) -> RunnerResult:
    cases, leaves, outline = [], [], Outline()
    for indent, sign, title, ending in line_pattern(r"( *+)([▶✔✖﹣⚠]) (.+?)( \([\d.]+ms\)(?: # .*)?| # SKIP)?").findall(
        run.body
    ):
        if sign == "▶" and not ending:
            outline.open(indent, title)
        elif ending:
            is_parent = outline.is_open(indent, title)
            case = case_from_titles(
                [*outline.around(indent), title], "skipped" if "#" in ending else STATUS.get(sign, "passed")
            )
            cases.append(case)
            if not is_parent:
                leaves.append(case)
    # This reporter draws a suite just as it draws a test with subtests; only the totals tell them apart.
    counts = parse_counts(run.closing[1])
    for reading in (cases, leaves):
        if (result := RunnerResult.of(reading)).counts == counts:
            return result.without_files()
    files = [case for case in leaves if case.status == "passed" and case.id == case.name and is_script(case.id)]
    return RunnerResult(counts, failures(leaves)[: counts["failed"]] + files).without_files()


def _vitest_report_case(file: str, name: str, status: CaseStatus) -> ParsedCase:
    return case_from_titles(name.split(" > "), status, file)


FORMATS = (
    OutputFormat("node", read_node_spec),
    OutputFormat(
        "jest",
        SummaryReader(
            r"Tests: +(\d.* total)|No tests found(?:, exiting with code \d| related to .*)?",
            listed=jest_cases,
            failed=matching(rf"{_FAILED_JEST_FILE}|  ● (?!Console\n|Test suite failed to run\n)(?P<title>.+)"),
            unloadable=rf"{_FAILED_JEST_FILE}\n  ● Test suite failed to run",
            recap="Summary of all failing tests",
        ),
        wrote_report=junit.has_title("jest"),
    ),
    OutputFormat(
        "vitest",
        SummaryReader(
            r" +Tests  (?:no tests|(\d.*) \(\d+\))|No test files found, exiting with code \d",
            listed=matching(rf" (?P<mark>[✓×↓□]) {_VITEST_FILE} > (?P<title>.+?)(?: \d+ms)?"),
            failed=matching(rf" FAIL +{_VITEST_FILE} > (?P<title>.+)"),
            unloadable=rf" FAIL +{_VITEST_FILE} \[ \S+ \]",
        ),
        wrote_report=junit.has_title("vitest"),
        read_report=partial(junit.read_cases, make_case=_vitest_report_case),
    ),
    OutputFormat(
        "mocha",
        SummaryReader(
            r"  (\d+ passing \(\w+\)(?:\n  \d+ (?:pending|failing))*)|Error: No test files found.*"
            r"| Exception during run: .*(?:\nRequire stack:\n- .*)?",
            listed=mocha_cases,
            failed=mocha_failures,
            unloadable=r" Exception during run: (?:.*\nRequire stack:\n- (.*)|(/[^:\n]*).*|(.*))",
        ),
        wrote_report=junit.has_title("mocha"),
    ),
    OutputFormat(
        "bun",
        SummaryReader(
            r"( +\d+ pass(?:\n +\d+ (?:skip|todo|filtered out|fail)){1,4})(?:\n.*){0,6}?\nRan \d+ tests? across .*"
            r"|error: regex .* matched 0 tests\..*"
            r"|The following filters did not match any test files.*|No tests found!|error: 0 test files matching .*",
            listed=matching(rf"{_BUN_FILE}|\((?P<mark>pass|fail|skip|todo)\) (?P<title>.+?)(?: \[[\d.]+m?s\])?"),
            unloadable=rf"{_BUN_FILE}\n# Unhandled error between tests",
            counts_unloadable=True,
            recap=r"\d+ tests? (?:skipped|failed|todo):",
        ),
        wrote_report=junit.has_title("bun"),
    ),
    AVA,
    UVU,
)

# Runners indent an error, and may put a key or a mark before it.
_THROWN = r"^[\s#✖✗×→]*(?:(?:error|stack|message|actual): ['\"]?)?(?:Uncaught )?"
FAILURE_SIGNS = FailureSigns(
    missing=(
        rf"{_THROWN}(Reference|Syntax)Error\b|^\s*type: ReferenceError$",
        rf"{_THROWN}(TypeError: )?.{{1,80}} is not a (function|constructor)\b",
        r"Cannot find (module|package) |does not provide an export named|\berror TS\d+:",
    ),
    assertion=(
        r"\bERR_ASSERTION\b|^\s*operator: (?!error)",
        r"^\s*(\w*[Ee]rror: )?expect\(\S*(received|jest\.fn\(\))\S*\)",
        r"^\s*(Expected(?! Fail: )|Received|Difference)\b.*:",
        rf"{_THROWN}Error: ([Ee]xpected |Snapshot )",
        r"^\s*(compare: |diff: [|>])|^\s+at .*/uvu/assert/",  # node-tap and uvu
    ),
    crash=(
        rf"{_THROWN}\w*Error( \[\w+\])?: ",
        r"^\s*name: '\w*Error'|^\s*tapCaught: |^    Cannot (read|set) propert(y|ies) ",
    ),
)
