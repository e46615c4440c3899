"""A folder of a commit, as the toolchains see it. A malformed manifest reads as an empty one."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import Any

from omc.toolchains.model import Check, CheckKind, Package, Tree

NOT_THE_PROJECTS = re.compile(
    r"(^|/)(node_modules|_?vendor|third[_-]party|site-packages|\.?venv|_*fixtures?_*|test[_-]?(data|fixtures))(/|$)"
)


class Commit:
    """Reads each file once, and searches the list of files once for all packages."""

    def __init__(self, tree: Tree) -> None:
        self.files = tree.files
        self.read = cache(tree.read)

    @cached_property
    def test_like(self) -> list[str]:
        return [path for path in self.files if "test" in path]

    @cached_property
    def node_manifests(self) -> list[str]:
        return [path for path in self.files if "/package.json" in path and not NOT_THE_PROJECTS.search(path)]


@dataclass(frozen=True)
class Folder:
    commit: Commit
    path: str

    @property
    def lineage(self) -> list["Folder"]:
        """This folder and those above it, nearest first."""
        return [self, *Folder(self.commit, posixpath.dirname(self.path)).lineage] if self.path.strip("/") else [self]

    def join(self, name: str) -> str:
        return f"{self.path}/{name}" if self.path else name

    def relative(self, path: str) -> str:
        return path.removeprefix(self.join(""))

    def has(self, *names: str) -> tuple[str, ...]:
        """The full paths of those of the files that exist."""
        return tuple(path for name in names if (path := self.join(name)) in self.commit.files)

    def read(self, *names: str) -> str:
        return "\n".join(map(self.commit.read, self.has(*names)))

    def toml(self, name: str) -> dict[str, Any]:
        return self._parse(name, tomllib.loads)

    def json(self, name: str) -> dict[str, Any]:
        return self._parse(name, json.loads)

    def _parse(self, name: str, parse: Callable[[str], object]) -> dict[str, Any]:
        try:
            return table(parse(self.read(name)))
        except (ValueError, RecursionError):
            return {}

    def tests(self, suffixes: tuple[str, ...], name: str, manifests: Iterable[str]) -> list[str]:
        """The folder's own test files, relative to it: not test data, nor those of a package further down."""
        prefix, is_test = self.join(""), re.compile(name).match
        by_folder: dict[str, list[str]] = {}
        for path in self.commit.test_like:
            if path.endswith(suffixes) and path.startswith(prefix):
                parent, _, base = path.rpartition("/")
                if is_test(base):
                    by_folder.setdefault(parent, []).append(path[len(prefix) :])

        @cache
        def is_own(path: str) -> bool:
            if path == self.path:
                return True
            foreign = NOT_THE_PROJECTS.match(path.rpartition("/")[2]) or Folder(self.commit, path).has(*manifests)
            return not foreign and is_own(path.rpartition("/")[0])

        return sorted(path for parent, paths in by_folder.items() if is_own(parent) for path in paths)

    def includes(self, member: "Folder", globs: Iterable[str]) -> bool:
        """Whether a workspace's list of members, in which `!` excludes, names that folder."""
        path = self.relative(member.path)
        hits = [glob for glob in globs if _matches(path, posixpath.normpath(glob.removeprefix("!")))]
        return bool(hits) and not any(glob.startswith("!") for glob in hits)

    def checks(self, commands: Iterable[tuple[CheckKind, str]]) -> tuple[Check, ...]:
        return tuple(Check(command=command, cwd=self.path, kind=kind) for kind, command in commands)


@dataclass(frozen=True)
class Found:
    package: Package
    covered_by: Mapping[Check, Check] = field(default_factory=dict)
    """For a member's check, the check of its workspace's root that makes it needless."""


def table(value: object, *keys: str) -> dict[str, Any]:
    """The table at these keys; empty if something else is there."""
    if not isinstance(value, dict):
        return {}
    return table(value.get(keys[0]), *keys[1:]) if keys else value


def strings(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def _matches(path: str, glob: str) -> bool:
    if "**" in glob:
        return fnmatchcase(path, glob.replace("**/", "*"))
    return fnmatchcase(path, glob) and path.count("/") == glob.count("/")
