"""Adds and removes omc's table in a user's TOML file, as text, since tomlkit would drop the comments after it."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from omc.config.jsonc import value_at
from omc.core.errors import UsageError

MARK = "# Added by `omc setup`"


def read(text: str, path: Sequence[str], file: Path) -> dict[str, Any]:
    table = value_at(_parsed(text, file), path)
    return table if isinstance(table, dict) else {}


def is_marked(text: str) -> bool:
    return MARK in text


def with_table(text: str, path: Sequence[str], values: Mapping[str, object], file: Path) -> str:
    import tomlkit

    for key in reversed(path):
        values = {key: values}
    added = f"\n{MARK}\n{tomlkit.dumps(values)}"
    result = without(text, path) + (added.replace("\n", "\r\n") if "\r\n" in text else added)
    _parsed(result, file)
    return result


def without(text: str, path: Sequence[str]) -> str:
    """The text without the table and its subtables, since a host may refuse to start if one is left behind."""
    header = re.compile(r"\s*\[+\s*" + r"\s*\.\s*".join(rf"""["']?{key}["']?""" for key in path) + r"\s*[].]")
    kept, is_inside = [], False
    for line in re.sub(rf"(?m)^(\r?\n)?{MARK}\r?\n", "", text).splitlines(keepends=True):
        if line.lstrip().startswith("["):
            is_inside = bool(header.match(line))
        if not is_inside or line.lstrip().startswith("#"):
            kept.append(line)
    return "".join(kept)


def _parsed(text: str, file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except ValueError as error:
        raise UsageError(f"{file} was left alone, since omc's table does not fit into it: {error}.") from None
