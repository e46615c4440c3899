"""Makes `.venv` in the current folder: it has what the running interpreter has, and takes all new installs.

The user's own interpreter runs this file, so it uses only the standard library of Python 3.8.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from contextlib import suppress
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import unquote

VENV = Path(".venv").absolute()
PYTHON = VENV / "bin/python"
# Without a pip of its own, the agent's `pip install` would reach whichever pip is next on PATH.
PIP = """import importlib.util, os, subprocess, sys
if not importlib.util.find_spec("pip"):
    subprocess.run([sys.executable, "-m", "ensurepip"], stdout=subprocess.DEVNULL)
os.execv(sys.executable, [sys.executable, "-m", "pip", *sys.argv[1:]])
"""


def make_overlay(workspace: Path, checkout: Path) -> None:
    """Creates the venv, with a .pth file that adds the user's packages and points their project at the checkout."""
    spellings = "|".join(re.escape(str(path)) for path in (workspace, workspace.resolve()))
    in_workspace = re.compile(rf"(?<![\w/])(?!{re.escape(sys.prefix)}/)(?:{spellings})(?=[/'\"]|$)", re.MULTILINE)

    def moved(text: str) -> str:
        return in_workspace.sub(lambda _: str(checkout), text)

    if VENV.is_symlink():
        VENV.unlink()
    venv.create(VENV, clear=True, symlinks=True)
    (VENV / ".gitignore").write_text("*\n")
    own_site = next(VENV.glob("lib/*/site-packages"))
    # The checkout's sources come first, to win over a copy of the project that was installed earlier.
    lines = os.environ["OMC_OVERLAY_SOURCES"].split(os.pathsep)
    sites = {*site.getsitepackages(), site.getusersitepackages()}
    # pip's isolated builds drop whatever a .pth file names, so it must not name the standard library.
    stdlib = sysconfig.get_path("stdlib")
    lines += [
        entry if entry in sites else moved(entry)
        for entry in sys.path[1:]
        if entry not in (stdlib, f"{stdlib}/lib-dynload")
    ]
    for users_site in (Path(entry) for entry in sys.path if entry in sites):
        for pth in sorted(users_site.glob("[!.]*.pth")):
            if not pth.name.endswith("-nspkg.pth"):  # these look for their package beside the file that holds them
                lines += [moved(line) for line in read(pth).splitlines() if line.startswith(("import ", "import\t"))]
        for finder in users_site.glob("_*editable*.py"):
            (own_site / finder.name).write_text(moved(read(finder)), "utf-8")
    (own_site / "omc_overlay.pth").write_text("\n".join(lines) + "\n", "utf-8")


def add_scripts() -> None:
    """Gives the venv pip and the user's console scripts, each run by the venv's own interpreter."""
    python = shlex.quote(str(PYTHON))

    def add(name: str, text: str) -> None:
        with suppress(FileExistsError), open(VENV / "bin" / name, "x", encoding="utf-8") as script:
            script.write(f"#!/bin/sh\n{text}\n")
            os.fchmod(script.fileno(), 0o755)

    def add_python(name: str, code: str) -> None:
        add(name, f"'''exec' {python} \"$0\" \"$@\"\n' '''\n{code}")  # a #! line can't hold a space or a long path

    for name in ("pip", "pip3", f"pip3.{sys.version_info.minor}"):
        add_python(name, PIP)
    for listing in (path for entry in sys.path[1:] for path in Path(entry).glob("*-info/entry_points.txt")):
        section = read(listing).partition("[console_scripts]")[2].partition("\n[")[0]
        for name, module, call in re.findall(r"^([\w.-]+) *= *([\w.]+) *: *([\w.]+)", section, re.MULTILINE):
            start = f"from {module} import {call.partition('.')[0]}"
            add_python(name, f"import sys\n{start}\nif __name__ == '__main__':\n    sys.exit({call}())")
    if sys.prefix == sys.base_prefix:
        return  # the user has no virtual environment, so their programs are on PATH
    for path in Path(sys.prefix, "bin").iterdir():
        if path.is_file() and os.access(path, os.X_OK):
            with path.open("rb") as program:
                is_python = re.match(rb"#!.*python", program.readline(500))
            add(path.name, f'exec {python if is_python else ""} {shlex.quote(str(path))} "$@"')


