"""Markdown with front matter, read as people really save it."""

import re
import textwrap
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any
from unicodedata import normalize

import yaml

from omc.core.errors import UsageError
from omc.core.front_matter import FRONT_MATTER, LONGEST, dump, load
from omc.core.text import one_line, plain

# Every value stays the text that was typed, so a title of `No` or `1.10` is not changed.
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
NAME = r"""["']?[\w$@][^:\n]{0,80}"""
FIELD = re.compile(rf"^({NAME}):(.*(?:\n(?!{NAME}:|#).+|\n(?=\n))*)\n?", re.M)
ITEM = re.compile(r"^[ \t]*- (.*)", re.M)
HASHED = re.compile(r"(?:^| )#\w")
SECONDS_IN = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def split(text: str) -> tuple[dict[str, Any], str]:
    """The fields, under lower-case names without `_` or `-`, and the body. A field that is no YAML is its text."""
    if not (match := FRONT_MATTER.match(text)) or len(match[1]) > LONGEST:
        return {}, text.strip()
    whole = _loaded(match[1])
    fields = dict(whole)
    for field in FIELD.finditer(match[1]):
        name, typed = _key(field[1]), field[2].strip()
        # To YAML, the rest of `tags: #a #b` or `title: Fix #12` is a comment.
        if name in ("tags", "title") and HASHED.search(typed):
            fields[name] = _unquoted(typed)
        elif not whole:
            fields |= _loaded(field[0]) or {name: _unquoted(typed)}
    if not fields and match[1].strip():
        return {}, text.strip()
    return fields, text[match.end() :].strip()


def joined(fields: Mapping[str, object], body: str, earlier: str = "") -> str:
    """The rest of the `earlier` text's front matter stays as it was typed."""
    match, replaced = FRONT_MATTER.match(earlier), set(map(_key, fields))
    typed = textwrap.dedent(match[1]) if match and split(earlier)[0] else ""
    kept = FIELD.sub(lambda field: "" if _key(field[1]) in replaced else field[0], typed)
    return f"---\n{dump(fields)}{kept}---\n\n{body.strip()}\n"


def line(value: object, limit: int = 120) -> str:
    return one_line(value, limit) if isinstance(value, str) else ""


def listed(value: object) -> list[str]:
    """From a list, or from one string with dashes, commas or semicolons."""
    if isinstance(value, str):
        inside = re.sub(r"(?s)\A\[(.*)\]\Z", r"\1", value.strip())
        value = [_unquoted(part.strip()) for part in ITEM.findall(value) or re.split("[,;\uff0c、\n]", inside)]
    items = map(_as_typed, value) if isinstance(value, list) else ()
    return list(dict.fromkeys(normalize("NFC", item) for item in items if item))


def tags(value: object) -> list[str]:
    """They may be written as #hashes too."""
    parts = (part for item in listed(value) for part in re.split(" (?=#)", item))
    return list(dict.fromkeys(filter(None, (line(part.strip("[]\"' ").lstrip("#"), 80) for part in parts))))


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
    spelled = re.sub(r"(?<=\b[cf])#", "sharp", re.sub(r"\bc\+\+", "cpp", plain(title).lower()))
    name = re.sub(r"[\W_]+", "-", spelled).strip("-") or "note"
    return name if len(name) <= limit else name[: limit + 1].rpartition("-")[0] or name[:limit]


def _loaded(text: str) -> dict[str, Any]:
    with suppress(yaml.YAMLError):
        if isinstance(fields := load(text, LOADER), dict):
            return {_key(name): value for name, value in fields.items()}
    return {}


def _as_typed(item: object) -> str:
    """To YAML, `TypeError: x` is a mapping and `[ERROR]` a list."""
    if isinstance(item, dict):
        item = ", ".join(f"{key}: {line(value, LONGEST)}" for key, value in item.items())
    elif isinstance(item, list):
        item = f"[{', '.join(line(inner, LONGEST) for inner in item)}]"
    return line(item, LONGEST)


def _unquoted(text: str) -> str:
    return re.sub(r"""(?s)\A(["'])(.*)\1\Z""", r"\2", text)


def _key(name: object) -> str:
    return re.sub("""[_"' -]""", "", str(name).lower())
