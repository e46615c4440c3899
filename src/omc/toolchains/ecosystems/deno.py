"""Deno."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from omc.sandbox.needs import USER_CACHE, SandboxNeeds
from omc.toolchains.base import Commands, EnvChanges, FailureSigns, Files, Runner, Toolchain
from omc.toolchains.folder import CachedTree, Detected, Folder, strings, table
from omc.toolchains.model import CheckKind, Package, Tree
from omc.toolchains.output.formats import OutputFormat
from omc.toolchains.output.runners import SummaryReader, matching
from omc.toolchains.task_runners import TASK_NAMES
from omc.toolchains.wanted_tests import WantedTests, after_program, any_of
from omc.toolchains.working_folder import WorkingFolder

MANIFESTS = ("deno.json", "deno.jsonc")
_TEST_FILE = r"(.*[._])?test\.[cm]?[jt]sx?$"
_SOURCES = (".ts", ".tsx", ".mts", ".js", ".jsx", ".mjs")
_RUNNER_KEYS = ("tasks", "test", "lint", "fmt", "exclude", "compilerOptions", "workspace")

DENO_TEST = OutputFormat(
    "deno",
    SummaryReader(
        r"(?:ok|FAILED) \| (\d+ passed\b.*)|error: No test modules found",
        listed=matching(
            r"(?:running \d+ tests? from (?=\S+\n))?(?P<scope>(?:(?<=from )\S+(?=\n)|\./\S+(?= => )))?(?: => )?"
            r"(?:(?P<title>\S.*?) \.\.\. (?P<mark>ok|FAILED|ignored)\b.*)?"
        ),
        unloadable=r"(\S+) \(uncaught error\)",
        counts_unloadable=True,
        recap=" ERRORS",
    ),
)


def _settings(folder: Folder) -> dict[str, Any]:
    return folder.jsonc(MANIFESTS[0]) or folder.jsonc(MANIFESTS[1])


def _members(folder: Folder) -> list[str]:
    declared = _settings(folder).get("workspace")
    return strings(table(declared).get("members", declared))


def _checks(folder: Folder) -> Iterator[tuple[CheckKind, str]]:
    settings = _settings(folder)
    tasks = table(settings, "tasks")
    tests = folder.tests(_SOURCES, _TEST_FILE, () if _members(folder) else MANIFESTS)
    has_own_tests = re.search(r"\bDeno\.test|@std/testing", folder.read(*tests[:10]))
    if folder.has("package.json") and not has_own_tests:
        return  # a Node package that is also published for Deno
    if "test" in tasks:
        yield "test", "deno task test"
    elif tests:
        yield "test", "deno test --allow-all"
    yield "lint", "deno task lint" if "lint" in tasks else "deno lint"
    if "fmt" in settings:
        yield "lint", "deno fmt --check"


class Deno(Toolchain):
    names = ("deno",)
    manifests = MANIFESTS
    commands = Commands(
        runners=(
            Runner("test", "deno test", r"-[ARWNE]+ --(allow-[a-z]+|filter|doc|parallel|no-check|fail-fast|frozen)"),
            Runner("lint", r"deno (lint|fmt --check)"),
            Runner("type", r"deno check"),
            *(Runner(kind, rf"deno task ({names})") for kind, names in TASK_NAMES.items()),
        ),
        usual_runners=("deno test",),
        usual_installers=("deno add",),
        interpreters=("deno",),
        not_found=(r"^Task not found: (\S+)",),
    )
    output_formats = (DENO_TEST,)
    failure_signs = FailureSigns(
        missing=(r"^(error: )?TS\d+ \[ERROR\]|^error: (Module not found|Type checking failed)",)
    )
    files = Files(runner_settings="deno.json deno.jsonc")
    sandbox = SandboxNeeds(
        installations=(".deno/bin", ".dvm"),
        caches={"deno": (f"{USER_CACHE}/deno",)},
        moved_by={"DENO_DIR": f"{USER_CACHE}/deno"},
        code_variables=("DENO_CERT",),
        registry_variables=("DENO_AUTH_TOKENS",),
    )

    def detect(self, folder: Folder) -> Detected | None:
        if not folder.has(*MANIFESTS):
            return None
        root = next((above for above in folder.with_parents[1:] if above.includes(folder, _members(above))), folder)
        checks = root.checks(_checks(root))
        if not checks:
            return None
        package = Package(
            toolchain="deno",
            cwd=root.path,
            checks=checks,
            installers=("deno add", "deno install"),
            caches=("~/.cache/deno", "~/Library/Caches/deno"),
            keeps=(root.join("node_modules"),),
        )
        return Detected(package)

    def changes_only_the_build(self, path: str, old: Tree, new: Tree) -> bool:
        """True if the settings of tasks, tests, the linter and the compiler are as they were."""
        parent, _, name = path.rpartition("/")
        if name not in MANIFESTS or path not in old.files or path not in new.files:
            return False
        before, after = (Folder(CachedTree(tree), parent).jsonc(name) for tree in (old, new))
        return all(before.get(key) == after.get(key) for key in _RUNNER_KEYS)

    def environment(self, where: WorkingFolder) -> EnvChanges:
        return {"DENO_NO_UPDATE_CHECK": "1"} if any(each.toolchain == "deno" for each in where.packages) else {}

    def selecting_command(self, command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
        start = after_program(command, "deno")
        if not start or list(command[start : start + 1]) != ["test"] or {"--", "--filter"} & set(command):
            return None
        names_no_files = all(word.startswith("-") for word in command[start + 1 :])
        files = [str(file) for file in wanted.files if names_no_files]
        names = ["--filter", f"/^({any_of(wanted.names)})$/"] if wanted.cases else []
        return [*command, *names, *files] if names or files else None
