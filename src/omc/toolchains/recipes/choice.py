"""Chooses a run's setup and checks: of each kind, those of the first recipe that has any that work."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field

from omc.toolchains.build_folders import keeping_builds_of
from omc.toolchains.commands import paths_named
from omc.toolchains.detection import in_order
from omc.toolchains.model import Check, Package, Setup
from omc.toolchains.recipes.model import Coverage, Install, LeftOut, Recipe, WrittenCheck
from omc.toolchains.recipes.statements import leading_assignments
from omc.toolchains.table import toolchains_of

WRITTEN = "written"
"""The `toolchain` of the package that holds what the project has written down."""
_PROJECT = re.compile(r" -e ('\.'|\.)(?= |$)")


@dataclass
class Findings:
    """What running the recipes on the start code has shown."""

    unusable: dict[Check, str] = field(default_factory=dict)
    """Checks that cannot run here, each with the reason."""
    failed_setups: dict[str, str] = field(default_factory=dict)
    """The same for setup commands, by label."""
    only_compared: set[Check] = field(default_factory=set)
    """Test commands that fail without naming a test. Like a linter, they must get no worse."""
    kept: set[Check] = field(default_factory=set)
    """Such commands that have to pass all the same, since no other tests run."""


@dataclass(frozen=True)
class Choice:
    packages: tuple[Package, ...]
    left_out: tuple[LeftOut, ...]

    @property
    def checks(self) -> list[Check]:
        """Builds come first, since tests may run what they make."""
        every = (check for package in self.packages for check in package.checks)
        return sorted(every, key=lambda check: check.kind != "build")

    @property
    def setups(self) -> list[Setup]:
        return list(dict.fromkeys(setup for package in self.packages for setup in package.setup))


def choose(recipes: Sequence[Recipe], guessed: Sequence[Package], found: Findings, only_setup: bool = False) -> Choice:
    """`guessed` are the toolchains' packages. With `only_setup`, the user has named the checks."""
    taken, left_out = _checks(recipes, found)
    written = [each for each in taken if each.check.source and (each.check.kind == "test" or not only_setup)]
    refused = {each.command for recipe in recipes if recipe.sort == "guess" for each in recipe.left_out}
    replaced = {
        each.check for recipe in recipes if recipe.sort == "guess" for each in recipe.checks if each not in taken
    }
    packages = {(package.cwd, package.toolchain): package for package in _packages_used(recipes, written)}
    for package in guessed:
        kept = tuple(check for check in package.checks if check not in replaced and check.label not in refused)
        packages[package.cwd, package.toolchain] = package.model_copy(update={"checks": kept})

    if learned := [each for recipe in recipes if recipe.sort == "learned" for each in recipe.checks if each in taken]:
        folders = {each.folder for each in learned[0].covers}
        packages = {key: _without_tests_and_setup(each, folders) for key, each in packages.items()}

    installs = _installs(recipes, written, list(packages.values()))
    for install in installs:
        if reason := found.failed_setups.get(install.setup.label):
            left_out.append(LeftOut(command=install.setup.label, source=install.setup.source, reason=reason))
    installs = [install for install in installs if install.setup.label not in found.failed_setups]
    chosen = [_without_replaced_setup(package, installs) for package in in_order(packages.values())]
    checks = {} if only_setup else _with_builds(written, found)
    chosen = [keeping_builds_of(package, list(checks.values())) for package in chosen]
    if checks or installs:
        chosen.append(
            Package(toolchain=WRITTEN, setup=tuple(each.setup for each in installs), checks=tuple(checks.values()))
        )
    left_out += [
        LeftOut(command=build.label, source=build.source, reason=found.unusable[build])
        for each in written
        for build in each.builds
        if build in found.unusable
    ]
    return Choice(tuple(chosen), tuple(dict.fromkeys(each for each in left_out if each.command not in checks)))


def with_setup(packages: tuple[Package, ...], commands: Sequence[str] | None) -> tuple[Package, ...]:
    """The packages with the config's setup commands, if it has any, in place of the detected ones."""
    if commands is None:
        return packages
    inputs = {path for package in packages for setup in package.setup for path in setup.inputs}
    inputs |= {path for command in commands for path in paths_named(command, "") if path[:1] not in "/."}
    setup = tuple(Setup(command=command, label=command, inputs=tuple(sorted(inputs))) for command in commands)
    return (*(p.model_copy(update={"setup": ()}) for p in packages), Package(toolchain="config", setup=setup))


def _checks(recipes: Sequence[Recipe], found: Findings) -> tuple[list[WrittenCheck], list[LeftOut]]:
    taken: list[WrittenCheck] = []
    left_out: list[LeftOut] = []
    own_suites: list[Coverage] = []  # a task runner's tests make up for those of CI that are left out
    for recipe in recipes:
        covered = [each for written in taken if written.check not in found.only_compared for each in written.covers]
        missed = [each for left in left_out for each in left.covers if not any(map(each.stands_for, own_suites))]
        labels = {_usual_spelling(written.check.label) for written in taken}
        for written in recipe.checks:
            check = written.check
            if _usual_spelling(check.label) in labels:
                continue
            if not (recipe.sort == "ci" or _is_needed(check, written.covers, covered, missed)):
                continue
            if reason := found.unusable.get(check):
                left_out.append(LeftOut(command=check.label, source=check.source, reason=reason, covers=written.covers))
            else:
                taken.append(written)
                own_suites += [each for each in written.covers if recipe.sort == "tasks" and each.kind == "test"]
        named = {each.command for each in left_out}
        for each in recipe.left_out:
            is_missed = any(_is_open(coverage, covered, missed) for coverage in each.covers)
            if recipe.sort in ("ci", "setup") or (is_missed and each.command not in named):
                left_out.append(each)
    return taken, left_out


