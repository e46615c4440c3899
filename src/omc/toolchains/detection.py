"""Finds the packages that a run has to set up and check."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

from omc.toolchains.folder import VENDORED_OR_TEST_DATA, CachedTree, Detected, Folder
from omc.toolchains.model import Check, CheckKind, Package, Tree
from omc.toolchains.table import all_toolchains
from omc.toolchains.workspaces import Workspace, affected_members

_TEST_FOLDER = re.compile(r"(^|/)(tests?|__tests__)/")


def detect(tree: Tree, start: str, touched: Iterable[str]) -> list[Package]:
    """The packages nearest above `start` and above each touched path, and the members of a workspace that use those.

    One without tests doesn't end the search.
    """
    commit = CachedTree(tree)
    origin = Folder(commit, start)
    manifests = [name for toolchain in all_toolchains() for name in toolchain.manifests]
    found: list[Detected] = []

    @cache
    def search_upwards(path: str) -> None:
        folder = Folder(commit, path)
        is_test_data = _TEST_FOLDER.search(path) and folder not in origin.with_parents
        is_package = folder.has(*manifests) and not is_test_data and not VENDORED_OR_TEST_DATA.search(path)
        here = packages_in(folder) if is_package else []
        found.extend(here)
        if path and not _have_tests(here):
            search_upwards(path.rpartition("/")[0])

    search_upwards(start)
    fallbacks = {name for toolchain in all_toolchains() if toolchain.is_fallback for name in toolchain.names}
    if not _have_tests(item for item in found if item.package.toolchain not in fallbacks):
        without_manifest = _packages_without_manifest(origin)
        if _have_tests(found):  # a task file runs these tests, which still need their setup and environment
            without_manifest = [Detected(_with_checks(item.package, [])) for item in without_manifest]
        found.extend(without_manifest)
    touched = list(touched)
    affected = affected_members(origin, touched, _workspaces_at)
    for path in sorted({*affected, *(path.rpartition("/")[0] for path in touched)}):
        search_upwards(path)
    return _without_repeats(found)


@lru_cache(maxsize=32)
def packages_in(folder: Folder) -> tuple[Detected, ...]:
    """The packages in one folder. A fallback toolchain has only the kinds of check that no other gives."""
    found = []
    covered_kinds: set[CheckKind] = set()
    for toolchain in sorted(all_toolchains(), key=lambda toolchain: toolchain.is_fallback):
        item = toolchain.detect(folder)
        if item and toolchain.is_fallback:
            needed = [check for check in item.package.checks if check.kind not in covered_kinds]
            item = Detected(_with_checks(item.package, needed)) if needed else None
        if item:
            found.append(item)
            covered_kinds.update(check.kind for check in item.package.checks)
    return tuple(found)


def _workspaces_at(folder: Folder) -> list[Workspace]:
    return [found for toolchain in all_toolchains() if (found := toolchain.workspace(folder))]


def _packages_without_manifest(origin: Folder) -> list[Detected]:
    """Those of the nearest folder, at or above `origin`, that has any."""
    for folder in origin.with_parents:
        if _TEST_FOLDER.search(folder.join("")) or VENDORED_OR_TEST_DATA.search(folder.path):
            continue
        answers = [toolchain.detect_without_manifest(folder) for toolchain in all_toolchains()]
        if any(answers):
            return [item for item in answers if item]
    return []


def _without_repeats(found: list[Detected]) -> list[Package]:
    """Each package once, without the checks that its workspace's root has or runs too."""
    checks = {check for item in found for check in item.package.checks}
    packages: dict[tuple[str, str], Package] = {}
    of_the_root = {check for item in found for check in item.package.checks if check.cwd != item.package.cwd}
    for item in found:
        repeated = {check for check in of_the_root if check.cwd == item.package.cwd}
        needed = [check for check in item.package.checks if item.covered_by.get(check) not in checks]
        needed = [check for check in needed if check not in repeated]
        packages[item.package.cwd, item.package.toolchain] = _with_checks(item.package, needed)
    return in_order(packages.values())


def in_order(packages: Iterable[Package]) -> list[Package]:
    """Sorts packages by folder, but each member of a workspace after those that it uses."""
    return sorted(packages, key=lambda package: (package.depth, package.cwd, package.toolchain))


def _with_checks(package: Package, checks: Iterable[Check]) -> Package:
    return package.model_copy(update={"checks": tuple(checks)})


def _have_tests(found: Iterable[Detected]) -> bool:
    return any(check.kind == "test" for item in found for check in item.package.checks)
