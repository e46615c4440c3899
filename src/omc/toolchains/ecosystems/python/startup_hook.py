"""Makes unittest, and so Django's runner, name every test and run only the selected ones, if there is a selection.

It also keeps linters out of the folders that omc adds to a checkout.

omc never imports it. A copy runs as `sitecustomize` in the project's own Python, so it keeps to what Python 3.7 has,
and imports little. It takes itself out of the environment, so that the programs which tests start are left alone.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = os.path.dirname(__file__)
SCRATCH = os.path.dirname(FOLDER)
SELECTION_FILE = os.path.join(SCRATCH, "python-selection.json")
LAUNCHERS = ("poetry", "pdm", "hatch", "pipenv", "tox", "nox", "poe", "invoke", "inv", "task")
LINTERS = ("flake8", "pylint", "pyflakes", "pycodestyle", "mypy")
# These search every folder below the one that they are given, hidden and ignored ones too.
SEARCHING_LINTERS = (
    *("flake8", "pflake8", "pycodestyle", "pep8", "pyflakes", "pylint", "autoflake", "bandit", "vulture"),
    *("codespell", "yamllint", "doc8", "cpplint"),
)
OMC_FOLDERS = (".venv", ".omc-node", ".omc-gems", "omc-cmake", "omc-meson")
COVERAGE_REPORTS = ("report", "html", "xml", "json", "lcov", "combine")


class UnittestFinder:
    """An import hook that changes unittest once it is loaded. Most processes never load it."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name == "_pytest":
            self._uninstall()
            ask_for_pytest_plugin()
        if name != "unittest":
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        if not (spec and hasattr(spec.loader, "exec_module")):
            return None
        load = spec.loader.exec_module

        def load_and_change(module: Any) -> None:
            self._uninstall()
            load(module)
            if hasattr(module, "TextTestRunner"):
                change_unittest(module)

        spec.loader.exec_module = load_and_change
        return spec

    def _uninstall(self) -> None:
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]


class Listing:
    """What `os.scandir` gives, without omc's folders."""

    def __init__(self, entries: Any) -> None:
        with entries:
            self._entries = iter([entry for entry in entries if entry.name not in OMC_FOLDERS])

    def __iter__(self) -> Listing:
        return self

    def __next__(self) -> Any:
        return next(self._entries)

    def __enter__(self) -> Listing:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def close(self) -> None:
        pass


def hide_omc_folders() -> None:
    """`os.walk`, `glob` and pathlib all list a folder with `os.scandir`. Imports do not."""
    scandir = os.scandir
    vars(os)["scandir"] = lambda path=".": Listing(scandir(path))


def ask_for_pytest_plugin() -> None:
    """Names the plug-in to a pytest that loads none by itself. The plug-in takes the variable away again."""
    is_needed = os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD") and os.path.join(SCRATCH, "pytest-plugin") in sys.path
    if is_needed and "PYTEST_PLUGINS" not in os.environ:
        os.environ["PYTEST_PLUGINS"] = "omc_pytest_plugin"


def change_unittest(unittest: Any) -> None:
    files, names = read_selection()
    loader, runner = unittest.TestLoader, unittest.TextTestRunner
    match_path, get_names, run = loader._match_path, loader.getTestCaseNames, runner.run
    running: list[Any] = []  # while it is not empty, any use of unittest is a test's own

    def match_selected_path(self: Any, path: str, full_path: str, pattern: str) -> bool:
        is_selected = running or not files or os.path.realpath(full_path) in files
        return bool(is_selected and match_path(self, path, full_path, pattern))

    def get_selected_names(self: Any, test_class: Any) -> list[str]:
        return [name for name in get_names(self, test_class) if running or not names or name in names]

    def run_verbosely(self: Any, test: Any) -> Any:
        if not running and getattr(self.stream, "stream", None) in (sys.stderr, sys.stdout):
            self.verbosity = max(self.verbosity, 2)
            self.failfast = self.failfast and not (files or names)
        running.append(self)
        try:
            return run(self, test)
        finally:
            running.pop()

    runner.run = run_verbosely
    if files or names:
        loader._match_path, loader.getTestCaseNames = match_selected_path, get_selected_names


def read_selection() -> tuple[set[str], set[str]]:
    """The selected files and names. An empty set stands for all."""
    if not os.path.exists(SELECTION_FILE):
        return set(), set()
    import json

    with open(SELECTION_FILE) as file:
        selection = json.load(file)
    return set(selection["files"]), set(selection["names"].values())


def program_and_arguments() -> list[str]:
    """The name of the script or module that this process runs, and its arguments."""
    program, *arguments = getattr(sys, "argv", None) or [""]
    if program == "-m" and hasattr(sys, "orig_argv"):
        program = sys.orig_argv[-len(sys.argv)]
    return [os.path.basename(program), *arguments]


def leave_the_environment() -> None:
    others = [entry for entry in os.environ.pop("PYTHONPATH", "").split(os.pathsep) if not entry.startswith(SCRATCH)]
    if any(others):
        os.environ["PYTHONPATH"] = os.pathsep.join(others)


def load_the_real_sitecustomize() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != FOLDER]
    this_module = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this_module)


def main() -> None:
    program, *arguments = program_and_arguments()
    is_coverage_report = program == "coverage" and any(word in COVERAGE_REPORTS for word in arguments[:1])
    if (program in LINTERS or is_coverage_report) and os.path.exists(SELECTION_FILE):
        os._exit(0)
    if program in SEARCHING_LINTERS:
        hide_omc_folders()
    if program == "tox":
        sys.path.append(os.path.join(SCRATCH, "tox-plugin"))
    if program not in LAUNCHERS:
        leave_the_environment()
        sys.meta_path.insert(0, UnittestFinder())
    load_the_real_sitecustomize()


if __name__ == "sitecustomize":
    main()