def _usual_spelling(label: str) -> str:
    return re.sub(r"^(npm|pnpm|yarn) run ", r"\1 ", label)


def _is_needed(
    check: Check, covers: Iterable[Coverage], covered: Sequence[Coverage], missed: Sequence[Coverage]
) -> bool:
    return any(_is_open(each, covered, missed) for each in covers if each.kind == check.kind)


def _is_open(wanted: Coverage, covered: Sequence[Coverage], missed: Sequence[Coverage]) -> bool:
    """Whether no earlier recipe has a check like this one, or one of theirs is missing and this one is new."""
    if wanted.kind == "test":
        alike = [each for each in covered if each.stands_for(wanted)]
        lacks_the_suite = any(each.stands_for(wanted) and not each.is_only_a_part for each in missed)
        only_parts = all(each.is_only_a_part for each in alike)
        return not alike or (lacks_the_suite and only_parts)
    nearby = [each for each in covered if f"{wanted.folder}/".startswith(f"{each.folder}/".lstrip("/"))]
    alike = [each for each in nearby if each.language == wanted.language or not (each.language and wanted.language)]
    if wanted.kind == "build":
        return not any(each.kind in ("build", "test") for each in alike)
    if not any(each.kind == wanted.kind for each in alike):
        return True
    is_new = not any(each.program == wanted.program for each in alike)
    return is_new and any(each.stands_for(wanted) for each in missed)


def _packages_used(recipes: Sequence[Recipe], written: Sequence[WrittenCheck]) -> list[Package]:
    used = (recipe for recipe in recipes if recipe.sort == "setup" or any(each in written for each in recipe.checks))
    return [package for recipe in used for package in recipe.packages]


def _installs(recipes: Sequence[Recipe], written: Sequence[WrittenCheck], packages: Sequence[Package]) -> list[Install]:
    """Each once. The tests' own come last, so that their versions hold, and only they replace a guessed setup."""
    complete = (each for recipe in recipes if recipe.sort in ("ci", "learned") for each in recipe.checks)
    has_own_setup = any(each.check.kind == "test" and each in written for each in complete)
    for_tests = [] if has_own_setup else [install for recipe in recipes for install in recipe.installs]
    for_tests += [install for each in written if each.check.kind == "test" for install in each.installs]
    installed = {(package.cwd, _language(package)) for package in packages if package.setup}
    for_others = [
        install.model_copy(update={"in_place_of": ""})
        for each in written
        if each.check.kind != "test"
        for install in each.installs
        # Python's installs add up. Another language's would undo the one before it.
        if install.in_place_of == "Python" or (install.setup.cwd, install.in_place_of) not in installed
    ]
    by_name = {(install.setup.cwd, install.setup.label): install for install in [*for_others, *for_tests]}
    return list(_installing_the_project_once(by_name.values()))


def _installing_the_project_once(installs: Iterable[Install]) -> Iterator[Install]:
    """pip builds the project anew for each `-e .`, which takes seconds."""
    folders = set()
    for install in installs:
        setup = install.setup
        if setup.cwd in folders and (shorter := _PROJECT.sub("", setup.command)) != setup.command:
            if shorter.endswith("pip install"):
                continue
            install = install.model_copy(update={"setup": setup.model_copy(update={"command": shorter})})
        if re.search(r"pip install .*-e ['\"]?\.(?!/)", setup.command):
            folders.add(setup.cwd)
        yield install


def _without_tests_and_setup(package: Package, folders: Set[str]) -> Package:
    """An agent's recipe takes the place of what did not work, in its folders and above."""
    if not any(f"{folder}/".startswith(f"{package.cwd}/".lstrip("/")) for folder in folders):
        return package
    static = tuple(check for check in package.checks if check.kind in ("lint", "type"))
    return package.model_copy(update={"setup": (), "checks": static})


def _without_replaced_setup(package: Package, installs: Sequence[Install]) -> Package:
    """A Python package keeps its setup if it has a guessed check, whose program that installs."""
    language = _language(package)
    replaced = {install.setup.cwd for install in installs if install.in_place_of == language}
    if language == "Python" and package.checks:
        return package
    kept = tuple(setup for setup in package.setup if setup.is_prerequisite or setup.cwd not in replaced)
    return package.model_copy(update={"setup": kept})


def _with_builds(written: Sequence[WrittenCheck], found: Findings) -> dict[str, Check]:
    """The checks by label. A build that several jobs do, each with its own variables, is done once."""
    checks: dict[tuple[str, str], Check] = {}
    for check in (check for each in written for check in (*each.builds, each.check) if check not in found.unusable):
        command = leading_assignments(check.command)[1] if check.kind == "build" else check.command
        chosen = check.model_copy(update={"kind": "lint"}) if check in found.only_compared else check
        checks.setdefault((check.cwd, command), chosen)
    return {check.label: check for check in checks.values()}


def _language(package: Package) -> str:
    return next((type(toolchain).__name__ for toolchain in toolchains_of([package])), package.toolchain)
