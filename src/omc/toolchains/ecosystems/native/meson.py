"""Meson."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from omc.toolchains.base import Commands, Files, MixedFile, Runner, Toolchain
from omc.toolchains.ecosystems.native import common
from omc.toolchains.ecosystems.native.cmake import has_ctest_tests
from omc.toolchains.folder import Detected, Folder
from omc.toolchains.model import CaseStatus, CheckKind, Package
from omc.toolchains.output.formats import OutputFormat
from omc.toolchains.output.results import ParsedCase, RunnerResult
from omc.toolchains.output.text import RunText, line_pattern, split_runs
from omc.toolchains.wanted_tests import WantedTests, after_program

MANIFEST = "meson.build"
_OPTION_FILES = ("meson.options", "meson_options.txt")
_TEST_OPTION = re.compile(r"option\s*\(\s*'((?:(?:build|enable|with)[_-])?(?:unit[_-]?)?test(?:s|ing)?)'([^)]*)")
_STATUS: dict[str, CaseStatus] = {"OK": "passed", "EXPECTEDFAIL": "passed", "SKIP": "skipped", "IGNORED": "skipped"}
_TOTALS: dict[str, CaseStatus] = {"Ok": "passed", "Expected Fail": "passed", "Skipped": "skipped", "Ignored": "skipped"}
_RESULT = r" *(\d+)/\d+ (.+?) ++(OK|FAIL|SKIP|IGNORED|EXPECTEDFAIL|UNEXPECTEDPASS|TIMEOUT|ERROR|INTERRUPT) +[\d.]+ ?s.*"
_CLOSING = r"(Ok: +\d+(?:\n[A-Z][A-Za-z ]+: +\d+)+)|No (?:suitable )?tests defined\."


def _read_meson(text: str, cut: bool) -> list[RunnerResult]:
    return [_meson_run(run) for run in split_runs(text, _CLOSING)]


def _meson_run(run: RunText) -> RunnerResult:
    counts: Counter[CaseStatus] = Counter()
    for word, number in re.findall(r"(.+): +(\d+)", run.closing[1] or ""):
        counts[_TOTALS.get(word, "failed")] += int(number)
    # The failures are listed twice, under the same numbers.
    results = {number: (title, word) for number, title, word in line_pattern(_RESULT).findall(run.body)}
    cases = [ParsedCase(title, _own_name(title), _STATUS.get(word, "failed")) for title, word in results.values()]
    return RunnerResult(+counts, sorted(cases))


def _own_name(title: str) -> str:
    """The name in `project:suite / name`, or in the newer `suite - project:name`."""
    return re.sub(r"^\S+ / |^(\S+ - )?[\w.+-]+:(?!:)", "", title, count=1)


def _test_options(root: Folder) -> Iterator[str]:
    for name, rest in _TEST_OPTION.findall(root.read(*_OPTION_FILES)):
        if re.search(r"value\s*:\s*'?false", rest):
            yield f"-D{name}=true"
        elif re.search(r"value\s*:\s*'disabled'", rest):
            yield f"-D{name}=enabled"


class Meson(Toolchain):
    names = ("meson",)
    manifests = (MANIFEST,)
    commands = Commands(
        runners=(
            Runner("test", r"meson test|ninja(?=.* test$)", "-[Ct] --(print-errorlogs|suite|no-suite|num-processes)"),
            Runner("build", r"meson (setup|compile)|ninja(?=( -C \S+)?$)", r"-C -D[\w-]*test\w*=(true|enabled)"),
        ),
    )
    output_formats = (OutputFormat("meson", _read_meson, echoes=(_RESULT.replace("(", "(?:"), _CLOSING)),)
    files = Files(
        mixed=(MixedFile(MANIFEST, "runner", common.put_back_calls(r"(?P<function>test)\s*\(\s*(?P<test>[^,]+)")),),
        build_folders=("builddir",),
        disposable=("omc-meson",),
    )
    sandbox = common.SANDBOX

    def detect(self, folder: Folder) -> Detected | None:
        if not folder.has(MANIFEST):
            return None
        root = common.topmost(folder, MANIFEST)
        inputs = common.build_files(root, MANIFEST, *_OPTION_FILES)
        texts = common.texts_of(root, inputs)
        has_tests = any(re.search(r"^\s*test\s*\(", text, re.M) for text in texts.values())
        # A project with two build systems has the same tests in both.
        if "project" not in texts.get(MANIFEST, "") or common.is_built_by_another_tool(root) or has_ctest_tests(root):
            return None
        if not has_tests and root.has(*common.OTHER_MANIFESTS):
            return None
        build = common.build_folder(root, "meson")
        steps = [["meson", "setup", build, *_test_options(root)], ["meson", "compile", "-C", build]]
        if has_tests:
            steps.append(["meson", "test", "-C", build, "--print-errorlogs"])
        kind: CheckKind = "test" if has_tests else "build"
        package = Package(
            toolchain="meson",
            cwd=root.path,
            setup=(common.start_afresh(root, build, inputs),),
            checks=root.checks([(kind, " && ".join(map(shlex.join, steps)))]),
            keeps=(root.join(build),),
        )
        return Detected(package)

    def folders_built_by(self, command: Sequence[str]) -> Iterator[str]:
        if command[0] in ("meson", "ninja"):
            yield from (value for option, value in pairwise(command) if option == "-C")

    def selecting_command(self, command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
        start = after_program(command, "meson")
        are_plain = all(re.fullmatch(r"\w[^:*?\[]*", name) for name in wanted.names)  # it reads these signs itself
        if not start or list(command[start : start + 1]) != ["test"] or not wanted.cases or not are_plain:
            return None
        return [*command, *wanted.names]
