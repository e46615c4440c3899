"""Reads what pytest and unittest print, and pytest's JUnit XML."""

import re
from xml.etree.ElementTree import Element

from omc.toolchains.base import FailureSigns
from omc.toolchains.model import CaseStatus
from omc.toolchains.output import junit
from omc.toolchains.output.formats import OutputFormat
from omc.toolchains.output.results import (
    ParsedCase,
    RunnerResult,
    without_parameters,
)
from omc.toolchains.output.runners import SummaryReader, matching, parse_counts
from omc.toolchains.output.text import RunText, line_pattern, split_runs

_NODE_ID = r"(?P<title>[^\s:]+::[^\s\[]+(?:\[.*?\])?)"
_UNITTEST_NAME = r"([\w.]+) \(([\w.<>]+)\)"
_PYTEST_CLOSING = (
    r"(?:=+ )?(?:no tests ran|(\d+ (?:x?passed|x?failed|skipped|deselected|error|warning)[\w ,]{0,200}))"
    r" in [\d.]+(?:s| seconds)(?: \([\d:]+\))?(?: =+)?"
)


def pytest_case(node_id: str, status: CaseStatus) -> ParsedCase:
    return ParsedCase(node_id, without_parameters(node_id).rpartition("::")[2], status, node_id.partition("::")[0])


def _printed_case(_scope: str, title: str, status: CaseStatus) -> ParsedCase:
    return pytest_case(title, status)


def _read_pytest_report(tests: list[Element]) -> RunnerResult:
    cases: dict[str, ParsedCase] = {}
    unloadable = []
    for test in tests:
        owner, name, file = test.get("classname", ""), test.get("name", ""), test.get("file", "")
        if test.find("error[@message='collection failure']") is not None:
            unloadable.append(file or split_classes(name)[0])
        elif owner and (owner, name) != ("pytest", "internal"):
            module = file.removesuffix(".py").replace("/", ".")
            if f"{owner}.".startswith(f"{module}."):
                classes = owner.removeprefix(module).split(".")[1:]
            else:  # `file` is where the function was defined, which for an inherited test is another module
                file, classes = split_classes(owner)
            case = pytest_case("::".join([file, *classes, name]), junit.status_of(test))
            if case.id not in cases or case.status == "failed":  # a failed teardown is a second element
                cases[case.id] = case
    return RunnerResult.of(list(cases.values()), unloadable)


def read_unittest(text: str, cut: bool) -> list[RunnerResult]:
    return [
        _unittest_run(run) for run in split_runs(text, r"Ran (\d{1,9}) tests? in [\d.]+s(?:\n(?:OK|FAILED) \((.*)\))?")
    ]


def _unittest_run(run: RunText) -> RunnerResult:
    """Reads one run. With -v it names every test, and otherwise only the failed ones."""
    failed = dict.fromkeys(line_pattern(rf"(?:FAIL|ERROR|UNEXPECTED SUCCESS): {_UNITTEST_NAME}.*").findall(run.body))
    broken = [(name, owner) for name, owner in failed if _is_pseudo_test(name, owner)]
    unloadable = [split_classes(name if "_FailedTest" in owner else owner)[0] for name, owner in broken]
    ran = int(run.closing[1])

    if (started := _started_tests(run.body, ran)) is not None:
        cases = []
        for name, owner, printed in started:
            skipped = re.search(r"""(?:skipped ['"]|expected failure$)""", printed, re.MULTILINE)
            if not _is_pseudo_test(name, owner):
                status: CaseStatus = "skipped" if skipped else "passed"
                if (name, owner) in failed:
                    status = "failed"
                cases.append(_unittest_case(name, owner, status))
        return RunnerResult.of(cases, unloadable)

    # The closing line counts each failed subtest and fixture, so the names give the better number.
    result = RunnerResult.of(
        [_unittest_case(name, owner, "failed") for name, owner in failed if not _is_pseudo_test(name, owner)],
        unloadable,
    )
    summary = parse_counts((run.closing[2] or "").replace("expected failures", "xfail"))
    rest = max(0, ran - sum("_FailedTest" in owner for _, owner in broken))
    if not failed:  # the names were cut off
        result.counts["failed"] = min(rest, summary["failed"])
    rest = max(0, rest - result.counts["failed"])
    result.counts["skipped"] = min(rest, summary["skipped"])
    result.counts["passed"] = rest - result.counts["skipped"]
    return result


