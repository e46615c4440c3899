"""Perl with prove, and shell scripts with Bats. Both speak TAP."""

import os
import posixpath
import re
import shlex
from collections.abc import Sequence

from omc.sandbox.needs import SandboxNeeds
from omc.toolchains.base import Commands, EnvChanges, FailureSigns, Files, Runner, Toolchain
from omc.toolchains.folder import Detected, Folder
from omc.toolchains.model import CaseStatus, Package
from omc.toolchains.output.formats import OutputFormat
from omc.toolchains.output.results import ParsedCase, RunnerResult
from omc.toolchains.output.text import RunText, line_pattern, split_runs
from omc.toolchains.wanted_tests import WantedTests, after_program, any_of
from omc.toolchains.working_folder import WorkingFolder

_PROVE_FILE = r"(?:\[[\d:]+\] )?(\S+) \.{2,}(?: (.*))?"
_PROVE_CLOSING = r"Files=\d+, Tests=\d+, .*"
_BATS_ITSELF = re.compile(r"(^|/)(bats|bats-[\w-]+|test_helper)/")


def _read_prove(text: str, cut: bool) -> list[RunnerResult]:
    return [RunnerResult(uncounted=True) if cut else _prove_run(run) for run in split_runs(text, _PROVE_CLOSING)]


def _prove_run(run: RunText) -> RunnerResult:
    """Each file is one test, since its points are often unnamed and are shown only on request."""
    statuses: dict[str, CaseStatus] = {}
    for file, note in line_pattern(_PROVE_FILE).findall(run.body):
        statuses[file] = "skipped" if note.startswith("skipped") else "passed"
    for file, problems in line_pattern(r"(\S+) +\(Wstat: .*((?:\n .*)*)").findall(run.body):
        if re.search(r"\n  (Failed|Non-zero|Parse errors)", problems):
            statuses[file] = "failed"
    return RunnerResult.of([ParsedCase(file, file, status, file) for file, status in sorted(statuses.items())])


def _with_only_the_files(command: Sequence[str], wanted: WantedTests) -> list[str]:
    """The command with the wanted files in place of the folders and files that hold them."""
    kept = [word for word in command[1:] if not any(file.is_relative_to(wanted.cwd / word) for file in wanted.files)]
    return [command[0], *kept, *(os.path.relpath(file, wanted.cwd) for file in wanted.files)]


class Perl(Toolchain):
    names = ("perl",)
    manifests = ("Makefile.PL", "Build.PL", "cpanfile", "dist.ini")
    commands = Commands(
        runners=(Runner("test", "prove", r"-[lbrvs]+ -j\d*"), Runner("lint", "perlcritic")),
        interpreters=("perl",),
    )
    output_formats = (OutputFormat("prove", _read_prove, echoes=(r"(?:\[[\d:]+\] )?\S+ \.{2,}.*", _PROVE_CLOSING)),)
    failure_signs = FailureSigns(
        missing=(r"^Undefined subroutine &|^Can't locate (object method|\S+\.pm in)|had compilation errors\.$",),
        assertion=(r"^  Failed tests?:  \d",),
        crash=(r"^  Parse errors: (No plan|Bad plan)",),
    )
    files = Files(tests="**/t/**/*.t", test_data="/t/", runner_settings=".proverc", loaded_suffixes=(".pm", ".t"))
    sandbox = SandboxNeeds(installations=("perl5", ".plenv"), code_variables=("PERL5LIB",))

    def detect(self, folder: Folder) -> Detected | None:
        return self._package(folder) if folder.has(*self.manifests) else None

    def detect_without_manifest(self, folder: Folder) -> Detected | None:
        return None if folder.has(*self.manifests) else self._package(folder)

    def _package(self, folder: Folder) -> Detected | None:
        if not any(name.startswith("t/") for name in folder.tests((".t",), "", self.manifests, marker="t/")):
            return None
        is_compiled = folder.has("Makefile.PL") and folder.tests((".xs",), "", self.manifests, marker=".xs")
        command = "perl Makefile.PL && make && prove -br t" if is_compiled else "prove -lr t"
        return Detected(Package(toolchain="perl", cwd=folder.path, checks=folder.checks([("test", command)])))

    def environment(self, where: WorkingFolder) -> EnvChanges:
        return where.pointed_at_checkout("PERL5LIB")

    def selecting_command(self, command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
        return _with_only_the_files(command, wanted) if after_program(command, "prove") and wanted.files else None


class Bats(Toolchain):
    names = ("bats",)
    commands = Commands(
        runners=(Runner("test", "bats", "-[rtf] --(tap|recursive|filter)"), Runner("lint", "shellcheck", "-[xsSe]"))
    )
    failure_signs = FailureSigns(assertion=(r"^#   `(\[|test |assert|refute).*' failed$",))
    files = Files(loaded_suffixes=(".bash", ".bats"))

    def detect_without_manifest(self, folder: Folder) -> Detected | None:
        tests = [name for name in folder.tests((".bats",), "", (), marker=".bats") if not _BATS_ITSELF.search(name)]
        if not tests:
            return None
        command = shlex.join(["bats", *sorted({posixpath.dirname(name) or "." for name in tests})])
        return Detected(Package(toolchain="bats", cwd=folder.path, checks=folder.checks([("test", command)])))

    def selecting_command(self, command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
        if after_program(command, "bats") != 1 or {"-f", "--filter"} & set(command):
            return None
        program, *arguments = _with_only_the_files(command, wanted)
        return [program, *(["--filter", f"^({any_of(wanted.names)})$"] if wanted.cases else []), *arguments]
