"""Takes a peer's settings through its rules. What the user has already set in omc always stays."""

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


class Drafts:
    """omc's config files, weakest first, as they will be after the import."""

    def __init__(self, files: list[Path]) -> None:
        self._layers = {file: read_layer(file) for file in files}

    def convert(self, source: Path, given: Settings, rules: dict[str, Rule], into: Path) -> Iterator[Item]:
        patterns = [tuple(pattern.split(".")) for pattern in rules]
        for rank, keys, value in sorted(_matches(given, (), patterns), key=lambda match: match[0]):
            name = ".".join(keys)
            if rank == len(rules):
                yield Item(source, name, "left", NO_COUNTERPART)
                continue
            stars = [key for key, part in zip(keys, patterns[rank], strict=True) if part == "*"]
            try:
                for setting in list(rules[".".join(patterns[rank])](self._config(into), stars, value)):
                    yield self._take(source, name, setting, into)
            except UsageError as error:
                yield Item(source, name, "left", str(error))
            except (LookupError, TypeError, AttributeError):
                yield Item(source, name, "left", "Its value is not of the form that its tool documents.")

    def _config(self, last: Path) -> Config:
        """A project has no say in what goes into the user's own file."""
        layers = list(self._layers.values())[: list(self._layers).index(last) + 1]
        return Config.model_validate(reduce(merge, layers))

    def _take(self, source: Path, name: str, setting: Setting, into: Path) -> Item:
        path, value, key = setting.path, setting.value, ".".join(setting.path)
        held: Any = self._layers[into]
        if is_hidden := is_secret(path):
            held, into = merge(self._layers[channels_file()], held), channels_file()
        for part in path:
            held = (held or {}).get(part)
        if setting.is_member:
            members = [held] if isinstance(held, str) else held or []
            held, value = (members, members) if value in members else (None, [*members, value])
        text = MASK if is_hidden else json.dumps(setting.value, ensure_ascii=False)
        shown = redact(f"{key} {'has' if setting.is_member else '='} {text}")
        if held == value:
            return Item(source, name, "present", shown)
        if held is not None:
            return Item(source, name, "left", f"{key} is set already, and stays.")
        changed = merge(self._layers[into], reduce(lambda inner, part: {part: inner}, reversed(path), value))
        validate(Config, changed, "In omc")
        self._layers[into] = changed
        return Item(source, name, "new", shown, partial(edit.set_at, into, path, value))


def _matches(value: Any, keys: Keys, patterns: list[Keys]) -> Iterator[tuple[int, Keys, Any]]:
    """Each part of the settings with the place of its rule, which is past the end if it has none. Null is unset."""
    alive = [each for each in patterns if all(part in ("*", key) for part, key in zip(each, keys, strict=False))]
    goes_deeper = not keys or any(len(each) > len(keys) for each in alive)
    if goes_deeper and isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else ((str(each), each) for each in value):
            yield from _matches(inner, (*keys, key), patterns)
    elif value is not None:
        yield next((patterns.index(each) for each in alive if len(each) == len(keys)), len(patterns)), keys, value
