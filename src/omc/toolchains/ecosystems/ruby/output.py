"""Reads what minitest, test-unit and RSpec print."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from omc.toolchains.base import FailureSigns
from omc.toolchains.folder import table
from omc.toolchains.model import CaseStatus
from omc.toolchains.output.formats import OutputFormat
from omc.toolchains.output.junit import report_text
from omc.toolchains.output.outline import Outline
from omc.toolchains.output.results import ParsedCase, RunnerResult
from omc.toolchains.output.runners import STATUS, SummaryReader, matching
from omc.toolchains.output.text import RunText, line_pattern

_MINITEST_NAME = r"([^\s#][^\n]{0,300}?)#(test_.*?)"


def _method_case(owner: str, method: str, status: CaseStatus) -> ParsedCase:
    name = re.sub(r"^test_\d{4}_", "", method)  # a spec's number changes when one is added above it
    return ParsedCase(f"{owner}#{name}", name, status)


def _minitest_failures(run: RunText) -> Iterator[ParsedCase]:
    heading = rf"(?: *\d+\) )?(?:Failure|Error):\n{_MINITEST_NAME}(?: \[.*\])?:"
    for owner, method in line_pattern(heading).findall(run.body):
        yield _method_case(owner, method, "failed")


def _minitest_cases(run: RunText) -> Iterator[ParsedCase]:
    """Reads a verbose run. What a test prints comes between its name and its mark."""
    failed = {case.id for case in _minitest_failures(run)}
    for owner, method, mark in sorted(line_pattern(rf"{_MINITEST_NAME} =(?:.* s = (\S))?.*").findall(run.body)):
        case = _method_case(owner, method, "skipped" if mark == "S" else "passed")
        yield case._replace(status="failed") if case.id in failed else case


def _test_unit_failures(run: RunText) -> Iterator[ParsedCase]:
    for method, owner in line_pattern(r"(?:Failure|Error): (test.*?)\(([A-Z].*?)\)(?::.*)?").findall(run.body):
        yield _method_case(owner, method, "failed")


def _test_unit_cases(run: RunText) -> Iterator[ParsedCase]:
    """Reads a verbose run, in which tests are indented under their classes."""
    statuses: dict[str, CaseStatus] = {case.id: "failed" for case in _test_unit_failures(run)}
    for method, owner in line_pattern(r"(?:Omission|Pending): .*?\[?(test.*?)\(([A-Z].*?)\)[]:]?.*").findall(run.body):
        statuses[f"{owner}#{method}"] = "skipped"
    listing = "".join(re.split(r"\n={20,}(?=\n)", run.body)[::2])
    outline = Outline()
    for indent, method, owner in line_pattern(r"( *+)(?:(test.*?):(?:\t.*| ?[.FEOPN](?::.*)?)|(.+):)").findall(listing):
        if method:
            case = _method_case("::".join(outline.around(indent)), method, "passed")
            yield case._replace(status=statuses.get(case.id, "passed"))
        else:
            outline.open(indent, owner)


def _rspec_case(file: str, title: str, status: CaseStatus) -> ParsedCase:
    return ParsedCase(f"{file} > {title}", title, status, file)


def _read_rspec_json(path: Path) -> RunnerResult | None:
    try:
        examples = json.loads(report_text(path))["examples"]
        cases = []
        for example in map(table, examples):
            # The id has the file that ran the example, even if it is a shared one.
            file = str(example.get("id") or example["file_path"]).partition("[")[0].removeprefix("./")
            case = _rspec_case(file, example["full_description"].strip(), STATUS[example["status"]])
            cases.append(case._replace(name=example["description"]))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    return RunnerResult.of(sorted(cases, key=lambda case: case.file))


MINITEST = OutputFormat(
    "minitest",
    SummaryReader(
        r"(\d+ (?:runs|tests), \d+ assertions, \d+ failures, \d+ errors, \d+ skips)",
        listed=_minitest_cases,
        failed=_minitest_failures,
    ),
)
TEST_UNIT = OutputFormat(
    "test-unit",
    SummaryReader(
        r"(\d+ tests, \d+ assertions, \d+ failures, \d+ errors, \d+ pendings, \d+ omissions), \d+ notifications",
        listed=_test_unit_cases,
        failed=_test_unit_failures,
    ),
)
RSPEC = OutputFormat(
    "rspec",
    SummaryReader(
        r"Finished in .*\n(\d+ examples?, \d+ failures?(?:, \d+ pending)?)(?:, \d+ errors? occurred .*)?",
        failed=lambda run: matching(r"rspec '?\./(?P<scope>[^:\[\n]+)\S* # (?P<title>.+)", _rspec_case)(
            run._replace(body=run.after)
        ),
        unloadable=r"(?:An error occurred while loading|While loading) (\S+?)(?:\.| a `raise .*)",
    ),
    requested_report="rspec.json",
    read_own_report=_read_rspec_json,
)
FAILURE_SIGNS = FailureSigns(
    missing=(
        r"undefined (local variable or )?method [`'].*' for (?!nil\b)|uninitialized constant |cannot load such file",
        r"wrong number of arguments \(given|unknown keywords?: :|\.rb:\d+: syntax errors?\b",
    ),
    assertion=(r"#test_.* \[.*:\d+\]:$|^Failure: test", r"^ {4,}expected(:| .* to | \w+(::\w+)*(,| but| with)) "),
    crash=(r"^\s*([A-Z]\w*::)*[A-Z]\w+(Error|Exception):( |$)|^\s*Errno::\w+:", r"\.rb:\d+:in .* \([A-Z][\w:]+\)$"),
)
