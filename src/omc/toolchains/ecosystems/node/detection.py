"""Finds Node packages, and chooses their package manager, install command and checks."""

import posixpath
import re
import shlex
from typing import NamedTuple

from omc.toolchains.ecosystems.node.member_tests import runs_in_every_member, tests_of_members
from omc.toolchains.ecosystems.node.workspace import DEPENDENCIES, member_globs, workspace
from omc.toolchains.folder import VENDORED_OR_TEST_DATA, Detected, Folder, table
from omc.toolchains.model import Check, CheckKind, Package, Setup


class Manager(NamedTuple):
    """A package manager: its lock files, how it installs with and without one, and its caches."""

    locks: tuple[str, ...]
    frozen_install: str
    lockless_install: str
    caches: tuple[str, ...]


_NPM_FLAGS = "--include=dev --prefer-offline --no-audit --no-fund"
MANAGERS = {
    "pnpm": Manager(
        ("pnpm-lock.yaml",),
        "pnpm install --frozen-lockfile",
        "pnpm install --no-lockfile",
        ("~/.local/share/pnpm", "~/.cache/pnpm", "~/Library/pnpm", "~/Library/Caches/pnpm"),
    ),
    "yarn": Manager(
        ("yarn.lock",),
        "yarn install --frozen-lockfile",
        "yarn install --no-lockfile",
        ("~/.yarn", "~/.cache/yarn", "~/Library/Caches/Yarn"),
    ),
    "bun": Manager(
        ("bun.lock", "bun.lockb"), "bun install --frozen-lockfile", "bun install --no-save", ("~/.bun/install/cache",)
    ),
    "npm": Manager(
        ("package-lock.json", "npm-shrinkwrap.json"),
        f"npm ci {_NPM_FLAGS}",
        f"npm install --no-package-lock {_NPM_FLAGS}",
        ("~/.npm",),
    ),
}
SCRIPTS: dict[CheckKind, tuple[str, ...]] = {
    "test": ("test",),
    "lint": ("lint",),
    "type": ("typecheck", "type-check"),
    "build": ("build",),
}
PINNED_MANAGER = ".omc-node"
_PINNED_VERSION = re.compile(r"(pnpm|yarn|bun)@(\d+\.\d+\.\d+(?:-[\w.]+)?)(?:\+.*)?")
_SETTINGS = ("package.json", "pnpm-workspace.yaml", ".npmrc", ".yarnrc.yml", "bunfig.toml")


def detect(folder: Folder) -> Detected | None:
    if not folder.has("package.json"):
        return None
    root = next((above for above in folder.with_parents[1:] if above.includes(folder, member_globs(above))), folder)
    name = _manager(root)
    checks = _script_checks(folder, name)
    if "test" not in checks and (builtin := _builtin_runner(folder)):
        checks = {"test": builtin, **checks}
    needs_install = member_globs(root) or any(folder.json("package.json").get(key) for key in DEPENDENCIES)
    if not checks and not needs_install and folder.path:
        return None  # such as one that only says {"type": "module"}
    members = workspace(root) if root != folder else None
    needed = [Folder(root.commit, path) for path in members.needed_by(folder.path)] if members and checks else []
    builds_before = _builds_of(needed, folder, root, name)
    is_built = _runs_in_every_member(folder, "build")
    own = [each for check in checks.values() for each in tests_of_members(check, folder, is_built)]
    package = Package(
        toolchain=name,
        cwd=folder.path,
        setup=(*_pinned_manager(root), *([_install(root, name)] if needs_install else [])),
        checks=(*builds_before, *own),
        installers=(f"{name} install", f"{name} add"),
        caches=MANAGERS[name].caches,
        keeps=tuple(dict.fromkeys(place.join("node_modules") for place in (root, folder))),
        depth=members.depth(folder.path) if members else 0,
    )
    covered_by = {
        checks[script]: check
        for script, check in _script_checks(root, name).items()
        if root != folder and script in checks and _runs_in_every_member(root, script)
    }
    return Detected(package, covered_by | builds_before)


def detect_without_manifest(folder: Folder) -> Detected | None:
    check = None if folder.has("package.json") else _builtin_runner(folder)
    return Detected(Package(toolchain="node", cwd=folder.path, checks=(check,))) if check else None