def _started_tests(body: str, ran: int) -> list[tuple[str, str, str]] | None:
    """Each test's name, its owner, and what follows up to the next test. None if the output does not name them all."""
    listing = body.partition("\n" + "=" * 70)[0]
    dots = r"(?:\n[^\n]*?)?? \.\.\.(?=\s)"  # perhaps after a line of its docstring
    # tox passes stdout and stderr on separately, so what a test prints can come between its name and its docstring.
    for ending in (dots, rf"(?:{dots}|(?=\n))"):
        parts = re.split(rf"\n{_UNITTEST_NAME}{ending}", listing)
        started = [row for row in zip(parts[1::3], parts[2::3], parts[3::3], strict=True) if not _is_fixture(row[0])]
        if len(started) == ran:
            return started
    return None


def _is_fixture(name: str) -> bool:
    return name in ("setUpClass", "tearDownClass", "setUpModule", "tearDownModule")


def _is_pseudo_test(name: str, owner: str) -> bool:
    """Whether unittest reports a failed fixture or import under this name, and not a real test."""
    return _is_fixture(name) or owner.startswith("unittest.loader.")


def _unittest_case(name: str, owner: str, status: CaseStatus) -> ParsedCase:
    owner = owner.removesuffix(f".{name}")  # Python 3.11 added the method
    return ParsedCase(f"{owner}.{name}", name, status, "" if owner.startswith("__main__") else split_classes(owner)[0])


def split_classes(dotted: str) -> tuple[str, list[str]]:
    """Guesses the file and classes in `tests.test_a.Outer.Inner` from the capitals."""
    parts = dotted.split(".")
    end = len(parts)
    while end > 1 and parts[end - 1].lstrip("_")[:1].isupper():
        end -= 1
    return "/".join(parts[:end]) + ".py", parts[end:]


PYTEST = OutputFormat(
    "pytest",
    SummaryReader(
        _PYTEST_CLOSING,
        listed=matching(rf"{_NODE_ID} (?P<mark>PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b.*", _printed_case),
        failed=matching(rf"(?:FAILED|ERROR) {_NODE_ID}(?: - .*)?", _printed_case),
        unloadable=r"_+ ERROR collecting (\S+) _+|ERROR ([^\s:]+\.py)(?: - .*)?",
        counts_unloadable=True,
    ),
    echoes=(r"=+ (?:FAILURES|ERRORS|PASSES) =+", _PYTEST_CLOSING),
    wrote_report=junit.has_title("pytest"),
    read_report=_read_pytest_report,
    # pytest expands the variable only when a test started it, so such nested runs write somewhere else.
    requested_report="pytest-${PYTEST_CURRENT_TEST}.xml",
    report_is_complete=True,  # its closing line counts subtests too
)
UNITTEST = OutputFormat("unittest", read_unittest)

_RAISED = r"(?:^E +|^| - )"
FAILURE_SIGNS = FailureSigns(
    missing=(
        rf"{_RAISED}(Import|ModuleNotFound|Name|Syntax|Indentation|NotImplemented)Error\b",
        rf"{_RAISED}AttributeError: (?!'NoneType').* (has no|does not have the) attribute",
        rf"{_RAISED}TypeError: .*(unexpected keyword argument|positional arguments? but|takes no arguments)",
        r"^E +fixture '.*' not found",
    ),
    assertion=(r"^E +(assert |Failed: (?!Timeout))",),
    crash=(r"^E +[\w.]+(: |$)", r"^[\w.]*(Error|Exception|Exit|StopIteration)(: |$)"),
)
