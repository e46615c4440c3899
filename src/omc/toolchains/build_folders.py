"""Finds the build folders of commands that the project has written down, so that their builds are incremental."""

import posixpath
import re
from collections.abc import Sequence

from omc.toolchains.base import PATH_INSIDE_CHECKOUT
from omc.toolchains.commands import simple_commands
from omc.toolchains.model import Check, Package
from omc.toolchains.table import toolchains_of

_DEPENDENCY_FOLDER = re.compile(r"(^|/)(node_modules|\.?venv|vendor|\.yarn|__pypackages__|\.bundle|\.omc-gems)(/|$)")


def holds_dependencies(path: str) -> bool:
    """Whether the path is in a folder of installed packages, and so is no build of the project's own code."""
    return bool(_DEPENDENCY_FOLDER.search(path))


def keeping_builds_of(package: Package, checks: Sequence[Check]) -> Package:
    """The package, which also keeps the folders in which these checks use its toolchain."""
    commands = [(words, cwd) for check in checks for words, cwd, _ in simple_commands(check.command, check.cwd)]
    built = [
        posixpath.normpath(posixpath.join(cwd, name))
        for toolchain in toolchains_of([package])
        for words, cwd in commands
        for name in toolchain.folders_built_by(words)
    ]
    # A plain `mkdir` fails if its folder is there.
    made = {
        posixpath.normpath(posixpath.join(cwd, name))
        for words, cwd in commands
        if words[0] == "mkdir" and "-p" not in words
        for name in words[1:]
    }
    inside = (path for path in built if re.fullmatch(PATH_INSIDE_CHECKOUT, path) and "$" not in path)
    kept = [path for path in inside if path not in {".", package.cwd, *made}]
    return package.model_copy(update={"keeps": tuple(dict.fromkeys([*package.keeps, *kept]))})
