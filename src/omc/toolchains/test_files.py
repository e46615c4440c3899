"""Which files are the tests' own: a table for each runner, plus the scripts that a check names."""

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Literal

from omc.core.globs import matcher
from omc.toolchains.model import Tree
from omc.toolchains.reach import TASK_FILES, Reach


@dataclass(frozen=True)
class Patterns:
    """As in .gitignore, separated by spaces."""

    tests: str = ""
    data: str = ""
    runner: str = ""
    shadows: str = ""
    """Modules that the runner imports, and that a new file of the same name would replace."""


RUNNERS = {
    "any": Patterns(
        tests="test_*.* *_test.* test-*.* *-test.* test.* tests.* *.test.* *.spec.* *_spec.* *.bats **/test/*.sh "
        "**/tests/*.sh",
        data="tests/ test/ e2e/ testdata/ test_data/ test-data/ fixtures/ golden/ snapshots/ *.snap *.golden "
        "*.expected expected/ expected*.txt expected*.json expected*.out cases.json cases.y*ml *[_-]cases.json "
        "*[_-]cases.y*ml testcases* testutil* testhelper* testlib* testsupport*",
    ),
    "pytest and unittest": Patterns(
        runner="conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini noxfile.py .coveragerc "
        "sitecustomize.py usercustomize.py **/*.dist-info/entry_points.txt **/*.egg-info/entry_points.txt",
        shadows="pytest _pytest py pluggy iniconfig unittest doctest sitecustomize usercustomize coverage xdist "
        "argparse difflib pprint traceback runpy",
    ),
    "Python linters": Patterns(
        runner="ruff.toml .ruff.toml .flake8 mypy.ini .mypy.ini pyrightconfig.json ty.toml .pylintrc",
        shadows="mypy ruff flake8 pyright",
    ),
    "node, jest, vitest, mocha and bun": Patterns(
        tests="__tests__/ **/test/*.*js **/test/*.ts **/tests/*.*js **/tests/*.ts",
        data="__snapshots__/ __fixtures__/ *.snapshot",
        runner="__mocks__/ jest.config.* jest.setup.* setupTests.* vitest.*.* vite.config.* .mocharc* ava.config.* "
        ".taprc playwright.config.* node.config.json bunfig.toml .npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs",
    ),
    "JavaScript linters": Patterns(runner="eslint.config.* .eslintrc* .eslintignore biome.json* tsconfig*.json"),
    "go": Patterns(runner=".golangci.*"),
    "cargo": Patterns(tests="**/tests/*.rs", runner="**/.cargo/config* **/.config/nextest.toml clippy.toml"),
    "Maven and Gradle": Patterns(tests="*Test.java *Tests.java *Test.kt", runner=".mvn/ junit-platform.properties"),
}
NEVER_TESTS = ".github/ .gitlab/ *requirements*.txt *.md *.rst"
# Also the names of ordinary packages, so they count only where they hold tests.
MAYBE_TEST_FOLDER = re.compile(r"(?:.*/)?(?:testing|spec)/")

Part = Literal["test", "data", "runner"]
Classify = Callable[[str, bool], Part | None]

_is_test = matcher(" ".join(table.tests for table in RUNNERS.values()).split())


def is_test_like(path: str) -> bool:
    return _is_test(path) or path.endswith((".snap", ".snapshot", ".golden", ".ambr"))


def classifier(base: Tree, used: Reach, test_paths: Iterable[str]) -> Classify:
    """Gives the part that a path plays, given whether it is new."""
    task_files = [TASK_FILES[program] for program in TASK_FILES.keys() & used.words]
    is_data, is_runner, is_other = (
        matcher(" ".join(texts).split())
        for texts in (
            [table.data for table in RUNNERS.values()],
            [*(table.runner for table in RUNNERS.values()), *task_files],
            [NEVER_TESTS],
        )
    )
    targets = [word for word in used.words if word.isalpha()] if "make" in used.words else []
    make_targets = {posixpath.join(folder, target) for folder in used.folders for target in targets}
    is_configured = matcher(test_paths)
    shadowed = {name for table in RUNNERS.values() for name in table.shadows.split()}
    import_roots = {posixpath.join(root, inner) for root in {"", *used.folders} for inner in ("", "src/")}

    def shadows(path: str) -> bool:
        inside = (path.removeprefix(root) for root in import_roots if path.startswith(root))
        return any(
            re.sub(r"(/__(init|main)__)?\.py$", "", module) in shadowed for module in inside if module.endswith(".py")
        )

    @cache
    def holds_tests(folder: str) -> bool:
        return any(_is_test(path) for path in base.files if path.startswith(folder))

    def classify(path: str, added: bool) -> Part | None:
        # make does nothing for a target that is there as a file.
        if is_runner(path) or (added and (shadows(path) or path in make_targets)):
            return "runner"
        if _is_test(path) and not is_other(path):
            return "test"
        if path in used.files:
            return "runner"
        folder = MAYBE_TEST_FOLDER.match(path)
        return "data" if is_data(path) or is_configured(path) or (folder and holds_tests(folder[0])) else None

    return classify
