"""One thing that an oh-my-* tool stored, and what an import does with it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from omc.config import jsonc
from omc.core.errors import UsageError
from omc.core.files import read_user_file


@dataclass(frozen=True)
class Item:
    source: Path
    name: str
    """A key or an entry of that source; empty for all of it."""
    status: Literal["new", "present", "left"]
    detail: str
    """Where it goes, or why it is left."""
    write: Callable[[], object] | None = None
    """Imports it. Only a `new` item has this."""


def read_object(file: Path) -> dict[str, Any]:
    if not isinstance(data := jsonc.parse(read_user_file(file), file), dict):
        raise UsageError(f"{file}: the top level should be an object.")
    return data
