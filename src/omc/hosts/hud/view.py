"""The input of a status line segment, and helpers that colour its text."""

import os

from omc.core.text import one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

COLOURS = {"red": 31, "green": 32, "yellow": 33, "cyan": 36, "dim": 2}


class View:
    """The JSON that the host sent, and the compiled settings for its folder."""

    def __init__(self, fields: "dict[str, Any]") -> None:
        self._fields = fields
        self.settings: dict[str, Any] = {}
        self.conversation = str(self.get("session_id") or "")
        self.cwd = str(self.get("workspace", "current_dir") or self.get("cwd") or os.getcwd())

    def get(self, *keys: str) -> "Any":
        """The value at a path of keys in the host's JSON, or None."""
        value: Any = self._fields
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value


def paint(text: object, colour: str, limit: int = 48) -> str:
    """The text on one line of at most `limit` characters, in colour unless NO_COLOR is set."""
    shown = one_line(str(text or ""), limit)
    return f"\x1b[{COLOURS[colour]}m{shown}\x1b[0m" if shown and not os.environ.get("NO_COLOR") else shown


def by_threshold(text: str, percent: float) -> str:
    """Colours the text by how much of something is used up."""
    if percent > 80:
        return paint(text, "red")
    return paint(text, "yellow" if percent >= 50 else "green")
