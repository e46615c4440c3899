"""Which files are the tests' own: a table for each runner, plus the scripts that a check names."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from omc.base.globs import matcher
from omc.engine.gate.commands import scripts_run, words
from omc.engine.gate.model import Check, Tree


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
        data="tests/ test/ spec/ e2e/ testdata/ test_data/ test-data/ fixtures/ golden/ snapshots/ *.snap *.golden "
        "*.expected expected/ expected*.txt expected*.json expected*.out",
    ),
    "pytest and unittest": Patterns(
        data="testing/",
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
TASK_FILES = {"make": "Makefile makefile GNUmakefile *.mk", "just": "justfile Justfile .justfile *.just"}
CHECK_LIKE_NAME = re.compile(r"test|check|verif|spec|lint|assert|valid|\bci\b|\brun", re.I)

Part = Literal["test", "data", "runner"]

_is_test = matcher(" ".join(table.tests for table in RUNNERS.values()).split())


def is_test_like(path: str) -> bool:
    return _is_test(path) or path.endswith((".snap", ".snapshot", ".golden", ".ambr"))


def classifier(base: Tree, checks: Sequence[Check], test_paths: Iterable[str]) -> Callable[[str, bool], Part | None]:
    """Gives the part that a path plays, given whether it is new."""
    scripts, programs = _reach(base, checks)
    task_files = [TASK_FILES[program] for program in TASK_FILES.keys() & programs]
    is_data, is_runner, is_other = (
        matcher(" ".join(texts).split())
        for texts in (
            [table.data for table in RUNNERS.values()],
            [*(table.runner for table in RUNNERS.values()), *task_files],
            [NEVER_TESTS],
        )
    )
    make_targets = {
        posixpath.join(check.cwd, word)
        for check in checks
        for word in programs
        if "make" in programs and word.isalpha()
    }
    is_configured = matcher(test_paths)
    shadowed = {name for table in RUNNERS.values() for name in table.shadows.split()}
    import_roots = {posixpath.join(root, inner) for root in {"", *(c.cwd for c in checks)} for inner in ("", "src/")}

    def shadows(path: str) -> bool:
        inside = (path.removeprefix(root) for root in import_roots if path.startswith(root))
        return any(
            re.sub(r"(/__(init|main)__)?\.py$", "", module) in shadowed for module in inside if module.endswith(".py")
        )

    def classify(path: str, added: bool) -> Part | None:
        # make does nothing for a target that is there as a file.
        if is_runner(path) or (added and (shadows(path) or path in make_targets)):
            return "runner"
        if _is_test(path) and not is_other(path):
            return "test"
        if path in scripts:
            return "runner"
        return "data" if is_data(path) or is_configured(path) else None

    return classify


def _reach(base: Tree, checks: Sequence[Check]) -> tuple[set[str], set[str]]:
    """The scripts that the checks run, also by way of others, and every word of those commands."""
    scripts: set[str] = set()
    seen_words: set[str] = set()
    pending = [(check.command, check.cwd, True) for check in checks]
    followed: set[str] = set()
    while pending:
        command, cwd, direct = pending.pop()
        named = {posixpath.basename(word) for word in words(command)}
        seen_words |= named
        # Further in, a script is as likely to be the product as a test of it, so its name has to decide.
        found = [s for s in scripts_run(command, cwd) if s in base.files and (direct or CHECK_LIKE_NAME.search(s))]
        scripts.update(found)
        for file in {*found, *(posixpath.join(cwd, name) for name in _task_files(named))} - followed:
            followed.add(file)
            pending += [(inner, cwd, False) for inner in _commands_in(file, base.read(file))]
    return scripts, seen_words


def _task_files(named: set[str]) -> Iterator[str]:
    if named & {"npm", "pnpm", "yarn", "bun"}:
        yield "package.json"
    for program in named & TASK_FILES.keys():
        yield from TASK_FILES[program].split()[:-1]


def _commands_in(file: str, text: str) -> Iterator[str]:
    if file.endswith("package.json"):
        with suppress(ValueError, AttributeError):
            scripts = json.loads(text).get("scripts", {})
            yield from (str(script) for name, script in scripts.items() if CHECK_LIKE_NAME.search(name))
    elif "." not in posixpath.basename(file).lstrip(".") or file.endswith("sh"):
        # A variable may stand for an interpreter, or for the script's own folder.
        lines = re.sub(r"\$[({](\w+)[)}]", r"$\1", text).splitlines()[:2000]
        yield from (line.strip().lstrip("@-") for line in lines if not line.lstrip().startswith("#"))