def read(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace") if path.is_file() else ""


def bundled_pip() -> list[str]:
    return [str(wheel) for wheel in Path(sysconfig.get_path("stdlib")).glob("ensurepip/_bundled/pip-*.whl")]


def parse_requirement(line: str) -> Any:
    """Uses the `packaging` of the user's environment, of their pip, or of the pip that comes with Python."""
    for module in ("packaging.requirements", "pip._vendor.packaging.requirements"):
        with suppress(ImportError):
            return import_module(module).Requirement(line)
        sys.path += [wheel for wheel in bundled_pip() if wheel not in sys.path]
    raise ValueError(line)


def installed_from(location: str) -> bool:
    """Whether the user's environment has a package that was installed from this folder."""
    origins = (
        json.loads(dist.read_text("direct_url.json") or "{}").get("url", "") for dist in metadata.distributions()
    )
    return any(unquote(url).replace("file://", "") == location for url in origins)


def is_met(line: str, users_folder: Path, folder: Path = Path(), extra: str = "", seen: tuple[str, ...] = ()) -> bool:
    """Whether the user's environment satisfies a line of a requirements file that lies in `folder`."""
    line = re.sub(r"(^|\s)#.*|\s--hash.*|^(-e|--editable)\s+", "", line).strip()
    if line in seen:
        return True
    seen += (line,)
    if included := re.match(r"(?:-r|--requirement)[\s=]*(.+)", line):
        path = folder / included[1]
        lines = read(path).replace("\\\n", " ").splitlines()
        return path.is_file() and all(is_met(each, users_folder, path.parent, seen=seen) for each in lines)
    if re.fullmatch(r"|-.*|\./?(\[.*\])?", line):
        return True  # an option, or the project itself
    if line.startswith((".", "/")):
        return installed_from(os.path.realpath(users_folder / line.partition("[")[0]))
    try:
        wanted = parse_requirement(line.rpartition("#egg=")[2])
        if wanted.marker and not wanted.marker.evaluate({"extra": extra}):
            return True
        dist = metadata.distribution(wanted.name)
    except (ValueError, metadata.PackageNotFoundError):
        return False
    return bool(wanted.specifier.contains(dist.version, prereleases=True)) and all(
        is_met(each, users_folder, extra=name, seen=seen) for name in wanted.extras for each in dist.requires or ()
    )


def is_installed_as_declared(users_folder: Path) -> bool:
    """Whether the user has installed the project, and its manifests have not changed since."""
    manifests = ("pyproject.toml", "setup.py", "setup.cfg")
    if any(read(Path(name)) != read(users_folder / name) for name in manifests):
        return False
    names = re.findall(r"""\bname *= *["']?(\w[\w.-]*)""", "\n".join(read(Path(name)) for name in manifests))
    return installed_from(str(users_folder.resolve())) or any(is_met(name, users_folder) for name in names[:1])


def pip_install(lines: list[str]) -> bool:
    words = [word for line in lines for word in (line.split(" ", 1) if line.startswith("-") else [line])]
    return subprocess.call([VENV / "bin/pip", "install", "--disable-pip-version-check", "--no-input", *words]) == 0


def try_to_install(lines: list[str]) -> bool:
    is_done = pip_install(lines)
    if not is_done:
        print("Going on, since the checks may not need all of:", ", ".join(lines), flush=True)
    return is_done


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--require", action="append", default=[], help="a requirement of the code")
    parser.add_argument("--prefer", action="append", default=[], help="one that the checks may do without")
    parser.add_argument("--tool", action="append", default=[], help="a program that a check runs")
    parser.add_argument("--build", action="store_true", help="install the project itself")
    parser.add_argument("--install", action="store_true", help="the same, unless the user has installed it")
    args = parser.parse_args()
    workspace, checkout = Path(os.environ["OMC_OVERLAY_FROM"]), Path(os.environ["OMC_OVERLAY_TO"])
    users_folder = workspace / Path.cwd().relative_to(checkout.resolve())

    make_overlay(workspace, checkout)
    add_scripts()
    required = [line for line in args.require if not is_met(line, users_folder)]
    preferred = [line for line in args.prefer if not is_met(line, users_folder)]
    for tool in (tool for tool in args.tool if not find_spec(tool)):
        if not shutil.which(tool):
            required.append(tool)
        elif tool == "pytest" and (args.require or args.build):
            preferred.append(tool)  # the one on PATH belongs to another interpreter, which may lack the requirements
    if args.build:
        required.append("-e .")
    is_complete = bool(preferred) and try_to_install(required + preferred)
    if required and not is_complete and not pip_install(required):
        return 1
    if args.install and not is_installed_as_declared(users_folder):
        try_to_install(["-e ."])
    return 0


if __name__ == "__main__":
    sys.exit(main())
