"""What a segment has to go on, and how it colours its text."""

import os

from omc.core.text import one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

COLOURS = {"red": 31, "green": 32, "yellow": 33, "cyan": 36, "dim": 2}


class View:
    def __init__(self, fields: "dict[str, Any]") -> None:
        self._fields = fields
        self.settings: dict[str, Any] = {}
        self.conversation = str(self.get("session_id") or "")
        self.cwd = str(self.get("workspace", "current_dir") or self.get("cwd") or os.getcwd())

    def get(self, *keys: str) -> "Any":
        value: Any = self._fields
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value


def paint(text: object, colour: str, limit: int = 48) -> str:
    shown = one_line(str(text or ""), limit)
    return f"\x1b[{COLOURS[colour]}m{shown}\x1b[0m" if shown and not os.environ.get("NO_COLOR") else shown


def by_threshold(text: str, percent: float) -> str:
    return paint(text, "red" if percent > 80 else "yellow" if percent >= 50 else "green")
