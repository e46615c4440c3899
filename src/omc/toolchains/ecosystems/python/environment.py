"""Makes Python commands use the checkout's own code and virtual environment, and install nothing into the user's."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from omc.toolchains.ecosystems.python.detection import INSTALLERS
from omc.toolchains.ecosystems.python.project import PROJECT_FILES, source_folders
from omc.toolchains.model import Package
from omc.toolchains.working_folder import WorkingFolder, join_paths, split_paths

# Each would send an install to a place that the user's checkout also uses.
_INSTALL_TARGETS = (
    *("VIRTUAL_ENV", "UV_PROJECT", "UV_PROJECT_ENVIRONMENT", "UV_SYSTEM_PYTHON"),
    *("PIP_PREFIX", "PIP_PYTHON", "PIP_TARGET", "PIP_USER"),
)
_OVERLAY_SCRIPT = Path(__file__).with_name("overlay_venv.py")
_PDM_IN_CHECKOUT = {
    **dict.fromkeys(("PDM_USE_VENV", "PDM_VENV_IN_PROJECT", "PDM_VENV_WITH_PIP"), "true"),
    "PDM_CHECK_UPDATE": "false",
    "PDM_PYTHON": None,
    "PDM_PROJECT": None,
}


def variables(where: WorkingFolder) -> dict[str, str | None]:
    sources = _import_folders(where)
    changes: dict[str, str | None] = {}
    if not where.is_in_workspace:
        changes = _for_own_checkout(where, sources)
    elif venvs := virtual_environments(where):
        changes["VIRTUAL_ENV"] = str(venvs[0])
    # PYTHONPATH comes before the standard library, so a folder with a `types.py` would break every tool.
    harmless = [source for source in sources if sys.stdlib_module_names.isdisjoint(_modules(source))]
    if python_path := join_paths([*harmless, *where.entries_in_checkout("PYTHONPATH")]):
        changes["PYTHONPATH"] = python_path
    return changes


def virtual_environments(where: WorkingFolder) -> list[Path]:
    """In the workspace, the user's nearest one. In omc's checkout, every place where setup may make one."""
    if where.is_in_workspace:
        return _users_venvs(where)[:1]
    return [where.checkout / folder / ".venv" for folder in _venv_parents(where)]


def users_installation(where: WorkingFolder) -> Iterator[Path]:
    """The user's interpreter, and the folders that change when they install a package for it."""
    python = Path(_users_python(where))
    yield from (python, _OVERLAY_SCRIPT)
    prefixes = [python.parent.parent, python.resolve().parent.parent, Path("/usr/local"), Path.home() / ".local"]
    if python.parent.name == "shims":
        prefixes += sorted(python.parent.parent.glob("versions/*"))
    for prefix in dict.fromkeys(prefixes):
        yield from sorted(prefix.glob("lib/python3*/*-packages"))


def _for_own_checkout(where: WorkingFolder, sources: list[Path]) -> dict[str, str | None]:
    changes: dict[str, str | None] = dict.fromkeys(_INSTALL_TARGETS)
    if os.sep in where.env.get("UV_PYTHON", ""):
        changes["UV_PYTHON"] = None
    packages = _packages_nearest_first(where)
    if packages and packages[0].toolchain in ("poetry", "pdm"):
        changes["CONDA_PREFIX"] = None  # they install into whatever is active, even if it doesn't exist
        changes |= _PDM_IN_CHECKOUT
    elif packages:
        changes["VIRTUAL_ENV"] = str(virtual_environments(where)[0])
    return {
        **changes,
        **where.pointed_at_checkout("MYPYPATH"),
        "POETRY_VIRTUALENVS_CREATE": "true",
        "POETRY_VIRTUALENVS_IN_PROJECT": "true",
        "OMC_PYTHON": _users_python(where),
        "OMC_OVERLAY_VENV": str(_OVERLAY_SCRIPT),
        "OMC_OVERLAY_FROM": str(where.workspace),
        "OMC_OVERLAY_TO": str(where.checkout),
        "OMC_OVERLAY_SOURCES": join_paths(sources),
    }


def _packages_nearest_first(where: WorkingFolder) -> list[Package]:
    folders = where.cwd_and_parents

    def distance(package: Package) -> int:
        return folders.index(Path(package.cwd)) if Path(package.cwd) in folders else len(folders)

    return sorted((package for package in where.packages if package.toolchain in INSTALLERS), key=distance)


def _venv_parents(where: WorkingFolder) -> list[Path]:
    """The folders that may hold the virtual environment, starting where the nearest package is set up."""
    packages = _packages_nearest_first(where)
    if not packages:
        return where.cwd_and_parents
    nearest = packages[0]
    setup_folder = nearest.setup[0].cwd if nearest.setup else nearest.cwd
    return [Path(setup_folder), *where.cwd_and_parents]


def _users_venvs(where: WorkingFolder) -> list[Path]:
    venvs = (where.workspace / folder / name for folder in _venv_parents(where) for name in (".venv", "venv"))
    return [venv for venv in venvs if (venv / "bin/python").exists()]


def _users_python(where: WorkingFolder) -> str:
    """The interpreter that the user runs this project with."""
    venvs = [*_users_venvs(where), *map(Path, split_paths(where.env.get("VIRTUAL_ENV", "")))]
    folders = [venv / "bin" for venv in venvs]
    folders += map(Path, split_paths(where.env.get("PATH", os.defpath)))
    outside_checkout = [folder for folder in folders if not folder.is_relative_to(where.checkout)]
    return shutil.which("python3", path=join_paths(outside_checkout)) or sys.executable


def _import_folders(where: WorkingFolder) -> list[Path]:
    """The checkout's folders from which the project's modules are imported."""
    packages = _packages_nearest_first(where)
    # pdm installs the project itself, and would load it in place of a library of its own that has the same name.
    roots = [where.checkout / package.cwd for package in packages if package.toolchain != "pdm"]
    if not packages:
        roots = [where.checkout / folder for folder in where.cwd_and_parents]
        roots = [root for root in roots if _holds_python(root / "src")]
    return [folder for root in roots for folder in _import_folders_of(root)]


def _import_folders_of(root: Path) -> Iterator[Path]:
    manifests = [root / name for name in PROJECT_FILES if (root / name).is_file()]
    text = "\n".join(path.read_text(errors="replace") for path in manifests)
    for name in source_folders(text):
        folder = root / name
        if folder == root or (folder.is_dir() and not (folder / "__init__.py").exists()):
            yield folder


def _modules(folder: Path) -> list[str]:
    return [path.stem for path in folder.glob("*.py")] + [path.parent.name for path in folder.glob("*/__init__.py")]


def _holds_python(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for pattern in ("*.py", "*/*.py", "*/*/*.py"))
