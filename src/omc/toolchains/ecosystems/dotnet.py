""".NET: a project is built and tested through the solution that names it."""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from omc.sandbox.needs import SandboxNeeds
from omc.toolchains.base import Commands, EnvChanges, FailureSigns, Files, Runner, Toolchain
from omc.toolchains.folder import VENDORED_OR_TEST_DATA, Detected, Folder
from omc.toolchains.languages.csharp import CSHARP
from omc.toolchains.model import CaseStatus, CheckKind, Package, Setup
from omc.toolchains.output import junit
from omc.toolchains.output.formats import OutputFormat
from omc.toolchains.output.results import ParsedCase, RunnerResult, without_parameters
from omc.toolchains.output.runners import SummaryReader, matching
from omc.toolchains.wanted_tests import WantedTests, after_program
from omc.toolchains.working_folder import WorkingFolder

SOLUTIONS = (".sln", ".slnx")
PROJECTS = (".csproj", ".fsproj", ".vbproj")
_SHARED_SETTINGS = ("Directory.Build.props", "Directory.Packages.props", "global.json", "packages.lock.json")
_TEST_PROJECT = re.compile(r"Microsoft\.NET\.Test\.Sdk|<IsTestProject>\s*true|\b(MSTest|xunit|NUnit|TUnit)\b", re.I)
_OPTIONS = "-[cf] --(no-build|no-restore|nologo|configuration|framework|filter|verbosity|solution|project)"
_TRX_STATUS: dict[str, CaseStatus] = {"Passed": "passed", "NotExecuted": "skipped", "Inconclusive": "skipped"}
_QUIET = {
    **dict.fromkeys(("DOTNET_CLI_TELEMETRY_OPTOUT", "DOTNET_NOLOGO", "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE"), "1"),
    # Build servers would outlive the command, and serve another checkout from inside this one's sandbox.
    "MSBUILDDISABLENODEREUSE": "1",
    "UseSharedCompilation": "false",
}


def _case(owner: str, title: str, status: CaseStatus) -> ParsedCase:
    """Some frameworks put the class before a test's name, and some do not."""
    test_id = title if not owner or title.startswith(f"{owner}.") else f"{owner}.{title}"
    name = without_parameters(title)
    return ParsedCase(test_id, name if " " in name else name.rpartition(".")[2], status)


def _read_trx(path: Path) -> RunnerResult | None:
    root = junit.parse_xml(path)
    if root is None or not root.tag.endswith("TestRun"):
        return None
    owners = {
        test.get("id"): method.get("className", "")
        for test in root.iterfind("{*}TestDefinitions/{*}UnitTest")
        for method in test.iterfind("{*}TestMethod")
    }
    cases = []
    for test in root.iterfind("{*}Results/{*}UnitTestResult"):
        status = _TRX_STATUS.get(test.get("outcome", ""), "failed")
        cases.append(_case(owners.get(test.get("testId"), ""), test.get("testName", ""), status))
    return RunnerResult.of(sorted(cases))


DOTNET_TEST = OutputFormat(
    "dotnet",
    SummaryReader(
        # VSTest's short form, its long form, and Microsoft.Testing.Platform's.
        r"(?:(?:Passed|Failed|Skipped)! +- |Total tests: \d+\n +"
        r"|Test run summary: .*\n(?: +error: \d+\n)? +total: \d+\n +)"
        r"((?i:passed|failed|skipped): +\d+.*(?:\n +(?i:passed|succeeded|failed|skipped): \d+)*)"
        r"|No test (?:is available in|matches the given testcase filter) .*",
        failed=matching(r"(?:  Failed|failed) (?P<title>.+?) [\[(][<\d][^\[(\n]*s[\])]", _case),
    ),
    requested_report="*.trx",
    read_own_report=_read_trx,
)


def _below(folder: Folder, suffixes: Sequence[str]) -> list[str]:
    """The paths of the solutions or projects in and below the folder, shallowest first."""
    paths = {path for suffix in suffixes for path in folder.commit.paths_containing(suffix) if path.endswith(suffix)}
    own = (path for path in paths if path.startswith(folder.join("")) and not VENDORED_OR_TEST_DATA.search(path))
    return sorted(own, key=lambda path: (path.count("/"), path))


def _projects_of(folder: Folder, path: str) -> list[str]:
    """The projects that a solution or a project names."""
    named = re.findall(r'"([^"\n]+\.(?:cs|fs|vb)proj)"', folder.commit.read(path))
    paths = (posixpath.normpath(posixpath.join(posixpath.dirname(path), name.replace("\\", "/"))) for name in named)
    return [project for project in paths if project in folder.commit.files]


def _is_test_project(folder: Folder, path: str) -> bool:
    return bool(re.search(r"Tests?\.\w+proj$", path) or _TEST_PROJECT.search(folder.commit.read(path)))


def _best_solution(folder: Folder, solutions: Sequence[str]) -> str:
    """The one with most test projects, and of those the smallest, which is least likely to need another system."""

    def rank(solution: str) -> tuple[int, int]:
        projects = _projects_of(folder, solution)
        return -sum(_is_test_project(folder, project) for project in projects), len(projects)

    return min(solutions, key=rank)


