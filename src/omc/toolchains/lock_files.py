"""Reads package managers' lock files into one form, in which no field is lost."""

import json
import posixpath
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pyjson5
import yaml

Fact = tuple[str, str]
"""A field's keys, joined with spaces, and its value. The items of a list all have the list's keys."""
YARN_LINE = re.compile(r'( {2}| {4})("[^"]+"|[^\s":]+)(?::| +"?(.*?)"?)')
NAME_AND_VERSION = re.compile(r"/?(@?[^@(]+)@([^(]+).*|/(.+)/(\d[^/]*)")
MAX_FACTS = 2_000_000
YAML_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@dataclass
class LockFile:
    packages: dict[tuple[str, str], set[Fact]] = field(default_factory=lambda: defaultdict(set))
    """By name and version."""
    rest: set[Fact] = field(default_factory=set)
    """All that the file says outside its packages."""
    _room: int = MAX_FACTS

    def add(self, name: object, version: object, fields: object) -> None:
        self.packages[str(name), str(version)].update(self._facts(fields))

    def add_rest(self, fields: object) -> None:
        self.rest.update(self._facts(fields))

    def _facts(self, value: object, keys: str = "") -> Iterator[Fact]:
        self._room -= 1
        if self._room < 0:  # a few YAML aliases can stand for gigabytes
            raise ValueError("too large")
        if isinstance(value, dict):
            for key, inner in value.items():
                yield from self._facts(inner, f"{keys} {key}".strip())
        elif isinstance(value, list):
            for inner in value:
                yield from self._facts(inner, keys)
        else:
            yield keys, value if isinstance(value, str) else json.dumps(value, default=str)


def is_lock_file(path: str) -> bool:
    return posixpath.basename(path) in READERS


def read_lock_file(path: str, text: str) -> LockFile | None:
    """None if the text is not wholly in the format that the file's name stands for."""
    lock = LockFile()
    try:
        if text.strip():
            READERS[posixpath.basename(path)](text, lock)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, yaml.YAMLError, pyjson5.Json5Exception):
        return None
    return lock


def _npm(text: str, lock: LockFile) -> None:
    def add_tree(dependencies: dict[str, Any]) -> None:
        for name, fields in dependencies.items():
            add_tree(fields.pop("dependencies", {}))
            lock.add(name, fields.pop("version", ""), fields)

    document = json.loads(text)
    for place, fields in document.pop("packages", {}).items():
        if "node_modules/" in place:
            lock.add(place.rpartition("node_modules/")[2], fields.pop("version", ""), fields)
        else:
            lock.add_rest({place: fields})
    add_tree(document.pop("dependencies", {}))
    lock.add_rest(document)


def _pnpm(text: str, lock: LockFile) -> None:
    for document in yaml.load_all(text, YAML_LOADER):
        for section in ("packages", "snapshots"):
            for key, fields in (document.pop(section, None) or {}).items():
                lock.add(*_name_and_version(key), fields)
        lock.add_rest(document)


def _yarn(text: str, lock: LockFile) -> None:
    document = yaml.load(text, YAML_LOADER) if re.search(r"(?m)^__metadata:", text) else _yarn_classic(text)
    lock.add_rest({"metadata": document.pop("__metadata", {})})
    for wanted, fields in document.items():
        version = fields.pop("version")
        for name in {_name_and_version(each.strip(' "'))[0] for each in wanted.split(", ")}:
            is_usual = fields.get("resolution") == f"{name}@npm:{version}"
            lock.add(name, version, fields | ({"resolution": {}} if is_usual else {}))


def _yarn_classic(text: str) -> dict[str, Any]:
    document: dict[str, Any] = {}
    fields: dict[str, Any] = {}
    group = ""
    for line in text.splitlines():
        if not line.strip() or line.startswith("#"):
            continue
        if not line.startswith(" ") and line.endswith(":") and line[:-1] not in document:
            fields = document[line[:-1]] = {}
            continue
        if not (found := YARN_LINE.fullmatch(line)):
            raise ValueError(line)
        indent, key, value = found.groups()
        if value is None:
            group = key
        else:
            fields[key.strip('"') if len(indent) == 2 else f"{group} {key}"] = value
    return document


def _bun(text: str, lock: LockFile) -> None:
    document = pyjson5.loads(text)
    for place, (package, *more) in document.pop("packages").items():
        name, version = _name_and_version(package)
        lock.add(name, version, {} if f"/{place}".endswith(f"/{name}") else {"installed as": place})
        for item in filter(None, more):
            key = "integrity" if str(item).startswith("sha") else "from"
            lock.add(name, version, item if isinstance(item, dict) else {key: item})
    lock.add_rest(document)


def _lists_of_packages(parse: Callable[[str], Any], *keys: str) -> Callable[[str, LockFile], None]:
    def read(text: str, lock: LockFile) -> None:
        document = parse(text)
        for fields in (fields for key in keys for fields in document.pop(key, ())):
            lock.add(fields.pop("name"), fields.pop("version", ""), fields)
        lock.add_rest(document)

    return read


def _pipenv(text: str, lock: LockFile) -> None:
    document = json.loads(text)
    lock.add_rest({"meta": document.pop("_meta")})
    for name, fields in (item for group in document.values() for item in group.items()):
        lock.add(name, fields.pop("version", "").removeprefix("=="), fields)


def _go(text: str, lock: LockFile) -> None:
    for module, version, checksum in map(str.split, filter(str.strip, text.splitlines())):
        lock.add(module, version, {"checksum": checksum})


def _name_and_version(key: str) -> tuple[str, str]:
    if not (found := NAME_AND_VERSION.fullmatch(key)):
        return key, ""
    return found[1] or found[3], found[2] or found[4]


_toml = _lists_of_packages(tomllib.loads, "package", "packages")
READERS: dict[str, Callable[[str, LockFile], None]] = {
    **dict.fromkeys(("package-lock.json", "npm-shrinkwrap.json"), _npm),
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Cargo.lock"), _toml),
    "pnpm-lock.yaml": _pnpm,
    "yarn.lock": _yarn,
    "bun.lock": _bun,
    "composer.lock": _lists_of_packages(json.loads, "packages", "packages-dev"),
    "Pipfile.lock": _pipenv,
    "go.sum": _go,
}
