"""Finds, lists and parses single settings, for `omc config` and the dashboard."""

from collections.abc import Iterator, Mapping
from typing import Any

from omc.config import jsonc
from omc.core.errors import UsageError, unknown_name

KeyPath = tuple[str, ...]


def leaves(settings: Mapping[str, Any], above: KeyPath = ()) -> Iterator[tuple[KeyPath, object]]:
    """Each value in nested settings, with the keys that lead to it."""
    for key, value in settings.items():
        if isinstance(value, dict) and value:
            yield from leaves(value, (*above, key))
        else:
            yield (*above, key), value


def with_sources(settings: Mapping[str, Any], layers: Mapping[str, Any]) -> Iterator[tuple[str, object, str]]:
    """Each setting's dotted key, its value, and the layer that set it. Nested keys that are not set are left out."""
    sources: dict[KeyPath, str] = {}
    for source, layer in layers.items():
        sources |= {path: source for path, _ in leaves(layer)}
    for path, value in leaves(settings):
        if value is not None or len(path) == 1:
            yield ".".join(path), value, sources.get(path, "default")


def look_up(settings: Any, key: str) -> Any:
    """The value under a dotted key. Raises if there is none."""
    value = settings
    for part in key.split("."):
        if not isinstance(value, dict) or not value:
            raise UsageError(f"{key} is not set.")
        if part not in value:
            raise unknown_name("setting", part, value)
        value = value[part]
    return value


def parse(text: str, key: str, json_starts: tuple[str, ...] = ("{", '["')) -> object:
    """A typed value as JSON, or else as plain text. Text that begins with one of `json_starts` must be valid JSON."""
    if not text.strip():
        return text
    try:
        return jsonc.parse(text, key)
    except UsageError:
        if text.lstrip().startswith(json_starts):
            raise
        return text
