"""A folder of a commit, as `Toolchain.detect` sees it. A malformed manifest reads as an empty one."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, cached_property, lru_cache
from typing import Any

from omc.toolchains.model import Check, CheckKind, Package, Tree

VENDORED_OR_TEST_DATA = re.compile(
    r"(^|/)(node_modules|_?vendor|third[_-]party|site-packages|\.?venv|_*fixtures?_*|test[_-]?(data|fixtures))(/|$)"
)


class CachedTree:
    """The files of a commit. Each is read once, and each search of their names is done once for all packages."""

    def __init__(self, tree: Tree) -> None:
        self.files = tree.files
        self.read = cache(tree.read)
        self.paths_containing = cache(self._paths_containing)
        self.by_folder = cache(self._by_folder)

    def _by_folder(self, ending: str) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in sorted(path for path in self.paths_containing(ending) if path.endswith(ending)):
            found.setdefault(posixpath.dirname(path), []).append(path)
        return found

    def _paths_containing(self, text: str) -> list[str]:
        # Most searches find nothing, and one long text says so far sooner than each of 50,000 names.
        return [path for path in self.files if text in path] if text in self._all_names else []

    @cached_property
    def _all_names(self) -> str:
        return "\0".join(self.files)


@dataclass(frozen=True)
class Folder:
    """A folder in a commit. Its methods take file names that are relative to it."""

    commit: CachedTree
    path: str

    @property
    def with_parents(self) -> list["Folder"]:
        """This folder and those above it, nearest first."""
        if not self.path.strip("/"):
            return [self]
        return [self, *Folder(self.commit, posixpath.dirname(self.path)).with_parents]

    def join(self, name: str) -> str:
        """The path of a file in this folder, from the repository's root."""
        return f"{self.path}/{name}" if self.path else name

    def child(self, name: str) -> "Folder":
        """The folder at a relative path, which may lead upwards."""
        path = posixpath.normpath(self.join(name))
        return Folder(self.commit, "" if path == "." else path)

    def relative(self, path: str) -> str:
        return path.removeprefix(self.join(""))

    def has(self, *names: str) -> tuple[str, ...]:
        """The full paths of those of the named files that exist, so it is false if none does.

        A name such as `*.sln` stands for all of the folder's files with that ending.
        """
        found: list[str] = []
        for name in names:
            if name.startswith("*."):
                found += self.commit.by_folder(name[1:]).get(self.path, ())
            elif (path := self.join(name)) in self.commit.files:
                found.append(path)
        return tuple(found)

    def read(self, *names: str) -> str:
        """The text of those of the named files that exist, joined by newlines."""
        return "\n".join(map(self.commit.read, self.has(*names)))

    def toml(self, name: str) -> dict[str, Any]:
        return self._parse(name, tomllib.loads)

    def json(self, name: str) -> dict[str, Any]:
        return self._parse(name, json.loads)

    def jsonc(self, name: str) -> dict[str, Any]:
        """JSON that may have comments and trailing commas."""
        return self._parse(name, _parse_jsonc) if self.has(name) else {}

    def yaml(self, name: str) -> dict[str, Any]:
        return self._parse(name, _parse_yaml) if self.has(name) else {}

    def _parse(self, name: str, parse: Callable[[str], object]) -> dict[str, Any]:
        try:
            return table(deepcopy(_parsed(parse, self.read(name))))
        except (ValueError, RecursionError):
            return {}

    def tests(self, suffixes: tuple[str, ...], name: str, manifests: Iterable[str], marker: str = "test") -> list[str]:
        """The folder's own test files, relative to it. Test data and packages further down are left out.

        A test file has one of the suffixes, a name that the regular expression `name` matches, and `marker` somewhere
        in its path. A folder with one of `manifests` is another package.
        """
        prefix = self.join("")
        is_test = re.compile(name).match
        by_folder: dict[str, list[str]] = {}
        for path in self.commit.paths_containing(marker):
            if path.endswith(suffixes) and path.startswith(prefix):
                parent, _, base = path.rpartition("/")
                if is_test(base):
                    by_folder.setdefault(parent, []).append(path[len(prefix) :])

        @cache
        def is_own(path: str) -> bool:
            if path == self.path:
                return True
            foreign = VENDORED_OR_TEST_DATA.match(path.rpartition("/")[2]) or Folder(self.commit, path).has(*manifests)
            return not foreign and is_own(path.rpartition("/")[0])

        return sorted(path for parent, paths in by_folder.items() if is_own(parent) for path in paths)

    def includes(self, member: "Folder", globs: Iterable[str]) -> bool:
        """Whether a workspace's list of members, in which `!` excludes, names the folder `member`."""
        path = self.relative(member.path)
        hits = [glob for glob in globs if _matches(path, posixpath.normpath(glob.removeprefix("!")))]
        return bool(hits) and not any(glob.startswith("!") for glob in hits)

    def members(self, manifest: str, globs: Sequence[str]) -> list["Folder"]:
        """The folders below this one that hold a manifest of this name, and that a workspace's globs name."""
        paths = (path for path in self.commit.paths_containing(f"/{manifest}") if path.startswith(self.join("")))
        own = {posixpath.dirname(path) for path in paths if not VENDORED_OR_TEST_DATA.search(path)} - {self.path}
        folders = (Folder(self.commit, path) for path in sorted(own))
        return [folder for folder in folders if folder.has(manifest) and self.includes(folder, globs)]

    def checks(self, commands: Iterable[tuple[CheckKind, str]]) -> tuple[Check, ...]:
        """Checks that run in this folder, from pairs of a kind and a shell command."""
        return tuple(Check(command=command, cwd=self.path, kind=kind) for kind, command in commands)


@dataclass(frozen=True)
class Detected:
    """A package that a toolchain has found."""

    package: Package
    covered_by: Mapping[Check, Check] = field(default_factory=dict)
    """For a check of a workspace's member, the check at the workspace's root that runs it too."""


def table(value: object, *keys: str) -> dict[str, Any]:
    """The mapping at these keys of parsed TOML or JSON. Empty if something else is there."""
    if not isinstance(value, dict):
        return {}
    return table(value.get(keys[0]), *keys[1:]) if keys else value


def strings(value: object) -> list[str]:
    """The strings in a parsed value that may be a list or a single item."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


@lru_cache(maxsize=256)  # a workspace's file is read again for each member
def _parsed(parse: Callable[[str], object], text: str) -> object:
    return parse(text)


def _parse_yaml(text: str) -> object:
    import yaml  # slow to import, and most projects have no such manifest

    try:
        return yaml.load(text, yaml.BaseLoader)  # every scalar stays a string, so a folder may be called `no`
    except yaml.YAMLError as error:
        raise ValueError(error) from error


def _parse_jsonc(text: str) -> object:
    import pyjson5

    try:
        return pyjson5.decode(text)
    except pyjson5.Json5Exception as error:
        raise ValueError(error) from error


def _matches(path: str, glob: str) -> bool:
    if "**" in glob:
        return fnmatchcase(path, glob.replace("**/", "*"))
    return fnmatchcase(path, glob) and path.count("/") == glob.count("/")
