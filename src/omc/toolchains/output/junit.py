"""Finds and reads JUnit XML."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

from omc.toolchains.model import CaseStatus
from omc.toolchains.output.readers import java_case, pytest_case, split_classes
from omc.toolchains.output.results import Named, Result, is_script, titled

MAX_BYTES = 50_000_000
_MAX_ENTRIES = 5_000
_FOLDERS = (".", "reports", "test-reports", "test-results", "build", "coverage")
_REPORT_NAME = re.compile(r"(?i)(?:.*junit.*|test.*|report|results)\.xml")
_JVM_OUTPUT = ("BUILD SUCCESS", "BUILD FAIL", "Tests run: ", "> Task :")
_JVM_MANIFESTS = ("pom.xml", "settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
_NOT_MODULES = ("src", "target", "build", "node_modules", "vendor", "venv")
_LOAD_ERRORS = ("initializationError", "(unhandled error)")  # from JUnit and bun
_WRITERS = ("pytest", "jest", "vitest", "mocha", "bun", "nextest")


class _NoDoctype(ElementTree.TreeBuilder):
    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        raise ValueError("No report has a DOCTYPE, and its entities could expand without end.")


def written_since(cwd: Path, since_ns: int, output: str) -> Iterator[tuple[str, Path]]:
    """The reports at the usual places, each with its runner if the place tells."""
    places = [("", cwd / folder) for folder in _FOLDERS]
    if any(sign in output for sign in _JVM_OUTPUT) or any((cwd / name).exists() for name in _JVM_MANIFESTS):
        for module in _modules(cwd):
            places += [("maven", module / f"target/{plugin}-reports") for plugin in ("surefire", "failsafe")]
            places += [("gradle", Path(task.path)) for task in _entries(module / "build/test-results")]
    # Gradle does not run tests again whose inputs are unchanged, and so vouches for their old reports.
    tasks = re.findall(r"\n> Task ([\w:.-]*):(\w+) UP-TO-DATE", output)
    vouched = {cwd.joinpath(*project.split(":"), "build/test-results", task) for project, task in tasks}
    for runner, folder in places:
        for entry in _entries(folder):
            if entry.name.endswith(".xml") and (
                entry.name.startswith("TEST-") if runner else _REPORT_NAME.match(entry.name)
            ):
                with suppress(OSError):
                    if folder in vouched or entry.stat().st_mtime_ns >= since_ns:
                        yield runner, Path(entry.path)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(islice(entries, _MAX_ENTRIES), key=lambda entry: entry.name)
    except OSError:
        return []


def _modules(cwd: Path) -> Iterator[Path]:
    """Folders that were built, nearest first. It goes at most three levels below one that has a manifest."""
    queue, budget = [(cwd, 0)], _MAX_ENTRIES
    for folder, depth in queue:
        entries = _entries(folder)
        names = {entry.name for entry in entries}
        if names & {"target", "build"}:
            yield folder
        if (budget := budget - len(entries)) < 0:
            return
        depth = 0 if names.intersection(_JVM_MANIFESTS) else depth
        for entry in entries if depth < 3 else ():
            if entry.is_dir(follow_symlinks=False) and entry.name[0] != "." and entry.name not in _NOT_MODULES:
                queue.append((Path(entry.path), depth + 1))


def read_report(path: Path, runner: str = "") -> tuple[str, Result] | None:
    """The runner that wrote a report (empty if unknown) and its result. None if it is not a usable report."""
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            return None
        text = path.read_text("utf-8-sig", "replace")
        root = ElementTree.fromstring(text, ElementTree.XMLParser(target=_NoDoctype()))
    except (OSError, ValueError, ElementTree.ParseError):
        return None
    if root.tag not in ("testsuites", "testsuite"):
        return None
    title = (root.get("name") or next(root.iter("testsuite"), root).get("name", "")).lower()
    runner = runner or next((name for name in _WRITERS if re.match(rf"{name}(?: tests?|-run)?$", title)), "")
    if root.find("testsuite/properties/property[@name='go.version']") is not None:
        runner = "go"
    tests = [test for test in root.iter("testcase") if test.get("name")]
    return runner, _pytest_result(tests) if runner == "pytest" else _result(tests, runner)


def _status(test: ElementTree.Element) -> CaseStatus:
    if test.find("skipped[@type='todo']") is not None:
        return "skipped"
    tags = {child.tag for child in test}
    is_skipped = "skipped" in tags or test.get("status") in ("notrun", "disabled")  # GoogleTest's and CTest's way
    return "failed" if tags & {"failure", "error"} else "skipped" if is_skipped else "passed"


def _result(tests: list[ElementTree.Element], runner: str) -> Result:
    cases, unloadable = [], []
    for test in tests:
        owner, name, status = test.get("classname", ""), test.get("name", ""), _status(test)
        if name in _LOAD_ERRORS:
            unloadable.append(test.get("file", owner))
        elif owner in (name, "test") and is_script(name):  # vitest and Node put a file in the place of its tests
            unloadable += [name] if status == "failed" else []
        elif runner in ("maven", "gradle"):
            cases.append(java_case(owner, name, status))
        elif runner == "vitest":
            cases.append(titled(name.split(" > "), status, owner))
        else:
            case = titled([name] if owner == name else [owner, name], status)
            cases.append(case._replace(file=test.get("file", "")))
    return Result.of(cases, unloadable)


def _pytest_result(tests: list[ElementTree.Element]) -> Result:
    cases: dict[str, Named] = {}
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
            case = pytest_case("::".join([file, *classes, name]), _status(test))
            if case.id not in cases or case.status == "failed":  # a failed teardown is a second element
                cases[case.id] = case
    return Result.of(list(cases.values()), unloadable)
