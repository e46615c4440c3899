"""CMake and CTest."""

import os
import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from omc.toolchains.base import Commands, EnvChanges, Files, MixedFile, Runner, Toolchain
from omc.toolchains.ecosystems.native import common
from omc.toolchains.folder import Detected, Folder
from omc.toolchains.languages.c import CPP, C
from omc.toolchains.model import CaseStatus, CheckKind, Package
from omc.toolchains.output.formats import OutputFormat
from omc.toolchains.output.results import ParsedCase, RunnerResult
from omc.toolchains.output.text import RunText, line_pattern, split_runs
from omc.toolchains.wanted_tests import WantedTests, after_program, any_of
from omc.toolchains.working_folder import WorkingFolder

MANIFEST = "CMakeLists.txt"
_ADDS_A_TEST = re.compile(r"\b(add_test|\w+_(discover|add)_tests)\s*\(", re.I)
_ENABLES_TESTING = re.compile(r"\benable_testing\s*\(|\binclude\s*\(\s*CTest\s*\)", re.I)
_OPTION = re.compile(r"""\b(?:\w*option)\s*\(\s*([\w${}]+)\s+(?:"[^"]*"\s*)?([^\s)]*)""", re.I)
_ASKED_FOR = re.compile(r"\bif\s*\(\s*(?:\$\{)?(\w+)\}?\s*\)", re.I)
_TURNS_TESTS_ON = re.compile(r"(?:(.+?)_)??(?:(?:BUILD|ENABLE|WITH)_?)?(?:UNIT_?)?TEST(?:S|ING)?", re.I)
_OTHER_TESTS = re.compile(r"(^|_)(NO|DISABLE|SKIP|WITHOUT|INSTALL|BUILD|ENABLE|WITH|USE)(_|$)|FUZZ|CUDA|PERF", re.I)
_CLOSING = r"\d+% tests passed(?:, (\d+) tests? failed)? out of (\d+)|No tests were found!!!"
_RESULT = r" *(?:\d+/\d+ )? *Test +#(\d+): (.+?) \.+([^.].*?) +[\d.]+ sec"


def _read_ctest(text: str, cut: bool) -> list[RunnerResult]:
    return [_ctest_run(run, cut) for run in split_runs(text, _CLOSING)]


def _ctest_run(run: RunText, cut: bool) -> RunnerResult:
    last_tries = {int(number): (name, word) for number, name, word in line_pattern(_RESULT).findall(run.body)}
    cases = [ParsedCase(name, name, _status(word)) for _, (name, word) in sorted(last_tries.items())]
    result = RunnerResult.of(cases)
    if cut or not cases:
        failed, total = (int(number or 0) for number in run.closing.groups())
        result.counts = Counter({"passed": total - failed, "failed": failed})
    return result


def _status(word: str) -> CaseStatus:
    if word.strip() == "Passed":
        return "passed"
    return "skipped" if word.endswith(("Skipped", "(Disabled)")) else "failed"


def _test_options(texts: Mapping[str, str]) -> list[str]:
    """The options that turn the project's ordinary tests on, where they are not on by default."""
    project = re.search(r"\bproject\s*\(\s*\"?([\w-]+)", texts.get(MANIFEST, ""), re.I)
    declared = [option for text in texts.values() for option in _OPTION.findall(text)]
    declared += [(name, "") for name in sorted(_undeclared_switches("\n".join(texts.values())))]
    prefixes: dict[str, str] = {}
    already_on = set()
    for written, default in declared:
        name = written.replace("${PROJECT_NAME}", project[1]) if project else written
        if "$" not in name and (match := _TURNS_TESTS_ON.fullmatch(name)) and not _OTHER_TESTS.search(match[1] or ""):
            prefixes[name] = match[1] or ""
            if default.upper() in ("ON", "TRUE", "YES", "1"):
                already_on.add(name)
    # Beside FOO_TESTS, a longer FOO_SLOW_TESTS is for tests that are not run as a rule.
    shortest = min(map(len, prefixes.values()), default=0)
    return [f"-D{name}=ON" for name, prefix in prefixes.items() if len(prefix) == shortest and name not in already_on]


def _undeclared_switches(text: str) -> set[str]:
    """The variables that an `if` asks for and that no file sets, so that only the command line can."""
    known = set(re.findall(r"\b(?:\w*option|set)\s*\(\s*(\w+)", text, re.I))
    if re.search(r"\binclude\s*\(\s*CTest\s*\)", text, re.I):
        known.add("BUILD_TESTING")
    return set(_ASKED_FOR.findall(text)) - known


def _source_and_test_folder(texts: Mapping[str, str]) -> tuple[str, str]:
    """The folder to configure, and the part of the build folder in which testing is enabled."""
    enabling = [name for name, text in texts.items() if _ENABLES_TESTING.search(text)]
    if not enabling or any(name == MANIFEST or not name.endswith(MANIFEST) for name in enabling):
        return ".", ""
    folder = posixpath.dirname(enabling[0])
    is_added = re.search(rf"add_subdirectory\s*\([^)]*\b{re.escape(folder.partition('/')[0])}\b", texts[MANIFEST], re.I)
    is_own_project = re.search(r"\bproject\s*\(", texts[enabling[0]], re.I)
    return (folder, "") if is_own_project and not is_added else (".", f"/{folder}")


