"""Maven and Gradle. A module is checked from the root of its build, which knows the modules that it needs."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from omc.sandbox.needs import SandboxNeeds
from omc.toolchains.base import ANY_FLAGS, Commands, FailureSigns, Files, Runner, Toolchain
from omc.toolchains.ecosystems.jvm_selection import JVM_FILE, gradle_command, maven_command
from omc.toolchains.folder import Detected, Folder
from omc.toolchains.languages.java import JAVA
from omc.toolchains.languages.kotlin import KOTLIN
from omc.toolchains.model import CaseStatus, Package
from omc.toolchains.output import junit
from omc.toolchains.output.formats import OutputFormat
from omc.toolchains.output.results import (
    ParsedCase,
    RunnerResult,
    failures,
    statuses,
    without_parameters,
)
from omc.toolchains.output.runners import SummaryReader, matching
from omc.toolchains.output.text import RunText, line_pattern
from omc.toolchains.wanted_tests import WantedTests

_GRADLE_SETTINGS = ("settings.gradle", "settings.gradle.kts")
GRADLE_FILES = ("build.gradle", "build.gradle.kts", *_GRADLE_SETTINGS)
_JVM_OUTPUT = ("BUILD SUCCESS", "BUILD FAIL", "Tests run: ", "> Task :")
_NOT_MODULES = ("src", "target", "build", "node_modules", "vendor", "venv")
_JVM_MANIFESTS = ("pom.xml", *GRADLE_FILES)
_GRADLE_OPTIONS = "--rerun-tasks --continue --no-daemon --console=plain"
_MAX_BUILD_FILES = 100
_MULTIPLATFORM_PLUGIN = re.compile(r"""(?im)^.*\b(id|kotlin|alias|plugin)[ (:]+["']?[\w.-]*multiplatform\b""")
_JVM_PLUGIN = re.compile(r"""(?i)\bplugins\s*\{[^}]*(java|jvm|android|application|groovy|scala)|\bapply\W+plugin""")
_REPORT_NAME = re.compile("TEST-")
_JAVA_METHOD = r"(?P<owner>[\w.$]+)\.(?P<method>[a-z_].*)"


def java_case(owner: str, method: str, status: CaseStatus) -> ParsedCase:
    """A case whose file is guessed from its class, without the source folder."""
    return ParsedCase(
        f"{owner}.{method}", without_parameters(method), status, owner.partition("$")[0].replace(".", "/") + ".java"
    )


def maven_failures(run: RunText) -> Iterator[ParsedCase]:
    for test in line_pattern(r"\[ERROR\] (?!Tests run:)(\S+) +(?:-- )?Time elapsed: .* <<< \w+!").findall(run.body):
        # Surefire 2 writes `method(Class)`, and 3 writes `Class.method`.
        if match := re.match(r"(?P<method>[^.(]+)\((?P<owner>[\w.$]+)\)$", test) or re.match(_JAVA_METHOD, test):
            yield java_case(match["owner"], match["method"], "failed")


def _built_modules(cwd: Path, output: str) -> Iterator[Path]:
    """The folders that hold build output, nearest first. It looks at most three levels below each manifest."""
    is_jvm_build = any(sign in output for sign in _JVM_OUTPUT) or any((cwd / name).exists() for name in _JVM_MANIFESTS)
    if not is_jvm_build:
        return
    queue = [(cwd, 0)]
    entries_left = junit.MAX_ENTRIES
    for folder, depth in queue:
        entries = junit.first_entries(folder)
        names = {entry.name for entry in entries}
        if names & {"target", "build"}:
            yield folder
        entries_left -= len(entries)
        if entries_left < 0:
            return
        if names.intersection(_JVM_MANIFESTS):
            depth = 0
        if depth >= 3:
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and entry.name[0] != "." and entry.name not in _NOT_MODULES:
                queue.append((Path(entry.path), depth + 1))


def _with_unfinished_modules(result: RunnerResult, output: str) -> RunnerResult:
    """Notes the modules that Maven skipped, and those that failed for another reason than a failing test."""
    unfinished = re.findall(r"\n\[INFO\] (.+?) \.* ?SKIPPED\s*(?=\n)", output)
    failed_goal = r"\n\[ERROR\] Failed to execute goal (?:.*? )?on project (\S+): (?!There are test failures)"
    unfinished += re.findall(failed_goal, output)
    if re.search(r"The forked VM terminated without|There was a timeout (or other error )?in the fork", output):
        unfinished.append("a forked VM")
    return replace(result, unfinished=unfinished)


def _with_retries_as_flaky(result: RunnerResult, output: str) -> RunnerResult:
    """A report has one case for each try of a test. If the build succeeded, one that passed in the end is flaky."""
    passed = {case.id for case in result.cases if case.status == "passed"}
    flaky = {case.id: case._replace(status="passed") for case in failures(result.cases) if case.id in passed}
    if not flaky or re.search(r"BUILD FAILED|FAILURE: Build", output):
        return result
    cases = [*(case for case in result.cases if case.id not in flaky), *flaky.values()]
    return replace(result, counts=statuses(cases), cases=cases, flaky=list(flaky))


def _test_tasks(root: Folder) -> str:
    """`test`, and the task of Kotlin Multiplatform modules, which have no `test`."""
    paths = [path for path in root.commit.paths_containing("build.gradle") if path.startswith(root.join(""))]
    scripts = [re.sub(r".*\bapply[ (]false.*", "", root.commit.read(path)) for path in sorted(paths)[:_MAX_BUILD_FILES]]
    multiplatform = [script for script in scripts if _MULTIPLATFORM_PLUGIN.search(script)]
    if not multiplatform:
        return "test"
    # `allTests` may need a browser or a simulator.
    task = "jvmTest" if all(re.search(r"\bjvm\s*(\(\s*\)|\{)", script) for script in multiplatform) else "allTests"
    has_plain_module = any(_JVM_PLUGIN.search(script) for script in scripts if script not in multiplatform)
    return f"test {task}" if has_plain_module else task


MAVEN = OutputFormat(
    "maven",
    SummaryReader(
        r"(?:\[\w+\] )?Tests (run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+)(?:, Flakes: \d+)?"
        r"|\[INFO\] No tests to run\.|\[INFO\] Tests are skipped\.",
        failed=maven_failures,
    ),
    read_report=partial(junit.read_cases, make_case=java_case),
    revise=_with_unfinished_modules,
)
GRADLE = OutputFormat(
    "gradle",
    SummaryReader(
        r"(\d+ tests? completed, \d.*)|> Task \S*:test (?:NO-SOURCE|SKIPPED)",
        failed=matching(r"(?P<scope>[\w.$]+) > (?P<title>.+) FAILED", java_case),
        uncounted=r"> Task \S*:(?:test|jvmTest)(?: UP-TO-DATE| FROM-CACHE)?",
    ),
    read_report=partial(junit.read_cases, make_case=java_case),
    revise=_with_retries_as_flaky,
)
_JAVA_TESTS = "*Test.java *Tests.java *Test.kt"
_JDK = SandboxNeeds(
    installations=(".sdkman", ".jenv", ".jdks", "Library/Java"),
    code_variables=("CLASSPATH", "(JAVA|JDK)_HOME", "SDKMAN_DIR"),
)


class _JvmToolchain(Toolchain):
    languages = (JAVA, KOTLIN)
    failure_signs = FailureSigns(
        missing=(r"COMPILATION ERROR|Compilation (failed|error)", r"\.(NoSuchMethod|NoClassDefFound)Error\b"),
        assertion=(r"^\[ERROR\] (?!Tests run).*<<< FAILURE!$", r"\b(ComparisonFailure|MultipleFailuresError)\b"),
        crash=(r"^\s*(Caused by: )?([a-z]\w*\.)+[A-Z]\w*(Exception|Error)(:| at |$)",),
    )

    def test_id_prefixes(self, path: str, test: str) -> Iterator[str]:
        if match := JVM_FILE.fullmatch(path):
            yield match[1].replace("/", ".")


class Maven(_JvmToolchain):
    names = ("maven",)
    manifests = ("pom.xml",)
    commands = Commands(
        runners=(
            Runner(
                "test",
                rf"(mvn|\./mvnw){ANY_FLAGS} (test|verify)",
                r"-B -o -am -pl=\S+ -Dtest=.+ -Dmaven\.test\.failure\.ignore=true --(batch-mode|offline|fail-at-end)",
                operands="test|verify",
            ),
        )
    )
    output_formats = (MAVEN,)
    files = Files(tests=_JAVA_TESTS, runner_settings=".mvn/ junit-platform.properties", build_folders=("target",))
    sandbox = _JDK + SandboxNeeds(
        installations=(".m2/toolchains.xml",),
        caches={"maven": (".m2/repository", ".m2/wrapper")},
        code_variables=("(MAVEN|M2)_HOME",),
        credential_files=(".m2/settings.xml", ".m2/settings-security.xml"),
        project_settings_files=(".mvn/settings.xml",),
        registry_variables=("(MAVEN|MVNW)_.+",),
    )

    def detect(self, folder: Folder) -> Detected | None:
        if not folder.has("pom.xml"):
            return None
        root = folder
        for above in folder.with_parents[1:]:
            if above.includes(root, re.findall(r"<module>\s*([^<\s]+)", above.read("pom.xml"))):
                root = above
        maven = "./mvnw" if root.has("mvnw") else "mvn"
        # `target` is not kept: Maven would still run the compiled class of a deleted test.
        # Without the property, a failing test would keep the modules that depend on its own from being tested.
        checks = root.checks([("test", f"{maven} -B test --fail-at-end -Dmaven.test.failure.ignore=true")])
        return Detected(Package(toolchain="maven", cwd=root.path, checks=checks, caches=("~/.m2",)))

    def selecting_command(self, command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
        return maven_command(command, wanted)

    def find_reports(self, cwd: Path, since_ns: int, output: str) -> Iterator[tuple[str, Path]]:
        for module in _built_modules(cwd, output):
            for plugin in ("surefire", "failsafe"):
                for path in junit.xml_files(module / f"target/{plugin}-reports", _REPORT_NAME, since_ns):
                    yield MAVEN.name, path

    def logins_in_checks(self, env: Mapping[str, str], read_home_file: Callable[[str], str]) -> Sequence[str]:
        return (".m2/", "MAVEN_", "MVNW_")


class Gradle(_JvmToolchain):
    names = ("gradle",)
    manifests = GRADLE_FILES
    commands = Commands(
        runners=(
            Runner(
                "test",
                rf"(gradle|\./gradlew){ANY_FLAGS} (:[\w:-]+:)?(test|check|allTests|jvmTest)",
                "--(tests|rerun|rerun-tasks|continue|no-daemon|console|offline|info)",
                operands=r"\S*[A-Z]\w*Tests?\S*|allTests|jvmTest",
            ),
        )
    )
    output_formats = (GRADLE,)
    files = Files(tests=_JAVA_TESTS, runner_settings="junit-platform.properties", disposable=(".gradle",))
    sandbox = _JDK + SandboxNeeds(
        installations=(".gradle/jdks/*", "Android/Sdk", "Library/Android/sdk"),
        caches={"gradle": (".gradle/caches", ".gradle/wrapper")},
        moved_by={"GRADLE_USER_HOME": ".gradle"},
        code_variables=("(GRADLE|ANDROID)_HOME", "ANDROID_SDK_?ROOT"),
        settings_files=(".gradle/gradle.properties",),
        credential_files=(".gradle/init.gradle", ".gradle/init.gradle.kts", ".gradle/init.d"),
        registry_variables=("ORG_GRADLE_PROJECT_.+",),
    )

    def detect(self, folder: Folder) -> Detected | None:
        if not folder.has(*GRADLE_FILES):
            return None
        root = next((above for above in folder.with_parents if above.has(*_GRADLE_SETTINGS)), folder)
        gradle = "./gradlew" if root.has("gradlew") else "gradle"
        checks = root.checks([("test", f"{gradle} {_test_tasks(root)} {_GRADLE_OPTIONS}")])
        keeps = (root.join(".gradle"),)
        return Detected(Package(toolchain="gradle", cwd=root.path, checks=checks, caches=("~/.gradle",), keeps=keeps))

    def selecting_command(self, command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
        return gradle_command(command, wanted)

    def find_reports(self, cwd: Path, since_ns: int, output: str) -> Iterator[tuple[str, Path]]:
        # Gradle does not run tests again whose inputs are unchanged, so their old reports still hold.
        tasks = re.findall(r"\n> Task ([\w:.-]*):(\w+) UP-TO-DATE", output)
        up_to_date = {cwd.joinpath(*project.split(":"), "build/test-results", task) for project, task in tasks}
        for module in _built_modules(cwd, output):
            for task in junit.first_entries(module / "build/test-results"):
                folder = Path(task.path)
                for path in junit.xml_files(folder, _REPORT_NAME, 0 if folder in up_to_date else since_ns):
                    yield GRADLE.name, path

    def logins_in_checks(self, env: Mapping[str, str], read_home_file: Callable[[str], str]) -> Sequence[str]:
        return (".gradle/", "ORG_GRADLE_PROJECT_")
