"""Parses and formats the dates in notes and in options such as --since."""

import re
import time
from contextlib import suppress
from datetime import datetime

from omc.core.errors import UsageError
from omc.core.text import one_line

SECONDS_IN = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def parse_date(value: object) -> float | None:
    """A date in any common form, as a Unix time. None if it is no date, or is ambiguous like 01/02/2026."""
    text = one_line(value, 120) if isinstance(value, str) else ""
    with suppress(ValueError, OverflowError, OSError):
        if re.fullmatch(r"\d{10}|\d{13}", text):
            return float(text[:10])
        with suppress(ValueError):
            return datetime.fromisoformat(text).timestamp()
        from dateutil import parser

        text = re.sub("[年月]", "-", text).replace("日", " ")
        if re.search(r"\d{4}", text) or re.match(r"\d+[./-]\d+[./-]\d+", text):
            default = datetime(2000, 1, 1)
            readings = {parser.parse(text, dayfirst=first, default=default) for first in _day_first_choices(text)}
            return readings.pop().timestamp() if len(readings) == 1 else None
    return None


def parse_since(text: str | None) -> float:
    """The Unix time for a date, or for a span before now such as 24h or 7d. 0 if there is no text."""
    if not text:
        return 0
    if span := re.fullmatch(r"(\d{1,6})([mhdw])", text.strip().lower()):
        return time.time() - int(span[1]) * SECONDS_IN[span[2]]
    if (found := parse_date(text)) is None:
        raise UsageError(f"{one_line(text, 40)!r} is no time. Give a span such as 24h or 7d, or a date as 2026-01-31.")
    return found


def iso_time(seconds: float) -> str:
    """A Unix time in ISO 8601, in the local time zone."""
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def _day_first_choices(text: str) -> tuple[bool, ...]:
    """Whether the day may come before the month: never after a year, always with dots, and else either way."""
    if re.match(r"\d{4}", text):
        return (False,)
    if re.match(r"\d+\.", text):
        return (True,)
    return (False, True)
