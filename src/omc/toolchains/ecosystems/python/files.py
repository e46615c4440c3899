"""Python's test settings, doctests, and the files that could replace a runner's modules."""

import posixpath
import re
import tomllib
from collections.abc import Set

from omc.toolchains.base import Files, InlineTests, MixedFile
from omc.toolchains.mixed_files import put_back_blocks
from omc.toolchains.model import CheckInputs, Tree

PYPROJECT_TOOLS = ("pytest", "coverage", "tox", "ruff", "mypy", "pyright", "ty", "pylint", "flake8", "poe", "taskipy")
SETUP_CFG_SECTION = re.compile(
    r"^\[(?:tool:pytest|coverage:|flake8|mypy|tox:|testenv)[^\n]*\n(?:(?!\[)[^\n]*\n)*", re.M
)
PYTEST_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini")
DOCTEST = re.compile(r"""^ *>>> .*(?:\n(?! *(?:>>> |"{3}|'{3}|$)).*)*""", re.M)
SKIPPING = re.compile(r"pytest.{0,4}\.(?:skip|xfail|importorskip)\b|\bSkipTest\b|from pytest import")
# Modules that runners import, and that a new file of the same name would replace.
RUNNER_MODULES = (
    *("pytest", "_pytest", "py", "pluggy", "iniconfig", "unittest", "doctest", "sitecustomize", "usercustomize"),
    *("coverage", "xdist", "argparse", "difflib", "pprint", "traceback", "runpy", "mypy", "ruff", "flake8", "pyright"),
)


def inline_tests(base: Tree, used: CheckInputs) -> InlineTests:
    """Doctests count only if a check or pytest's settings ask for them."""
    settings = [base.read(posixpath.join(folder, name)) for folder in used.folders for name in PYTEST_SETTINGS]
    if any("doctest" in text for text in (*used.words, *settings)):
        return InlineTests((".py", ".md", ".rst", ".txt"), tests=(DOCTEST,), skips=SKIPPING)
    return InlineTests((".py",), skips=SKIPPING)


def shadows_runner(path: str, folders: Set[str]) -> bool:
    if not path.endswith(".py"):
        return False
    module = re.sub(r"(/__(init|main)__)?\.py$", "", path)
    import_roots = {posixpath.join(folder, inner) for folder in {"", *folders} for inner in ("", "src/")}
    return any(module.startswith(root) and module.removeprefix(root) in RUNNER_MODULES for root in import_roots)


def _put_back_tool_tables(old: str, new: str) -> str:
    """The new pyproject.toml, with the old tables of the test runners and linters."""
    document = tomllib.loads(new)
    before = tomllib.loads(old).get("tool", {})
    after = document.get("tool", {})
    if "pdm" in before and "pdm" in after:  # of which only the scripts are a runner's
        before["pdm"] = after["pdm"] | {key: value for key, value in before["pdm"].items() if key == "scripts"}
    tables = [*PYPROJECT_TOOLS, *({"pdm"} & before.keys() & after.keys())]
    differing = [tool for tool in tables if before.get(tool) != after.get(tool)]
    if not differing:
        return new
    import tomlkit

    tools = {name: value for name, value in after.items() if name not in differing}
    tools |= {name: before[name] for name in differing if name in before}
    return tomlkit.dumps(document | {"tool": tools})


FILES = Files(
    runner_settings="conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini noxfile.py .coveragerc "
    "sitecustomize.py usercustomize.py **/*.dist-info/entry_points.txt **/*.egg-info/entry_points.txt "
    "ruff.toml .ruff.toml .flake8 mypy.ini .mypy.ini pyrightconfig.json ty.toml .pylintrc",
    only_for_tests="conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml .coveragerc",
    only_for_linter={
        "ruff": "ruff.toml .ruff.toml",
        "flake8": ".flake8",
        "mypy": "mypy.ini .mypy.ini",
        "pyright": "pyrightconfig.json",
        "pylint": ".pylintrc",
    },
    mixed=(
        MixedFile("pyproject.toml", "runner", _put_back_tool_tables),
        MixedFile("setup.cfg", "runner", put_back_blocks(SETUP_CFG_SECTION)),
    ),
    loaded_suffixes=(".py", ".pth"),
    build_folders=(".venv", "venv", ".tox", ".nox", "*.egg-info", "htmlcov", ".hypothesis"),
    disposable=("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".coverage"),
)
