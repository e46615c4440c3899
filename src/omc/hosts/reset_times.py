"""Reads from a host's message when its usage limit resets."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from dateutil import parser

from omc.agents.workers.turn import seconds_to_wait

WEEKDAY = r"(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)"
DATE = r"(?P<date>[a-z]{3,9}\.? \d{1,2}(?:st|nd|rd|th)?)(?:,? (?P<year>\d{4}))?"
CLOCK = r"(?P<clock>\d{1,2}(?::\d\d)?\s?[ap]m|\d{1,2}:\d\d)"
RESET = re.compile(
    rf"resets?:? (?:at |on )?(?:(?P<tomorrow>tomorrow),? |today,? |{WEEKDAY},? )?(?:{DATE},? )?(?:at )?{CLOCK}"
    r"(?: \((?P<zone>[\w/+-]{1,40})\))?",
    re.I,
)
JUST_PASSED = timedelta(minutes=5)


def reset_time(message: str, now: datetime) -> float | None:
    """The time in a message such as `resets 3pm (Europe/Berlin)`, `resets Mon 9:30am` or `resets in 2h`, if any."""
    found = RESET.search(" ".join(message.split()))
    if not found:
        seconds = seconds_to_wait(message)
        return None if seconds is None else now.timestamp() + seconds
    with suppress(ValueError, LookupError, OSError, OverflowError):
        zone = ZoneInfo(found["zone"]) if found["zone"] else None
        # Counted on the wall clock, since summer time may begin or end before the reset.
        wall_clock = now.astimezone(zone).replace(tzinfo=None)
        return _next_occurrence(found, wall_clock).replace(tzinfo=zone).timestamp()
    return None


def _next_occurrence(found: re.Match[str], now: datetime) -> datetime:
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    day = found["date"] or (found["weekday"] or "")[:3]
    reset = parser.parse(f"{day} {found['year'] or ''} {found['clock']}", default=midnight)
    if found["tomorrow"]:
        return reset + timedelta(days=1)
    if found["date"]:
        is_next_year = not found["year"] and reset <= now - timedelta(days=1)
        return reset.replace(year=reset.year + 1) if is_next_year else reset
    if reset <= now - JUST_PASSED:
        return reset + timedelta(days=7 if found["weekday"] else 1)
    return reset
