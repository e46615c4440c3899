"""Converts another tool's settings by a table of rules. What the user has already set in omc always stays."""

import json
from collections.abc import Iterator
from functools import partial, reduce
from pathlib import Path
from typing import Any

from omc.config import edit
from omc.config.load import Settings, channels_file, merge, read_layer
from omc.config.notifications import is_secret
from omc.config.schema import Config
from omc.config.validate import validate
from omc.core.errors import UsageError
from omc.core.redact import MASK, redact
from omc.importer.item import Item
from omc.importer.rules import NO_COUNTERPART, Rule, Setting

Keys = tuple[str, ...]


class SettingsConverter:
    """Plans changes to omc's config files. It keeps a copy of each, weakest first, with the changes so far."""

    def __init__(self, files: list[Path]) -> None:
        self._layers = {file: read_layer(file) for file in files}

    def convert(self, source: Path, given: Settings, rules: dict[str, Rule], into: Path) -> Iterator[Item]:
        """An item for each setting in `given`, which was read from `source` and is meant for the file `into`."""
        patterns = [tuple(pattern.split(".")) for pattern in rules]
        for rank, keys, value in sorted(_matches(given, (), patterns), key=lambda match: match[0]):
            name = ".".join(keys)
            if rank == len(rules):
                yield Item(source, name, "left", NO_COUNTERPART)
                continue
            stars = [key for key, part in zip(keys, patterns[rank], strict=True) if part == "*"]
            try:
                for setting in list(rules[".".join(patterns[rank])](self._config(into), stars, value)):
                    yield self._plan(source, name, setting, into)
            except UsageError as error:
                yield Item(source, name, "left", str(error))
            except (LookupError, TypeError, AttributeError):
                yield Item(source, name, "left", "Its value is not of the form that its tool documents.")

    def _config(self, last: Path) -> Config:
        """The config from the files up to `last`, so that a project has no effect on the user's own file."""
        layers = list(self._layers.values())[: list(self._layers).index(last) + 1]
        return Config.model_validate(reduce(merge, layers))

    def _plan(self, source: Path, name: str, setting: Setting, into: Path) -> Item:
        path, value, key = setting.path, setting.value, ".".join(setting.path)
        existing: Any = self._layers[into]
        if is_hidden := is_secret(path):
            existing, into = merge(self._layers[channels_file()], existing), channels_file()
        for part in path:
            existing = (existing or {}).get(part)
        if setting.is_member:
            members = [existing] if isinstance(existing, str) else existing or []
            if value in members:
                existing = value = members
            else:
                existing = None
                value = [*members, value]
        text = MASK if is_hidden else json.dumps(setting.value, ensure_ascii=False)
        shown = redact(f"{key} {'has' if setting.is_member else '='} {text}")
        if existing == value:
            return Item(source, name, "present", shown)
        if existing is not None:
            return Item(source, name, "left", f"{key} is set already, and stays.")
        changed = merge(self._layers[into], reduce(lambda inner, part: {part: inner}, reversed(path), value))
        validate(Config, changed, "In omc")
        self._layers[into] = changed
        return Item(source, name, "new", shown, partial(edit.set_at, into, path, value))


def _matches(value: Any, keys: Keys, patterns: list[Keys]) -> Iterator[tuple[int, Keys, Any]]:
    """Yields each setting as the index of its rule, its keys and its value.

    A setting without a rule gets an index past the end. One that is null counts as unset.
    """
    matching = [each for each in patterns if all(part in ("*", key) for part, key in zip(each, keys, strict=False))]
    goes_deeper = not keys or any(len(each) > len(keys) for each in matching)
    if goes_deeper and isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else ((str(each), each) for each in value):
            yield from _matches(inner, (*keys, key), patterns)
    elif value is not None:
        yield next((patterns.index(each) for each in matching if len(each) == len(keys)), len(patterns)), keys, value
