"""Reads and changes the user's settings for the status line, for `omc statusline`."""

from omc.config import edit
from omc.config.load import load, user_file
from omc.core.errors import unknown_name
from omc.core.record import Record
from omc.hosts.hud import SEGMENT_ALIASES, SEGMENTS, shown
from omc.project.place import locate


class StatusLine(Record):
    enabled: bool
    preset: str
    segments: dict[str, bool]
    """Whether each segment is drawn. None is while the line is hidden."""


def current() -> StatusLine:
    """The settings as they apply in the working directory."""
    hud = load(locate()).config.hud
    drawn = shown(hud.model_dump()) if hud.enabled else []
    return StatusLine(enabled=hud.enabled, preset=hud.preset, segments={name: name in drawn for name in SEGMENTS})


def set_enabled(enabled: bool) -> None:
    edit.set_value(user_file(), "hud.enabled", enabled)


def choose_preset(name: str) -> None:
    """Chooses a preset, and drops any segments that were switched one by one."""
    edit.unset_value(user_file(), "hud.segments")
    edit.set_value(user_file(), "hud.preset", name)


def switch_segment(name: str, on: bool | None) -> None:
    """Switches a segment on or off. With None, to the opposite of what it is."""
    segment = SEGMENT_ALIASES.get(name, name)
    if segment not in SEGMENTS:
        raise unknown_name("segment", segment, SEGMENTS)
    is_on = segment in shown(load(locate()).config.hud.model_dump())
    edit.set_value(user_file(), f"hud.segments.{segment}", not is_on if on is None else on)