class CMake(Toolchain):
    names = ("cmake",)
    manifests = (MANIFEST,)
    languages = (C, CPP)
    commands = Commands(
        runners=(
            Runner(
                "test",
                "ctest",
                r"-[RELCV]+ -LE -j\d* --(test-dir|output-on-failure|parallel|timeout|no-tests|rerun-failed|preset)",
            ),
            Runner(
                "build", r"cmake(?= (-[SBD]|--build|--preset))", r"-[SB] -j\d* -D\w*(?i:test)\w*=ON --(build|parallel)"
            ),
            Runner("lint", r"clang-tidy|cppcheck|clang-format(?=.* (--dry-run|-n)( |$))", "-[pn] --(dry-run|Werror)"),
        ),
    )
    output_formats = (OutputFormat("ctest", _read_ctest, echoes=("Test project .*", _CLOSING)),)
    failure_signs = common.FAILURE_SIGNS
    files = Files(
        tests="*_tests.c *_tests.cc *_tests.cpp *_unittest.c* *Test.cpp *Tests.cpp",
        runner_settings="CTestConfig.cmake CTestCustom.cmake* CMakePresets.json .clang-tidy",
        mixed=(
            MixedFile(
                MANIFEST,
                "runner",
                common.put_back_calls(
                    r"(?P<function>add_test|set_tests_properties|set_property(?=\s*\(\s*TEST\s))"
                    r"\s*\(\s*(?:(?:NAME|TEST)\s+)?(?P<test>[^\s)]+)"
                ),
            ),
        ),
        build_folders=("cmake-build-*",),
        disposable=("omc-cmake",),
    )
    sandbox = common.SANDBOX

    def detect(self, folder: Folder) -> Detected | None:
        if not folder.has(MANIFEST):
            return None
        root = common.topmost(folder, MANIFEST)
        inputs = common.build_files(root, MANIFEST, ".cmake")
        texts = common.texts_of(root, inputs)
        has_tests = has_ctest_tests(root)
        is_project = re.search(r"\bproject\s*\(", texts.get(MANIFEST, ""), re.I)
        if not is_project or common.is_built_by_another_tool(root):
            return None
        if not has_tests and root.has(*common.OTHER_MANIFESTS, "meson.build"):
            return None
        build = common.build_folder(root, "cmake")
        source, tested = _source_and_test_folder(texts)
        # One command, so that no test can run a program that an earlier round built.
        steps = [["cmake", "-S", source, "-B", build, *_test_options(texts)], ["cmake", "--build", build]]
        if has_tests:
            steps.append(["ctest", "--test-dir", build + tested, "--output-on-failure"])
        kind: CheckKind = "test" if has_tests else "build"
        package = Package(
            toolchain="cmake",
            cwd=root.path,
            setup=(common.start_afresh(root, build, inputs),),
            checks=root.checks([(kind, " && ".join(map(shlex.join, steps)))]),
            keeps=(root.join(build),),
        )
        return Detected(package)

    def detect_without_manifest(self, folder: Folder) -> Detected | None:
        """A library of headers may have a build only for its tests."""
        tests = (folder.child(name) for name in ("test", "tests") if not folder.has(MANIFEST))
        return next((self.detect(each) for each in tests if has_ctest_tests(each)), None)

    def folders_built_by(self, command: Sequence[str]) -> Iterator[str]:
        if command[0] != "cmake":
            return
        yield from (value for option, value in pairwise(command) if option in ("-B", "--build"))
        yield from (word[2:] for word in command if re.match("-B.", word))
        if ".." in command and not any(word.startswith("-B") for word in command):
            yield "."

    def environment(self, where: WorkingFolder) -> EnvChanges:
        if not any(package.toolchain == "cmake" for package in where.packages):
            return {}
        return {"CMAKE_BUILD_PARALLEL_LEVEL": where.env.get("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count() or 1))}

    def reporting_environment(self, env: Mapping[str, str], scratch: Path) -> EnvChanges:
        return {"CTEST_OUTPUT_ON_FAILURE": "1", "CTEST_PROGRESS_OUTPUT": None}

    def selecting_command(self, command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
        start = after_program(command, "ctest")
        if not start or not wanted.cases or {"-R", "--tests-regex", "-I", "-S", "--build-and-test"} & set(command):
            return None
        return [*command[:start], "-R", f"^({any_of(wanted.names)})$", *command[start:]]


def has_ctest_tests(root: Folder) -> bool:
    texts = common.texts_of(root, common.build_files(root, MANIFEST, ".cmake"))
    return MANIFEST in texts and any(map(_ADDS_A_TEST.search, texts.values()))
