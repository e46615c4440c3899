"""Reads and writes notes and skills: markdown with YAML front matter.

People edit these files by hand. Front matter that PyYAML refuses as a whole is therefore read field by field.
"""

import re
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from unicodedata import normalize

import yaml

from omc.core.front_matter import FRONT_MATTER, MAX_FRONT_MATTER_LENGTH, dump, load
from omc.core.text import one_line, plain

# Every value stays the text that was typed, so a title of `No` or `1.10` is not changed.
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
NAME = r"""["']?[\w$@][^:\n]{0,80}"""
FIELD = re.compile(rf"^({NAME}):(.*(?:\n(?!{NAME}:|#).+|\n(?=\n))*)\n?", re.M)
ITEM = re.compile(r"^[ \t]*- (.*)", re.M)
HASHTAG = re.compile(r"(?:^| )#\w")


def split(text: str) -> tuple[dict[str, Any], str]:
    """A document's fields and its body.

    Field names are in lower case, without `_` or `-`. A field that is not valid YAML is given as plain text.
    """
    if not (match := FRONT_MATTER.match(text)) or len(match[1]) > MAX_FRONT_MATTER_LENGTH:
        return {}, text.strip()
    whole = _parse_yaml(match[1])
    fields = dict(whole)
    for field in FIELD.finditer(match[1]):
        name, typed = _key(field[1]), field[2].strip()
        # To YAML, the rest of `tags: #a #b` or `title: Fix #12` is a comment.
        if name in ("tags", "title") and HASHTAG.search(typed):
            fields[name] = _unquoted(typed)
        elif not whole:
            fields |= _parse_yaml(field[0]) or {name: _unquoted(typed)}
    if not fields and match[1].strip():
        return {}, text.strip()
    return fields, text[match.end() :].strip()


def join(fields: Mapping[str, object], body: str, earlier: str = "") -> str:
    """A document with these fields and this body. Other fields of its `earlier` text stay as they were typed."""
    match = FRONT_MATTER.match(earlier)
    replaced = set(map(_key, fields))
    typed = textwrap.dedent(match[1]) if match and split(earlier)[0] else ""
    kept = FIELD.sub(lambda field: "" if _key(field[1]) in replaced else field[0], typed)
    return f"---\n{dump(fields)}{kept}---\n\n{body.strip()}\n"


def text_field(value: object, limit: int = 120) -> str:
    """A field's value as one line, or an empty string if it is no text."""
    return one_line(value, limit) if isinstance(value, str) else ""


def list_field(value: object) -> list[str]:
    """A field's distinct items, from a list or from one string with dashes, commas or semicolons."""
    if isinstance(value, str):
        inside = re.sub(r"(?s)\A\[(.*)\]\Z", r"\1", value.strip())
        value = [_unquoted(part.strip()) for part in ITEM.findall(value) or re.split("[,;\uff0c、\n]", inside)]
    items = map(_as_typed, value) if isinstance(value, list) else ()
    return list(dict.fromkeys(normalize("NFC", item) for item in items if item))


def tags(value: object) -> list[str]:
    """The tags in a field, which may also be written as #hashtags."""
    parts = (part for item in list_field(value) for part in re.split(" (?=#)", item))
    return list(dict.fromkeys(filter(None, (text_field(part.strip("[]\"' ").lstrip("#"), 80) for part in parts))))


def file_name(title: str, limit: int = 60) -> str:
    """A title as a file name, without extension. Letters of any script are kept."""
    spelled = re.sub(r"(?<=\b[cf])#", "sharp", re.sub(r"\bc\+\+", "cpp", plain(title).lower()))
    name = re.sub(r"[\W_]+", "-", spelled).strip("-") or "note"
    return name if len(name) <= limit else name[: limit + 1].rpartition("-")[0] or name[:limit]


def _parse_yaml(text: str) -> dict[str, Any]:
    with suppress(yaml.YAMLError):
        if isinstance(fields := load(text, LOADER), dict):
            return {_key(name): value for name, value in fields.items()}
    return {}


def _as_typed(item: object) -> str:
    """A list item as the text that was typed. To YAML, `TypeError: x` is a mapping and `[ERROR]` a list."""
    if isinstance(item, dict):
        item = ", ".join(f"{key}: {text_field(value, MAX_FRONT_MATTER_LENGTH)}" for key, value in item.items())
    elif isinstance(item, list):
        item = f"[{', '.join(text_field(inner, MAX_FRONT_MATTER_LENGTH) for inner in item)}]"
    return text_field(item, MAX_FRONT_MATTER_LENGTH)


def _unquoted(text: str) -> str:
    return re.sub(r"""(?s)\A(["'])(.*)\1\Z""", r"\2", text)


def _key(name: object) -> str:
    return re.sub("""[_"' -]""", "", str(name).lower())
