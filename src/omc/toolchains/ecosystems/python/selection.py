"""Tells pytest, unittest and Django's runner to name their tests, and which to run.

It goes through the environment, which passes through make, uv and scripts. Where a script sets its own PYTHONPATH,
the modules that are copied here are just not loaded, and pytest still leaves out the other files.
"""

import glob
import json
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from omc.toolchains.base import EnvChanges
from omc.toolchains.wanted_tests import WantedTests, after_program
from omc.toolchains.working_folder import join_paths, split_paths

_HERE = Path(__file__).parent
_COVERAGE_REPORTS = ("report", "html", "xml", "json", "lcov", "combine")
_MAX_OPTIONS_LENGTH = 60_000


def naming_environment(env: Mapping[str, str], scratch: Path) -> EnvChanges:
    """Makes every Python process load `startup_hook.py`."""
    folder = scratch / "python-startup"
    folder.mkdir(exist_ok=True)
    shutil.copyfile(_HERE / "startup_hook.py", folder / "sitecustomize.py")
    _install_plugin(scratch, "tox", "tox")
    return {"PYTHONPATH": join_paths([folder, *split_paths(env.get("PYTHONPATH", ""))])}


def selecting_environment(env: Mapping[str, str], wanted: WantedTests) -> EnvChanges:
    if not wanted.may_be_in(".py") or not (wanted.files or all(case.file for case in wanted.cases)):
        return {}
    selection = {
        "files": [str(file.resolve()) for file in wanted.files],
        "names": {case.id: case.name for case in wanted.cases},
    }
    (wanted.scratch / "python-selection.json").write_text(json.dumps(selection))
    plugin = _install_plugin(wanted.scratch, "pytest", "pytest11")
    return {
        "PYTHONPATH": join_paths([*split_paths(env.get("PYTHONPATH", "")), plugin]),
        "PYTEST_ADDOPTS": f"{env.get('PYTEST_ADDOPTS', '')} {_ignoring_options(wanted)}".strip(),
    }


def selecting_command(command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
    """Leaves out coverage's reports, whose thresholds a few tests cannot meet."""
    start = after_program(command, "coverage3?")
    is_report = start is not None and any(word in _COVERAGE_REPORTS for word in command[start : start + 1])
    return ["true"] if is_report and wanted.may_be_in(".py") else None


def _install_plugin(scratch: Path, program: str, group: str) -> Path:
    """Makes a folder in which the program finds its plug-in as if that were installed.

    An option that names the plug-in would make the program fail wherever the folder is not on its path.
    """
    folder, module = scratch / f"{program}-plugin", f"omc_{program}_plugin"
    metadata = folder / f"{module}-0.dist-info"
    metadata.mkdir(parents=True, exist_ok=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 0\n")
    (metadata / "entry_points.txt").write_text(f"[{group}]\n{module} = {module}\n")
    shutil.copyfile(_HERE / f"{program}_plugin.py", folder / f"{module}.py")
    return folder


def _ignoring_options(wanted: WantedTests) -> str:
    """Options by which pytest loads no other Python file than the wanted ones. Empty if they would be too many."""
    needed = {path for file in wanted.files for path in (file, *file.parents)}
    if not needed:
        return ""
    patterns = set()
    for name in wanted.all_files:
        file = wanted.checkout / name
        if name.endswith(".py") and file not in needed and file.name not in ("__init__.py", "conftest.py"):
            outermost = next(path for path in (file, *file.parents) if path.parent in needed)
            in_real_checkout = wanted.checkout.resolve() / outermost.relative_to(wanted.checkout)
            patterns.add(glob.escape(str(in_real_checkout)) + ("" if outermost == file else "/*"))
    options = shlex.join(f"--ignore-glob={pattern}" for pattern in sorted(patterns))
    return options if len(options) <= _MAX_OPTIONS_LENGTH else ""
