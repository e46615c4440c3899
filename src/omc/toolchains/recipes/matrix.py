"""The cells of a job's matrix, with the one that is nearest to this machine first."""

import itertools
import re
import shutil
import subprocess
from collections.abc import Mapping
from functools import cache

from omc.core import programs
from omc.toolchains.recipes.documents import as_text, tables

Cell = dict[str, object]

MAX_CELLS = 256
MAX_JOBS_OF_A_MATRIX = 24
NOT_LINUX = re.compile(r"windows|macos|\bmac\b|osx|darwin|msvc|msys|mingw|win(32|64)", re.I)
# A pattern for the name of an axis, and the command that prints the installed version.
_VERSIONS = {
    "^py|tox": ("python3", "--version"),
    "node": ("node", "--version"),
    "^go": ("go", "version"),
    "ruby": ("ruby", "--version"),
    "php": ("php", "--version"),
}
OTHER_LINUX = re.compile(r"fedora|centos|alpine|suse|rhel|alma|archlinux", re.I)
UNUSUAL = re.compile(
    r"nightly|beta|canary|experiment|pypy|graal|jruby|truffle|lowest|oldest|minim|\bmin\b|msrv|miri|wasm|wasi|musl|"
    r"sanitiz|([amt]|ub)san\b|valgrind|cross|\barm|aarch|i[36]86|s390|ppc|riscv|mips|android|\bios\b|bsd|cygwin|"
    rf"{OTHER_LINUX.pattern}|flatpak|docker|podman|"
    r"pre-?release|upstream|downstream|\bhead\b|\bdevel\b|\d-dev\b|free-?thread|nogil|3\.\d+t\b|legacy",
    re.I,
)


def cells(matrix: Mapping[str, object]) -> list[Cell]:
    """All combinations after `exclude` and `include`, nearest first."""
    axes = {name: values for name, values in matrix.items() if name not in ("include", "exclude")}
    choices = [values if isinstance(values, list) else [values] for values in axes.values()]
    combinations = itertools.islice(itertools.product(*choices), MAX_CELLS) if axes else ()
    original = [dict(zip(axes, combination, strict=True)) for combination in combinations]
    original = [cell for cell in original if not any(_has(cell, each) for each in tables(matrix.get("exclude")))]
    added = []
    for extra in tables(matrix.get("include")):
        on_axes = {name: value for name, value in extra.items() if name in axes}
        fitting = [cell for cell in original if _has(cell, on_axes)]
        for cell in fitting:
            cell.update(extra)
        if not fitting:
            added.append(dict(extra))
    return nearest_first([*original, *added]) or [{}]


def nearest_first(matrix: list[Cell]) -> list[Cell]:
    return sorted(matrix, key=distance)


@cache
def installed_version(axis: str) -> tuple[int, int] | None:
    """The major and minor version of the program that an axis such as `node-version` is about."""
    command = next((words for name, words in _VERSIONS.items() if re.search(name, axis, re.I)), None)
    if not (command and shutil.which(command[0])):
        return None
    try:
        # In a project's folder, a version manager might first download what the project asks for.
        printed = programs.run(command, capture_output=True, text=True, timeout=10, cwd="/").stdout
    except (OSError, subprocess.SubprocessError):
        return None
    found = re.search(r"(\d+)\.(\d+)", printed)
    return (int(found[1]), int(found[2])) if found else None


def _has(value: object, part: object) -> bool:
    if isinstance(value, dict) and isinstance(part, dict):
        return all(_has(value.get(name), item) for name, item in part.items())
    return value == part


def distance(cell: Cell) -> tuple[int, int]:
    """How many of the cell's values are unusual, and how far its versions are from the installed ones."""
    unusual = versions = 0
    for axis, value in cell.items():
        written = as_text(value)
        unusual += len(UNUSUAL.findall(axis if written == "true" else written)) + bool(NOT_LINUX.search(written))
        python = re.search(r"(?<![a-z])py-?3\.?(\d+)", written)  # also in a name such as `test-py311`
        wanted = re.match(r"(?:py|v)?(\d+)(?:\.(\d+))?", f"3.{python[1]}" if python else written)
        installed = wanted and installed_version("python" if python else axis)
        if wanted and installed:
            minor = int(wanted[2]) if wanted[2] else installed[1]
            versions += 100 * abs(int(wanted[1]) - installed[0]) + abs(minor - installed[1])
        elif re.fullmatch(r"v?\d[\d.x]*", written):
            versions += 1  # so that `stable` comes before a pinned version
    return unusual, versions
