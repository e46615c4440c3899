"""Reads a host's own settings file."""

import json
from pathlib import Path
from typing import Any

from omc.config import jsonc
from omc.core.errors import UsageError
from omc.core.files import read_user_file


def read_settings(file: Path) -> dict[str, Any]:
    return parsed(read_user_file(file), file) if file.exists() else {}


def read_strict_settings(file: Path) -> dict[str, Any]:
    """Reads settings as plain JSON, for a host that allows no comments or trailing commas."""
    if file.exists() and (text := read_user_file(file)).strip():
        try:
            json.loads(text)
        except ValueError as error:
            raise UsageError(f"{file} is not valid JSON ({error}). It was left alone; mend it and try again.") from None
    return read_settings(file)


def parsed(text: str, file: Path) -> dict[str, Any]:
    settings = jsonc.parse(text.removeprefix("\ufeff"), file)
    if not isinstance(settings, dict):
        raise UsageError(f"{file}: the top level should be an object. It was left alone.")
    return settings
