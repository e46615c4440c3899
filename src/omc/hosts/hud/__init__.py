"""The status line. It reads what the host sends and what omc has stored, and never the transcript."""

import os
import re

from omc.hosts.compiled import is_switched_off, settings_for
from omc.hosts.hud.view import View

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# In the order shown: each segment's smallest preset, its priority when the line is too long, and `module:function`.
SEGMENTS = {
    "model": ("standard", 5, "host:model"),
    "route": ("minimal", 11, "gateway:route"),
    "balance": ("full", 3, "gateway:balance"),
    "git": ("minimal", 6, "git:branch"),
    "directory": ("minimal", 2, "host:directory"),
    "context": ("standard", 8, "host:context"),
    "cost": ("standard", 3, "gateway:cost"),
    "session": ("standard", 4, "host:rate_limits"),
    "output-style": ("full", 1, "host:output_style"),
    "mode": ("minimal", 10, "work:mode"),
    "agents": ("standard", 7, "work:agents"),
    "tasks": ("standard", 9, "work:tasks"),
    "memory": ("full", 0, "knowledge:memory"),
    "preferences": ("full", 0, "knowledge:preferences"),
}
SEGMENT_ALIASES = {"mcp": "agents", "proxy": "route", "usage": "balance"}
PRESETS = {"minimal": 0, "standard": 1, "focused": 1, "full": 2}
SEPARATOR = " · "
COLOUR = re.compile("\x1b.[0-9]+m")


def shown(hud: "dict[str, Any]") -> list[str]:
    """The names of the segments that the `hud` settings switch on."""
    size, chosen = PRESETS[hud.get("preset", "standard")], hud.get("segments", {})
    return [name for name, (preset, _, _) in SEGMENTS.items() if chosen.get(name, PRESETS[preset] <= size)]


def render(fields: "dict[str, Any]") -> str:
    """The status line for the host's JSON. Segments of low priority are dropped until it fits the terminal."""
    if is_switched_off():
        return ""
    view = View(fields)
    view.settings = settings_for(view.cwd, may_wait=False)
    hud = view.settings.get("hud", {})
    if not hud.get("enabled", True):
        return ""
    parts = {name: text for name in shown(hud) if (text := _segment(name, view))}
    columns = os.environ.get("COLUMNS", "")
    room = int(columns) - 4 if columns.isdigit() else 200
    while len(parts) > 1 and _width(SEPARATOR.join(parts.values())) > room:
        del parts[min(parts, key=lambda name: SEGMENTS[name][1])]
    line = SEPARATOR.join(parts.values())
    return line if _width(line) <= room else COLOUR.sub("", line)[: max(room - 1, 0)] + "…"


def _segment(name: str, view: View) -> str:
    module, _, function = SEGMENTS[name][2].partition(":")
    try:
        return str(getattr(__import__(f"{__name__}.{module}", fromlist=[function]), function)(view))
    except Exception:  # a field of another shape, or a busy database, costs one segment and not the line
        return ""


def _width(line: str) -> int:
    """The columns that a line takes. Colour codes take none, and East Asian characters two."""
    return sum(1 + (character >= "\u2e80") for character in COLOUR.sub("", line))
