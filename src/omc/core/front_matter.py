"""Reads and writes the YAML front matter of markdown files."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import yaml

from omc.core.errors import UsageError

FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.S | re.M)
NEXT_KEY = r"(?!user:|assistant:)[a-z][\w-]*:(?:\s|$)|#"
PROSE = re.compile(
    rf"^(?P<key>description|prompt|promptAppend|when_to_use|argument-hint): +(?P<value>\S.*(?:\n+(?!{NEXT_KEY}).+)*)",
    re.M,
)
PROSE_WITH_HASH = re.compile(r"^(?P<key>description): +(?P<value>\w(?=.* #\S).*)$(?!\n[ \t])", re.M)
"""YAML would end "Fixes issue #12" at the hash."""
MAX_FRONT_MATTER_LENGTH = 20_000
MAX_DEPTH = 50
MAX_ALIASES = 20
SAFE_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def split(text: str, source: object) -> tuple[Any, str]:
    """Returns the front matter's fields and the body of a markdown file. `source` names the file in error messages."""
    if not (match := FRONT_MATTER.match(text)):
        return {}, text.strip()
    try:
        fields = _load_leniently(match[1])
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {text.count(chr(10), 0, match.start(1)) + mark.line + 1}" if mark else ""
        cause = getattr(error, "problem", None) or error
        raise UsageError(f"{source}{line}: the front matter is not valid YAML: {cause}.") from None
    return fields or {}, text[match.end() :].strip()


def _load_leniently(text: str) -> Any:
    """Like `load`, but takes a line of prose that YAML would need quotes for as it stands, as Claude Code does."""
    text = text.replace("\u00a0", " ")  # as pasted from a web page
    try:
        return load(PROSE_WITH_HASH.sub(_quoted, text))
    except yaml.YAMLError:
        with suppress(yaml.YAMLError):
            return load(PROSE.sub(_quoted_if_invalid, PROSE_WITH_HASH.sub(_quoted, text)))
        raise


def _quoted(field: re.Match[str]) -> str:
    value = " ".join(line.strip() for line in field["value"].splitlines())
    return f"{field['key']}: {json.dumps(value, ensure_ascii=False)}" + "\n" * field["value"].count("\n")


def _quoted_if_invalid(field: re.Match[str]) -> str:
    try:
        load(field[0])
    except yaml.YAMLError:
        return _quoted(field)
    return field[0]


def with_front_matter(fields: Mapping[str, object], body: str) -> str:
    return f"---\n{dump(fields)}---\n{body}\n"


def dump(fields: Mapping[str, object]) -> str:
    """Formats the fields as YAML, and leaves out the empty ones."""
    given = {name: value for name, value in fields.items() if value}
    return yaml.safe_dump(given, sort_keys=False, allow_unicode=True, width=10_000)


def load(text: str, loader: Any = SAFE_LOADER) -> Any:
    """Parses YAML within limits on its size. Every problem is raised as a YAMLError."""
    if len(text) > MAX_FRONT_MATTER_LENGTH:
        raise yaml.YAMLError(f"it is over the limit of {MAX_FRONT_MATTER_LENGTH:,} characters")
    try:
        _check_nesting_and_aliases(text, loader)
        return yaml.load(text, loader)
    except (ValueError, LookupError, AttributeError) as error:  # such as a date with month 13
        raise yaml.YAMLError(error) from None


def _check_nesting_and_aliases(text: str, loader: Any) -> None:
    """Refuses deep nesting and many aliases: a few lines of aliases can expand to gigabytes."""
    possible_depth = sum(map(text.count, "[{-?:"))
    if "*" not in text and possible_depth <= MAX_DEPTH:
        return  # the usual case, which is then parsed only once
    depth = aliases = 0
    for event in yaml.parse(text, loader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.AliasEvent):
            aliases += 1
        if depth > MAX_DEPTH or aliases > MAX_ALIASES:
            raise yaml.YAMLError(f"it has more than {MAX_DEPTH} levels or {MAX_ALIASES} aliases")