def _manager(root: Folder) -> str:
    """The package manager that package.json names, or else the one whose lock file is there."""
    declared = str(root.json("package.json").get("packageManager")).partition("@")[0]
    if declared in MANAGERS:
        return declared
    for name, manager in MANAGERS.items():
        if root.has(*manager.locks):
            return name
    return "pnpm" if root.has("pnpm-workspace.yaml") else "npm"


def _pinned_manager(root: Folder) -> list[Setup]:
    """Installs the version of the package manager that package.json names, unless that is the one at hand."""
    pinned = _PINNED_VERSION.fullmatch(str(root.json("package.json").get("packageManager")))
    if not pinned:
        return []
    name, version = pinned.groups()
    package = "@yarnpkg/cli-dist" if name == "yarn" and not version.startswith("1.") else name
    install = (
        f"npm install --prefix {PINNED_MANAGER} --no-save --prefer-offline --no-audit --no-fund {package}@{version}"
    )
    # Asked in the project, pnpm would first download the pinned version into the home folder.
    command = f'[ "$(cd / && {name} --version 2>/dev/null)" = {version} ] || {install}'
    return [Setup(command=command, label=f"install {name}@{version}", cwd=root.path, is_prerequisite=True)]


def _builds_of(needed: list[Folder], member: Folder, root: Folder, manager: str) -> dict[Check, Check]:
    """The checks that build what a member uses, each with the check that would build the same."""
    builds_all = _script_checks(root, manager).get("build") if _runs_in_every_member(root, "build") else None
    builds = {}
    for other in needed:
        if other != root and (own := _script_checks(other, manager).get("build")):
            path = shlex.quote(posixpath.relpath(f"/{other.path}", f"/{member.path}"))
            builds[Check(command=f"cd {path} && {own.command}", cwd=member.path, kind="build")] = builds_all or own
    return builds


def _install(root: Folder, name: str) -> Setup:
    manager = MANAGERS[name]
    locks = root.has(*manager.locks)
    command = manager.frozen_install if locks else manager.lockless_install
    if name == "yarn" and (root.has(".yarnrc.yml") or re.search(r'"yarn@(?!1\.)', root.read("package.json"))):
        command = "yarn install --immutable" if locks else "yarn install --no-immutable"  # berry needs its lock file
    inputs = root.has(*_SETTINGS) + locks
    if member_globs(root):
        manifests = root.commit.paths_containing("/package.json")
        inside = (path for path in manifests if path.startswith(root.join("")))
        inputs += tuple(path for path in inside if not VENDORED_OR_TEST_DATA.search(path))
    return Setup(command=command, label=command.partition(" --")[0], cwd=root.path, inputs=tuple(sorted(set(inputs))))


def _script_checks(folder: Folder, manager: str) -> dict[str, Check]:
    """The checks among the package's scripts, by the script's name."""
    manifest = folder.json("package.json")
    is_broken = not manifest and "".join(folder.read("package.json").split()) != "{}"
    # A malformed manifest keeps its test check, which fails and so shows what is wrong.
    scripts = {"test": "unknown"} if is_broken else table(manifest, "scripts")
    checks = {}
    for kind, names in SCRIPTS.items():
        defined = [name for name in names if scripts.get(name) and "no test specified" not in str(scripts[name])]
        if defined:
            script = defined[0]
            run = "" if script == "test" and manager != "bun" else "run "  # `bun test` would ignore the script
            checks[script] = Check(command=f"{manager} {run}{script}", cwd=folder.path, kind=kind)
    return checks


def _builtin_runner(folder: Folder) -> Check | None:
    """`node --test` or `bun test`, if the folder's tests import that runner."""
    tests = folder.tests((".test.js", ".test.mjs", ".test.cjs", ".test.ts"), "", ["package.json"])
    runner = re.search(r"""["'](node|bun):test["']""", folder.read(*tests[:5]))
    if not runner:
        return None
    return Check(command="node --test" if runner[1] == "node" else "bun test", cwd=folder.path)


def _runs_in_every_member(root: Folder, script: str) -> bool:
    """Whether the root's script of this name runs the same script in all members of the workspace."""
    commands = str(table(root.json("package.json"), "scripts").get(script)).split("&&")
    return any(runs_in_every_member(command, script) for command in commands)
