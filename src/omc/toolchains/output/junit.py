"""Finds and reads JUnit XML."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

from omc.toolchains.model import CaseStatus
from omc.toolchains.output.results import ParsedCase, RunnerResult, case_from_titles, is_script

MAX_BYTES = 50_000_000
MAX_ENTRIES = 5_000
_FOLDERS = (".", "reports", "test-reports", "test-results", "build", "coverage")
_REPORT_NAME = re.compile(r"(?i)(?:.*junit.*|test.*|report|results)\.xml")
_LOAD_ERRORS = ("initializationError", "(unhandled error)")  # from JUnit and bun


class _NoDoctype(ElementTree.TreeBuilder):
    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        raise ValueError("No report has a DOCTYPE, and its entities could expand without end.")


def reports_in_usual_places(cwd: Path, since_ns: int) -> Iterator[Path]:
    """The files that are named like a report and were written since the check began."""
    for folder in _FOLDERS:
        yield from xml_files(cwd / folder, _REPORT_NAME, since_ns)


def xml_files(folder: Path, name: re.Pattern[str], since_ns: int) -> Iterator[Path]:
    """The folder's XML files whose name matches, and which were written at `since_ns` or later."""
    for entry in first_entries(folder):
        if entry.name.endswith(".xml") and name.match(entry.name):
            with suppress(OSError):
                if entry.stat().st_mtime_ns >= since_ns:
                    yield Path(entry.path)


def first_entries(folder: Path) -> list[os.DirEntry[str]]:
    """A folder's entries by name, at most MAX_ENTRIES of them. Empty if it cannot be read."""
    try:
        with os.scandir(folder) as entries:
            return sorted(islice(entries, MAX_ENTRIES), key=lambda entry: entry.name)
    except OSError:
        return []


def report_text(path: Path) -> str:
    """The text of a report. Empty if it is no ordinary file, is too large or cannot be read."""
    try:
        return path.read_text("utf-8-sig", "replace") if path.is_file() and path.stat().st_size <= MAX_BYTES else ""
    except OSError:
        return ""


def parse_xml(path: Path) -> ElementTree.Element | None:
    try:
        return ElementTree.fromstring(report_text(path), ElementTree.XMLParser(target=_NoDoctype()))
    except (ValueError, ElementTree.ParseError):
        return None


def parse(path: Path) -> ElementTree.Element | None:
    """The root element of a JUnit report, or None if the file is not a usable one."""
    root = parse_xml(path)
    return root if root is not None and root.tag in ("testsuites", "testsuite") else None


def has_title(runner: str) -> Callable[[ElementTree.Element], bool]:
    """An `OutputFormat.wrote_report` for a runner that puts its own name at the top of its reports."""

    def wrote_report(root: ElementTree.Element) -> bool:
        title = root.get("name") or next(root.iter("testsuite"), root).get("name", "")
        return bool(re.match(rf"{runner}(?: tests?|-run)?$", title.lower()))

    return wrote_report


def status_of(test: ElementTree.Element) -> CaseStatus:
    if test.find("skipped[@type='todo']") is not None:
        return "skipped"
    tags = {child.tag for child in test}
    if tags & {"failure", "error"}:
        return "failed"
    is_skipped = "skipped" in tags or test.get("status") in ("notrun", "disabled")  # GoogleTest's and CTest's way
    return "skipped" if is_skipped else "passed"


def read_cases(
    tests: list[ElementTree.Element], make_case: Callable[[str, str, CaseStatus], ParsedCase] | None = None
) -> RunnerResult:
    """Reads `testcase` elements. `make_case` builds a case from the class name, the name and the status."""
    cases, unloadable = [], []
    for test in tests:
        owner = test.get("classname", "")
        name = test.get("name", "")
        status = status_of(test)
        if name in _LOAD_ERRORS:
            unloadable.append(test.get("file", owner))
        elif owner in (name, "test") and is_script(name):  # vitest and Node put a file in the place of its tests
            if status == "failed":
                unloadable.append(name)
        elif make_case:
            cases.append(make_case(owner, name, status))
        else:
            case = case_from_titles([name] if owner == name else [owner, name], status)
            cases.append(case._replace(file=test.get("file", "")))
    return RunnerResult.of(cases, unloadable)
