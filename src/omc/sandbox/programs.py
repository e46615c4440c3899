"""Finds the files that the user's programs need, so that those in a hidden folder still run."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from omc.sandbox.home import entries_of, home_folders, is_system_path, real, text_of
from omc.sandbox.needs import SandboxNeeds

LIBRARY_FOLDERS = ("lib", "lib64", "libexec", "conda-meta")


def needed_by(needs: SandboxNeeds, env: Mapping[str, str]) -> Iterator[Path]:
    """The paths needed by the programs on PATH, the code that variables name, and omc, which some setups run."""
    yield from (Path(__file__).parents[1], Path(sys.base_prefix))
    for folder in dict.fromkeys([Path(sys.executable).parent, *absolute_paths(env.get("PATH", ""))]):
        yield from for_folder_of_programs(folder)
    for name, value in env.items():
        if needs.is_code_variable(name):
            yield from absolute_paths(value)
    for venv in absolute_paths(env.get("VIRTUAL_ENV", "")):
        yield from for_folder_of_programs(venv / "bin")
    for site in Path.home().glob(".local/lib/python*/site-packages"):
        yield from _editable_installs(site)


def for_folder_of_programs(folder: Path) -> Iterator[Path]:
    """The paths needed by the programs in a folder such as ~/.local/bin."""
    if os.path.isdir(folder) and not is_system_path(real(folder)):
        yield from _installation(folder)
        for program in _linked_programs(folder, folder.stat().st_mtime_ns):
            yield from _around_program(program)


def absolute_paths(value: str) -> list[Path]:
    """The absolute entries of a value such as PATH's."""
    return [Path(os.path.normpath(entry)) for entry in value.split(os.pathsep) if os.path.isabs(entry)]


@lru_cache(maxsize=256)
def _linked_programs(folder: Path, _changed_at: int) -> list[Path]:
    """The programs elsewhere that the folder's links lead to, as pipx and npm make them. One for each `bin` folder."""
    found: dict[Path, Path] = {}
    for link in (entry.path for entry in entries_of(folder) if entry.is_symlink()):
        for program in (Path(os.path.normpath(folder / os.readlink(link))), real(link)):
            is_remote = program.parent != folder and not is_system_path(real(program.parent))
            if is_remote and os.access(program, os.X_OK) and program.is_file():
                found[program.parent if program.parent.name == "bin" else program] = program
    return list(found.values())


def _around_program(program: Path) -> Iterator[Path]:
    """The installation that a program belongs to, or else the program alone."""
    if "node_modules" in program.parts:
        yield Path(*program.parts[: program.parts.index("node_modules") + 1])
    elif program.parent.name == "bin":
        yield from _installation(program.parent)
    else:
        yield program


def _installation(programs: Path) -> Iterator[Path]:
    """A folder of programs and their libraries.

    The folder above `bin` is included only if it looks like an installation, since ~/.fly or a project holds
    credentials.
    """
    yield programs
    prefix = programs.parent
    if prefix.name == "node_modules":
        yield prefix
    elif os.path.isfile(prefix / "pyvenv.cfg"):
        yield from for_virtual_environment(prefix)
    elif programs.name == "bin":
        libraries = [prefix / name for name in LIBRARY_FOLDERS if os.path.isdir(prefix / name)]
        holds_more = prefix.name == ".local" or os.path.lexists(prefix / ".git") or real(prefix) in home_folders()
        yield from [prefix] if libraries and not holds_more else libraries


def for_virtual_environment(venv: Path) -> Iterator[Path]:
    """The paths needed by a venv: itself, its interpreter, and the sources of its editable installs."""
    if not os.path.isfile(venv / "pyvenv.cfg"):
        return
    yield venv
    for prefix in {folder.parent for folder in _interpreter_folders(venv)}:
        if any(os.path.isfile(f"{entry.path}/os.py") for entry in entries_of(prefix / "lib") if entry.is_dir()):
            yield from _installation(prefix / "bin")
    for site in venv.glob("lib/*/site-packages"):
        yield from _editable_installs(site)


def _interpreter_folders(venv: Path) -> list[Path]:
    stated = re.findall(r"^home *= *(/.*)", text_of(venv / "pyvenv.cfg"), re.M)
    return [*map(Path, stated), real(venv / "bin/python").parent]


def _editable_installs(site: Path) -> Iterator[Path]:
    """The source folders that the editable installs in a site-packages folder point to.

    Only folders that hold Python code count, since a check in the user's checkout can write these files.
    """
    for entry in entries_of(site):
        if entry.name.endswith(".pth") or entry.name.startswith("__editable__"):
            text = text_of(Path(entry.path))
            named = re.findall(r"^/.*", text, re.M) + re.findall(r"""["'](/[^"'\n]+)["']""", text)
            for folder in map(Path, named):
                if os.path.isdir(folder) and (any(folder.glob("*.py")) or any(folder.glob("*/__init__.py"))):
                    yield folder
