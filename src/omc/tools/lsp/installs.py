"""Notices that packages were installed or removed. They hold too many files to tell a server of each."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

NODE_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-state.yml", ".yarn-integrity", ".prisma")
"""The dotted entries of node_modules that an install rewrites. The others are caches."""

Installed = frozenset[tuple[str, int]]


def installed(root: Path, project: Path, extensions: tuple[str, ...]) -> Installed:
    """The packages that a server for such files can see from `root`, each with its change time."""
    found = set()
    for folder in _package_folders(root, project, extensions):
        with suppress(OSError):
            for entry in os.scandir(folder):
                if entry.name in NODE_RECORDS or not entry.name.startswith((".", "__pycache__")):
                    # A Python package's folder also changes when it is first imported. Its .dist-info does not.
                    is_imported = folder.name == "site-packages" and "." not in entry.name
                    found.add((entry.path, 0 if is_imported else entry.stat(follow_symlinks=False).st_ctime_ns))
    return frozenset(found)


def _package_folders(root: Path, project: Path, extensions: tuple[str, ...]) -> Iterator[Path]:
    folders = [root, *(parent for parent in root.parents if parent.is_relative_to(project))]
    if ".js" in extensions or ".ts" in extensions:
        yield from (folder / "node_modules" for folder in folders)
    if ".py" in extensions:
        environments = [Path(value) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (value := os.environ.get(name))]
        environments += [file.parent for folder in folders for file in folder.glob("*/pyvenv.cfg")]
        yield from (found for each in environments for found in each.glob("lib/python*/site-packages"))
