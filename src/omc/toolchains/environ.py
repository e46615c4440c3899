"""The environment in which commands see the checkout's code and tools, and leave the user's alone."""

import os
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from omc.toolchains import python
from omc.toolchains.model import Package
from omc.toolchains.python_project import PROJECT_FILES, source_folders

# Each would send an install or a build to a place that the user's checkout also uses.
_SHARED_PLACES = (
    *("VIRTUAL_ENV", "UV_PROJECT", "UV_PROJECT_ENVIRONMENT", "UV_SYSTEM_PYTHON"),
    *("PIP_PREFIX", "PIP_PYTHON", "PIP_TARGET", "PIP_USER", "CARGO_TARGET_DIR"),
)


def environment(
    packages: Sequence[Package], cwd: str, checkout: Path, workspace: Path, env: Mapping[str, str]
) -> dict[str, str]:
    """For setup commands, checks and the agent's shell in folder `cwd`. What it names need not exist yet."""
    result = dict(env)
    here = Path(cwd)
    lineage = [here, *here.parents]
    pythons = sorted(
        (package for package in packages if package.toolchain in python.INSTALLERS),
        key=lambda package: lineage.index(Path(package.cwd)) if Path(package.cwd) in lineage else len(lineage),
    )
    homes = [Path(package.setup[0].cwd if package.setup else package.cwd) for package in pythons[:1]]

    def moved(name: str) -> list[str]:
        return [_moved(entry, workspace, checkout) for entry in _split(env.get(name, ""))]

    roots = [checkout / package.cwd for package in pythons]
    roots = roots or [checkout / folder for folder in lineage if _holds_python(checkout / folder / "src")]
    sources = [source for root in roots for source in _sources(root)]

    if checkout == workspace:
        if venvs := _users_venvs(workspace, homes + lineage)[:1]:
            result["VIRTUAL_ENV"] = str(venvs[0])
    else:
        venvs = [checkout / folder / ".venv" for folder in homes + lineage]
        for name in _SHARED_PLACES:
            result.pop(name, None)
        if os.sep in env.get("UV_PYTHON", ""):
            del result["UV_PYTHON"]
        if pythons and pythons[0].toolchain == "poetry":
            result.pop("CONDA_PREFIX", None)  # poetry installs into whatever is active, even if it doesn't exist
        elif pythons:
            result["VIRTUAL_ENV"] = str(venvs[0])
        result |= {name: _join(moved(name)) for name in ("NODE_PATH", "MYPYPATH", "GOWORK") if name in env}
        result |= {
            "POETRY_VIRTUALENVS_CREATE": "true",
            "POETRY_VIRTUALENVS_IN_PROJECT": "true",
            "OMC_PYTHON": _users_python(_users_venvs(workspace, homes + lineage), checkout, env),
            "OMC_OVERLAY_VENV": str(Path(__file__).with_name("overlay_venv.py")),
            "OMC_OVERLAY_FROM": str(workspace),
            "OMC_OVERLAY_TO": str(checkout),
            "OMC_OVERLAY_SOURCES": _join(sources),
        }

    result["pnpm_config_verify_deps_before_run"] = "false"  # or `pnpm test` installs, and writes a lock file
    tools = [venv / "bin" for venv in venvs] + [checkout / folder / "node_modules/.bin" for folder in lineage]
    result["PATH"] = _join([*tools, *moved("PATH"), *_split(env.get("PATH", os.defpath))])
    # PYTHONPATH comes before the standard library, so a folder with a `types.py` would break every tool.
    harmless = (source for source in sources if sys.stdlib_module_names.isdisjoint(_modules(source)))
    if python_path := _join([*harmless, *moved("PYTHONPATH")]):
        result["PYTHONPATH"] = python_path
    return result


def _users_venvs(workspace: Path, folders: Sequence[Path]) -> list[Path]:
    venvs = (workspace / folder / name for folder in folders for name in (".venv", "venv"))
    return [venv for venv in venvs if (venv / "bin/python").exists()]


def _users_python(venvs: Sequence[Path], checkout: Path, env: Mapping[str, str]) -> str:
    bins = [venv / "bin" for venv in (*venvs, *map(Path, _split(env.get("VIRTUAL_ENV", ""))))]
    bins += map(Path, _split(env.get("PATH", os.defpath)))
    return shutil.which("python3", path=_join(b for b in bins if not b.is_relative_to(checkout))) or sys.executable


def _sources(root: Path) -> list[Path]:
    manifests = "\n".join(path.read_text(errors="replace") for name in PROJECT_FILES if (path := root / name).is_file())
    folders = (root / name for name in source_folders(manifests))
    return [
        folder for folder in folders if folder == root or (folder.is_dir() and not (folder / "__init__.py").exists())
    ]


def _modules(folder: Path) -> list[str]:
    return [path.stem for path in folder.glob("*.py")] + [path.parent.name for path in folder.glob("*/__init__.py")]


def _holds_python(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for pattern in ("*.py", "*/*.py", "*/*/*.py"))


def _moved(entry: str, workspace: Path, checkout: Path) -> str:
    if os.path.isabs(entry) and "site-packages" not in entry and not Path(entry).is_relative_to(checkout):
        for path, base in ((Path(entry), workspace), (Path(os.path.realpath(entry)), workspace.resolve())):
            if path.is_relative_to(base):
                return str(checkout / path.relative_to(base))
    return entry


def _split(paths: str) -> list[str]:
    return [entry for entry in paths.split(os.pathsep) if entry]


def _join(paths: Iterable[str | Path]) -> str:
    return os.pathsep.join(dict.fromkeys(map(str, paths)))
