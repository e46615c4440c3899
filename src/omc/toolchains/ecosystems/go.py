"""Go modules."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from omc.sandbox.needs import USER_CACHE, SandboxNeeds
from omc.toolchains.base import Commands, EnvChanges, FailureSigns, Files, Runner, Toolchain
from omc.toolchains.ecosystems import go_selection
from omc.toolchains.ecosystems.go_without_module import make_module
from omc.toolchains.ecosystems.go_workspace import workspace
from omc.toolchains.folder import Detected, Folder
from omc.toolchains.languages.go import GO
from omc.toolchains.model import Package
from omc.toolchains.output.formats import OutputFormat
from omc.toolchains.output.results import (
    ParsedCase,
    RunnerResult,
)
from omc.toolchains.output.runners import STATUS
from omc.toolchains.output.text import split_runs
from omc.toolchains.wanted_tests import WantedTests
from omc.toolchains.working_folder import WorkingFolder
from omc.toolchains.workspaces import Workspace

_OPTIONS = "-(run|count|race|short|cover|failfast|timeout|tags|json)"
_PACKAGE_RESULT = r"(?:ok  |FAIL|\?   |(?=\t\S+\t\tcoverage))\t(\S+)([\t ](?:\d|\(cached|\[|\tcoverage).*)"


def _read_go_test(text: str, cut: bool) -> list[RunnerResult]:
    """One result for each package. Only `go test -v` names its tests, so other output gives no counts."""
    results = []
    for run in split_runs(text, _PACKAGE_RESULT):
        package, note = run.closing.groups()
        found = re.findall(r"--- (PASS|FAIL|SKIP): (\S+) \(\d", run.body)
        if note.endswith(" failed]"):
            results.append(RunnerResult(unloadable=[package]))
        elif "[no test" in note or note.startswith("\t\tcoverage"):
            results.append(RunnerResult())
        elif cut or "=== RUN " not in run.body:
            results.append(RunnerResult(uncounted=True))
        else:
            cases = [
                ParsedCase(f"{package}.{test}", test.partition("/")[0], STATUS[word.lower()]) for word, test in found
            ]
            results.append(RunnerResult.of(cases))
    # A count of only some packages would pass for the whole.
    return [RunnerResult(uncounted=True)] if any(result.uncounted for result in results) else results


def _is_go_report(root: Element) -> bool:
    return root.find("testsuite/properties/property[@name='go.version']") is not None


def _has_tests(folder: Folder) -> bool:
    return bool(folder.tests(("_test.go",), "", ["go.mod"]))


def _package(folder: Folder) -> Package:
    checks = folder.checks([("lint", "go vet ./...")])
    if _has_tests(folder):
        checks = folder.checks([("test", "go test -v ./...")]) + checks
    return Package(
        toolchain="go",
        cwd=folder.path,
        checks=checks,
        installers=("go get", "go mod tidy", "go mod download"),
        caches=("~/go/pkg", "~/.cache/go-build", "~/Library/Caches/go-build"),
    )


class Go(Toolchain):
    names = ("go",)
    manifests = ("go.mod",)
    languages = (GO,)
    commands = Commands(
        runners=(
            Runner("test", r"go test", _OPTIONS),
            Runner("lint", r"go vet|golangci-lint run|staticcheck", _OPTIONS),
            Runner("build", r"go build", _OPTIONS),
        ),
        usual_runners=("go test",),
        usual_installers=("go get", "go mod tidy"),
    )
    output_formats = (OutputFormat("go", _read_go_test, wrote_report=_is_go_report),)
    failure_signs = FailureSigns(missing=(r"^FAIL\t\S+ \[(build|setup) failed\]",), crash=(r"^(panic|fatal error): ",))
    files = Files(tests="!test.go !tests.go", runner_settings=".golangci.*", loaded_suffixes=(".go",))
    sandbox = SandboxNeeds(
        installations=("go/bin", "sdk", ".goenv", ".gvm"),
        caches={"go": ("go/pkg/mod", "go/pkg/sumdb", f"{USER_CACHE}/go-build")},
        moved_by={"GOMODCACHE": "go/pkg/mod", "GOCACHE": f"{USER_CACHE}/go-build", "GOPATH": "go"},
        code_variables=("GO_?ROOT",),
        settings_files=(".config/go/env",),
        registry_variables=("GO(PROXY|PRIVATE|NOSUMDB|NOPROXY)",),
    )

    def detect(self, folder: Folder) -> Detected | None:
        return Detected(_package(folder)) if folder.has("go.mod") else None

    def detect_without_manifest(self, folder: Folder) -> Detected | None:
        """Only at the root, since the packages import each other by their paths from there."""
        if folder.path or folder.has("go.mod", "go.work") or not _has_tests(folder):
            return None
        return Detected(_package(folder).model_copy(update={"setup": (make_module(folder),)}))

    def workspace(self, root: Folder) -> Workspace | None:
        return workspace(root)

    def environment(self, where: WorkingFolder) -> EnvChanges:
        return where.pointed_at_checkout("GOWORK")

    def reporting_environment(self, env: Mapping[str, str], scratch: Path) -> EnvChanges:
        return go_selection.naming_environment(env)

    def selecting_command(self, command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
        return go_selection.selecting_command(command, wanted)

    def selecting_environment(self, env: Mapping[str, str], wanted: WantedTests) -> EnvChanges:
        return go_selection.selecting_environment(env, wanted)

    def logins_in_checks(self, env: Mapping[str, str], read_home_file: Callable[[str], str]) -> Sequence[str]:
        stored = dict(re.findall(r"^(\w+)=(.*)", read_home_file(".config/go/env"), re.MULTILINE))
        logins = [".config/go/", "GOPROXY"]
        has_private_modules = any(env.get(name) or stored.get(name) for name in ("GOPRIVATE", "GONOSUMDB"))
        return [*logins, ".netrc"] if has_private_modules else logins
