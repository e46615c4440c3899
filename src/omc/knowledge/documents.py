"""Markdown with front matter, read as people really save it."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

import yaml

from omc.base.errors import UsageError
from omc.base.front_matter import FRONT_MATTER, LONGEST, load
from omc.base.text import one_line, plain

# Every value stays the text that was typed, so a title of `No` or `1.10` is not changed.
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
FIELD_LINE = re.compile(r"^([\w-]+) *: *(.*(?:\n[ \t]*- .*)*)", re.M)
HASHED = re.compile(r"(?:^| )#\w")
SECONDS_IN = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def split(text: str) -> tuple[dict[str, Any], str]:
    """The fields, under lower-case names without `_` or `-`, and the body. Broken YAML is read line by line."""
    if not (match := FRONT_MATTER.match(text)) or len(match[1]) > LONGEST:
        return {}, text.strip()
    fields = None
    with suppress(yaml.YAMLError):
        fields = load(match[1], LOADER)
    typed = {name: value.strip().strip("\"'") for name, value in FIELD_LINE.findall(match[1])}
    # To YAML, the rest of `tags: #a #b` or `title: Fix #12` is a comment.
    hashed = {name: value for name, value in typed.items() if _key(name) in ("tags", "title") and HASHED.search(value)}
    fields = fields | hashed if isinstance(fields, dict) else typed
    if not fields and match[1].strip():
        return {}, text.strip()
    return {_key(name): value for name, value in fields.items()}, text[match.end() :].strip()


def joined(fields: Mapping[str, object], body: str, earlier: str = "") -> str:
    """Fields of the `earlier` text that are not given anew stay as they were."""
    kept: dict[str, object] = {}
    if match := FRONT_MATTER.match(earlier):
        with suppress(yaml.YAMLError, ValueError, TypeError):
            kept = dict(load(match[1]))
    replaced = set(map(_key, fields))
    whole = {name: value for name, value in fields.items() if value}
    whole |= {name: value for name, value in kept.items() if _key(name) not in replaced}
    head = yaml.safe_dump(whole, sort_keys=False, allow_unicode=True, width=10_000)
    return f"---\n{head}---\n\n{body.strip()}\n"


def line(value: object, limit: int = 120) -> str:
    return one_line(value, limit) if isinstance(value, str) else ""


def listed(value: object) -> list[str]:
    """From a list, or from one string with commas, semicolons or #hashes."""
    parts = (
        value
        if isinstance(value, list)
        else re.split(r"[,;\uff0c、\n]|\s(?=#)", value)
        if isinstance(value, str)
        else ()
    )
    items = (line(part, 80).removeprefix("- ").strip("[]\"' ").lstrip("#") for part in parts)
    return list(dict.fromkeys(filter(None, items)))


def moment(value: object) -> float | None:
    """None for what is no date, or could be either of two (01/02/2026)."""
    text = line(value)
    with suppress(ValueError, OverflowError, OSError):
        if re.fullmatch(r"\d{10}|\d{13}", text):
            return float(text[:10])
        with suppress(ValueError):
            return datetime.fromisoformat(text).timestamp()
        from dateutil import parser

        text = re.sub("[年月]", "-", text).replace("日", " ")
        if re.search(r"\d{4}", text) or re.match(r"\d+[./-]\d+[./-]\d+", text):
            orders = (False,) if re.match(r"\d{4}", text) else (True,) if re.match(r"\d+\.", text) else (False, True)
            readings = {parser.parse(text, dayfirst=first, default=datetime(2000, 1, 1)) for first in orders}
            return readings.pop().timestamp() if len(readings) == 1 else None
    return None


def since(text: str | None) -> float:
    """From a span such as 24h or 7d, or from a date."""
    if not text:
        return 0
    if span := re.fullmatch(r"(\d{1,6})([mhdw])", text.strip().lower()):
        return time.time() - int(span[1]) * SECONDS_IN[span[2]]
    if (found := moment(text)) is None:
        raise UsageError(f"{one_line(text, 40)!r} is no time. Give a span such as 24h or 7d, or a date as 2026-01-31.")
    return found


def stamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def file_name(title: str, limit: int = 60) -> str:
    """In any script."""
    name = re.sub(r"[\W_]+", "-", plain(title).lower()).strip("-") or "note"
    return name if len(name) <= limit else name[: limit + 1].rpartition("-")[0] or name[:limit]


def _key(name: object) -> str:
    return re.sub("[_-]", "", str(name).lower())