def _package(folder: Folder, targets: Sequence[str]) -> Detected:
    """The package in `folder` that restores, builds and tests these solutions or projects."""
    projects = list(targets)
    for path in projects:
        projects += [project for project in _projects_of(folder, path) if project not in projects]
    commands: list[tuple[CheckKind, str]] = []
    names = [shlex.quote(folder.relative(target)) for target in targets]
    for target, name in zip(targets, names, strict=True):
        is_solution = target.endswith(SOLUTIONS)
        members = _projects_of(folder, target) if is_solution else [target]
        has_tests = any(_is_test_project(folder, member) for member in members)
        if is_solution or not has_tests:  # `dotnet test` builds only what the tests need
            commands.append(("build", f"dotnet build {name}"))
        if has_tests:
            commands.append(("test", f"dotnet test {_option_for(folder, is_solution)}{name}"))
    folders = [Folder(folder.commit, posixpath.dirname(path)) for path in projects if path.endswith(PROJECTS)]
    settings = {path for each in folders for above in each.with_parents for path in above.has(*_SHARED_SETTINGS)}
    restore = " && ".join(f"dotnet restore {name}" for name in names)
    package = Package(
        toolchain="dotnet",
        cwd=folder.path,
        setup=(Setup(command=restore, label="dotnet restore", cwd=folder.path, inputs=(*projects, *sorted(settings))),),
        checks=folder.checks(commands),
        installers=("dotnet add", "dotnet restore"),
        caches=("~/.nuget/packages", "~/.local/share/NuGet", "~/.dotnet"),
        keeps=tuple(each.join(name) for each in folders for name in ("bin", "obj")),
    )
    return Detected(package)


def _option_for(folder: Folder, is_solution: bool) -> str:
    """With Microsoft.Testing.Platform as its runner, `dotnet test` takes its target only through an option."""
    if not any("Microsoft.Testing.Platform" in above.read("global.json") for above in folder.with_parents):
        return ""
    return "--solution " if is_solution else "--project "


def _solution_package(folder: Folder, solutions: Sequence[str]) -> Detected:
    solution = _best_solution(folder, solutions)
    return _package(Folder(folder.commit, posixpath.dirname(solution)), [solution])


class DotNet(Toolchain):
    names = ("dotnet",)
    manifests = tuple(f"*{suffix}" for suffix in (*SOLUTIONS, *PROJECTS))
    languages = (CSHARP,)
    commands = Commands(
        runners=(
            Runner("test", "dotnet test", _OPTIONS),
            Runner("build", "dotnet build", _OPTIONS),
            Runner("lint", r"dotnet (format(?=.* --verify-no-changes)|csharpier (--)?check)", "--verify-no-changes"),
        ),
        usual_runners=("dotnet test",),
        usual_installers=("dotnet add",),
    )
    output_formats = (DOTNET_TEST,)
    failure_signs = FailureSigns(
        missing=(r": error (CS|FS|BC)\d{4,5}: |System\.(MissingMethod|TypeLoad|NotImplemented)Exception\b",),
        assertion=(r"^\s*(Assert\.\w+(\(\) Failure| failed)|But was: |Expected .* but (found|was) |Shouldly\.)",),
        crash=(r"^\s*([A-Z]\w*\.)+\w*Exception ?: |The active test run was aborted",),
    )
    files = Files(
        tests="*Test.cs *Tests.cs *Tests.fs *Tests.vb",
        test_data="*.Tests/ *.Test/ *.UnitTests/ *.IntegrationTests/ *.verified.*",
        runner_settings="*.runsettings xunit.runner.json",
        loaded_suffixes=(".props", ".targets"),
        build_folders=("obj", "bin", "TestResults"),
    )
    sandbox = SandboxNeeds(
        installations=tuple(
            f".dotnet/{name}" for name in ("dotnet", "sdk", "sdk-manifests", "shared", "host", "packs")
        ),
        caches={"dotnet": (".nuget/packages",)},
        moved_by={"NUGET_PACKAGES": ".nuget/packages"},
        code_variables=("DOTNET_?ROOT",),
        credential_files=(".nuget/NuGet/NuGet.Config",),
        project_settings_files=("nuget.config", "NuGet.config", "NuGet.Config"),
        registry_variables=("NuGetPackageSourceCredentials_.+",),
    )

    def detect(self, folder: Folder) -> Detected | None:
        here = folder.has(*self.manifests)
        if not here:
            return None
        if solutions := [path for path in here if path.endswith(SOLUTIONS)]:
            return _solution_package(folder, solutions)
        top = folder.with_parents[-1]
        if naming := [path for path in _below(top, SOLUTIONS) if set(here) & set(_projects_of(top, path))]:
            return _solution_package(top, naming)
        tests = [path for path in _below(top, PROJECTS) if _is_test_project(top, path) and path not in here]
        if any(set(here) & set(_projects_of(top, path)) for path in tests):
            return self.detect_without_manifest(top) or _package(folder, here)
        return _package(folder, here)

    def detect_without_manifest(self, folder: Folder) -> Detected | None:
        """Many repositories keep their solution in `src`, and some have only projects."""
        tests = [path for path in _below(folder, PROJECTS) if _is_test_project(folder, path)]
        if not tests:
            return None
        solutions = [path for path in _below(folder, SOLUTIONS) if set(tests) & set(_projects_of(folder, path))]
        return _solution_package(folder, solutions) if solutions else _package(folder, tests)

    def environment(self, where: WorkingFolder) -> EnvChanges:
        return _QUIET if any(package.toolchain == "dotnet" for package in where.packages) else {}

    def reporting_environment(self, env: Mapping[str, str], scratch: Path) -> EnvChanges:
        # MSBuild reads its properties from the environment too.
        return {"VSTestLogger": "trx", "VSTestResultsDirectory": str(scratch), "DOTNET_CLI_UI_LANGUAGE": "en"}

    def selecting_command(self, command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
        start = after_program(command, "dotnet")
        if not start or list(command[start : start + 1]) != ["test"] or not wanted.cases:
            return None
        has_other_options = {"--", "--filter", "--solution", "--project"} & set(command)
        if has_other_options or not all(name.isidentifier() for name in wanted.names):
            return None
        return [*command, "--filter", "|".join(f"FullyQualifiedName~{name}" for name in wanted.names)]
