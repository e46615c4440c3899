"""Reads the YAML of CI services and task runners. Every scalar stays a string, so `on` and `3.10` are as written."""

import json
from functools import lru_cache
from typing import Any

from omc.toolchains.folder import table

MAX_DEPTH = 30
MAX_VALUES = 100_000


class Reference(list[Any]):
    """The keys after GitLab's `!reference` tag."""


def yaml_document(text: str) -> dict[str, Any]:
    """The last document's mapping, with `<<` keys merged. Empty if the text is malformed."""
    return _read(text)[0] if text else {}


def yaml_fault(text: str) -> str:
    """What is wrong with the text, if anything."""
    return _read(text)[1] if text else ""


@lru_cache(maxsize=64)
def _read(text: str) -> tuple[dict[str, Any], str]:
    import yaml  # slow to import

    values_left = MAX_VALUES  # aliases can multiply a short file without bound

    def value_of(node: yaml.Node, depth: int) -> object:
        nonlocal values_left
        values_left -= 1
        if not depth or values_left < 0:
            raise yaml.YAMLError("it is too large or too deep")
        if isinstance(node, yaml.SequenceNode):
            items = [value_of(item, depth - 1) for item in node.value]
            return Reference(items) if node.tag == "!reference" else items
        if not isinstance(node, yaml.MappingNode):
            return node.value
        merged: dict[str, object] = {}
        for key, item in node.value:
            value = value_of(item, depth - 1)
            if key.value != "<<":
                merged[str(key.value)] = value
                continue
            for inherited in value if isinstance(value, list) else [value]:
                merged = table(inherited) | merged
        return merged

    try:
        documents = list(yaml.compose_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
        return table(value_of(documents[-1], MAX_DEPTH)) if documents else {}, ""
    except (yaml.YAMLError, UnicodeError) as error:
        mark = getattr(error, "problem_mark", None)
        return {}, f"line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else str(error).splitlines()[0]


def tables(value: object) -> list[dict[str, Any]]:
    """The mappings in a parsed value that may be a list or a single item."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_text(value: object) -> str:
    """Any value as text: a list, mapping or boolean as JSON."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)
