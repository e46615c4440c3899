"""Which packages a run has to set up and check."""

import re
from collections.abc import Iterable
from functools import cache

from omc.toolchains import go, jvm, node, python, recipes, rust
from omc.toolchains.folder import NOT_THE_PROJECTS, Commit, Folder, Found
from omc.toolchains.model import Package, Tree

LANGUAGES = (python.detect, node.detect, go.detect, rust.detect, jvm.detect_maven, jvm.detect_gradle)
WITHOUT_MANIFEST = (python.detect_loose, node.detect_loose)
MANIFESTS = (*python.MANIFESTS, "package.json", "go.mod", "Cargo.toml", "pom.xml", *jvm.GRADLE_FILES, *recipes.FILES)
_TESTS = re.compile(r"(^|/)(tests?|__tests__)/")


def detect(tree: Tree, start: str, touched: Iterable[str]) -> list[Package]:
    """The packages nearest above `start` and above each touched path. One without tests doesn't end the search."""
    commit = Commit(tree)
    origin = Folder(commit, start)
    found: list[Found] = []

    @cache
    def climb(path: str) -> None:
        folder = Folder(commit, path)
        is_test_data = _TESTS.search(path) and folder not in origin.lineage
        is_package = folder.has(*MANIFESTS) and not is_test_data and not NOT_THE_PROJECTS.search(path)
        here = _packages_in(folder) if is_package else []
        found.extend(here)
        if path and not _have_tests(here):
            climb(path.rpartition("/")[0])

    climb(start)
    if not _have_tests(item for item in found if item.package.toolchain not in recipes.TOOLS):
        found.extend(_loose_tests(origin, found))
    for path in sorted({path.rpartition("/")[0] for path in touched}):
        climb(path)

    checks = {check for item in found for check in item.package.checks}
    packages: dict[tuple[str, str], Package] = {}
    for item in found:
        needed = tuple(check for check in item.package.checks if item.covered_by.get(check) not in checks)
        packages[item.package.cwd, item.package.toolchain] = item.package.model_copy(update={"checks": needed})
    return [packages[key] for key in sorted(packages)]


def _packages_in(folder: Folder) -> list[Found]:
    found = [item for language in LANGUAGES if (item := language(folder))]
    return found + recipes.detect(folder, given={check.kind for item in found for check in item.package.checks})


def _loose_tests(origin: Folder, found: list[Found]) -> list[Found]:
    for folder in origin.lineage:
        if _TESTS.search(folder.join("")) or NOT_THE_PROJECTS.search(folder.path):
            continue
        if loose := [item for language in WITHOUT_MANIFEST if (item := language(folder))]:
            # Where a recipe runs these tests, they still need their environment.
            return [Found(i.package.model_copy(update={"checks": ()})) for i in loose] if _have_tests(found) else loose
    return []


def _have_tests(found: Iterable[Found]) -> bool:
    return any(check.kind == "test" for item in found for check in item.package.checks)
