"""Tells which files are tests, test data or a runner's settings."""

import posixpath
import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Literal

from omc.core.globs import matcher
from omc.toolchains.base import Files
from omc.toolchains.check_inputs import task_runners_named
from omc.toolchains.model import CheckInputs, Tree
from omc.toolchains.table import all_toolchains

# Names that mean the same in every ecosystem.
COMMON = Files(
    tests="test_*.* *_test.* test-*.* *-test.* test.* tests.* *.test.* *.spec.* *_spec.* *.bats **/test/*.sh "
    "**/tests/*.sh !**/commands/test.* !**/commands/tests.*",
    test_data="tests/ test/ e2e/ testdata/ test_data/ test-data/ fixtures/ golden/ snapshots/ *.snap *.golden "
    "*.expected expected/ expected*.txt expected*.json expected*.out cases.json cases.y*ml *[_-]cases.json "
    "*[_-]cases.y*ml testcases* testutil* testhelper* testlib* testsupport*",
    loaded_suffixes=(".ini", ".toml", ".cfg", "rc", ".sh"),
    build_folders=("vendor", "dist", "build", ".cache", "coverage"),
    disposable=(".DS_Store",),
)
SNAPSHOT_SUFFIXES = (".snap", ".snapshot", ".golden", ".ambr")
NEVER_TESTS = ".github/ .gitlab/ *requirements*.txt *.md *.rst"
# Also the names of ordinary packages, so they count only where they hold tests.
MAYBE_TEST_FOLDER = re.compile(r"(?:.*/)?(?:testing|spec)/")
# A library's own namespace, such as lib/rack/test/.
LIBRARY_FOLDER = re.compile(r"lib/[^/]+/test/")

Part = Literal["test", "data", "runner"]
Classify = Callable[[str, bool], Part | None]


@cache
def known_files() -> Files:
    """The common patterns and those of all toolchains together."""
    every = [COMMON, *(toolchain.files for toolchain in all_toolchains())]
    return Files(
        tests=" ".join(files.tests for files in every),
        test_data=" ".join(files.test_data for files in every),
        runner_settings=" ".join(files.runner_settings for files in every),
        mixed=[kind for files in every for kind in files.mixed],
        loaded_suffixes=[suffix for files in every for suffix in files.loaded_suffixes],
        build_folders=[name for files in every for name in files.build_folders],
        disposable=[name for files in every for name in files.disposable],
    )


def is_test_like(path: str) -> bool:
    """Whether the path's name alone says that it is a test, or a snapshot of one."""
    return _has_test_name(path) or path.endswith(SNAPSHOT_SUFFIXES)


def is_test_data(path: str) -> bool:
    """Whether the path's name alone says that it belongs to the tests, as a helper or as data."""
    return _matcher(known_files().test_data)(path)


def classifier(base: Tree, used: CheckInputs, test_paths: Iterable[str]) -> Classify:
    """Returns a function that takes a path and whether the file is new, and gives its part. None is the product."""
    task_runners = task_runners_named(used.words)
    is_data = _matcher(known_files().test_data)
    is_runner = _matcher(" ".join([known_files().runner_settings, *(each.runner_settings for each in task_runners)]))
    is_never_a_test = _matcher(NEVER_TESTS)
    is_configured = matcher(test_paths)
    # make does nothing for a target that is there as a file.
    target_files = set()
    if any(runner.targets_are_files for runner in task_runners):
        targets = [word for word in used.words if word.isalpha()]
        target_files = {posixpath.join(folder, target) for folder in used.folders for target in targets}

    def disables_a_runner(path: str) -> bool:
        return path in target_files or any(each.shadows_runner(path, used.folders) for each in all_toolchains())

    @cache
    def holds_tests(folder: str) -> bool:
        return any(_has_test_name(path) for path in base.files if path.startswith(folder))

    def classify(path: str, added: bool) -> Part | None:
        if is_runner(path) or (added and disables_a_runner(path)):
            return "runner"
        if _has_test_name(path) and not is_never_a_test(path):
            return "test"
        if path in used.files:
            return "runner"
        library = LIBRARY_FOLDER.match(path)
        folder = library or MAYBE_TEST_FOLDER.match(path)
        if (is_data(path) and not library) or is_configured(path) or (folder and holds_tests(folder[0])):
            return "data"
        return None

    return classify


def _has_test_name(path: str) -> bool:
    return _matcher(known_files().tests)(path)


@cache
def _matcher(patterns: str) -> Callable[[str], bool]:
    return matcher(patterns.split())
