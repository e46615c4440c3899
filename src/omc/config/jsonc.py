"""JSON with comments and trailing commas.

pyjson5 parses it. Edits splice the text, so that the user's comments and layout stay, which pyjson5 cannot do.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyjson5

from omc.core.errors import UsageError

TOKEN = re.compile(
    r"""//[^\r\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[{}\[\],:]|[^\s\ufeff{}\[\],:/]+""", re.S
)
BLANK = re.compile(r"(?:[\s\ufeff]|//[^\r\n]*|/\*.*?\*/)*+", re.S)


def parse(text: str, source: object) -> Any:
    """Parses the text. One with nothing but comments is an empty object. `source` names the file in error messages."""
    if BLANK.fullmatch(text):
        return {}
    if text.lstrip().startswith("```"):
        raise UsageError(f"{source}: not valid JSON: it is inside a code fence. Take away the lines with ```.")
    try:
        return pyjson5.loads(text)
    except pyjson5.Json5Exception as error:
        message = str(error.message)
        near = re.search(r"near (\d+)", message)
        line = f", line {text.count(chr(10), 0, int(near[1])) + 1}" if near else ""
        cause = re.sub(r" (starting )?near \d+", "", message).replace("b'", "'")
        raise UsageError(f"{source}{line}: not valid JSON: {cause}.") from None


def value_at(settings: object, path: Sequence[str]) -> Any:
    """Returns the value at a path of keys, or None if any key is missing."""
    value = settings
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def comments(text: str) -> list[str]:
    return [token for token in TOKEN.findall(text) if token.startswith("/")]


def with_value(text: str, path: Sequence[str], value: object) -> str:
    """Returns the text with `value` at `path`. Objects on the way are created if they are missing."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if not _tokens(text):
        text += f"{newline if text.strip() else ''}{{{newline}}}{newline}"
    tokens = _tokens(text)
    opening = 0
    for depth, key in enumerate(path):
        members, closing = _members(tokens, opening)
        member = next((member for member in reversed(members) if member.key == key), None)
        if member and depth + 1 < len(path) and tokens[member.value][0] == "{":
            opening = member.value
            continue
        for inner in reversed(path[depth + 1 :]):
            value = {inner: value}
        written = json.dumps(value, ensure_ascii=False)
        if member:
            return text[: tokens[member.value].start()] + written + text[tokens[member.last].end() :]
        before = tokens[closing - 1]
        gap = text[before.end() : tokens[closing].start()].rstrip()
        if before[0] == ",":  # keep the file's style of trailing commas
            written += ","
        comma = "" if before[0] in ("{", ",") else ","
        added = f"{newline}{'  ' * (depth + 1)}{json.dumps(key, ensure_ascii=False)}: {written}{newline}{'  ' * depth}"
        return text[: before.end()] + comma + gap + added + text[tokens[closing].start() :]
    raise ValueError("the path is empty")


def without(text: str, path: Sequence[str]) -> str:
    """Returns the text with the member at `path` removed."""
    tokens = _tokens(text)
    opening, member = 0, None
    for key in path:
        members = _members(tokens, opening)[0] if tokens and tokens[opening][0] == "{" else []
        if not (member := next((member for member in reversed(members) if member.key == key), None)):
            return text
        opening = member.value
    assert member
    has_comma = tokens[member.last + 1][0] == ","
    last = member.last + 1 if has_comma else member.last
    before, after = text[: tokens[member.first].start()], text[tokens[last].end() :]
    previous = tokens[member.first - 1]
    if not has_comma and previous[0] == ",":
        before = before[: previous.start()] + before[previous.end() :]  # strict JSON takes no trailing comma
    own_line = re.match(r"[ \t]*\r?\n", after) if before.rstrip(" \t").endswith("\n") else None
    text = before.rstrip(" \t") + after[own_line.end() :] if own_line else before + after
    return without(text, path)  # the key may stand twice


@dataclass(frozen=True)
class _Member:
    """One member of an object: its key, and the indexes of its first token, its value's first token, and its last."""

    key: str
    first: int
    value: int
    last: int


def _tokens(text: str) -> list[re.Match[str]]:
    """Returns the text's tokens, without comments."""
    return [token for token in TOKEN.finditer(text) if not token[0].startswith("/")]


def _members(tokens: list[re.Match[str]], opening: int) -> tuple[list[_Member], int]:
    """Returns the members of the object whose `{` is at that index, and the index of its `}`."""
    members = []
    at = opening + 1
    while tokens[at][0] != "}":
        name = tokens[at][0]
        key = pyjson5.loads(name) if name[0] in "\"'" else name
        value = at + 2  # after the key and the colon
        last = _end_of_value(tokens, value)
        members.append(_Member(key, at, value, last))
        at = last + 2 if tokens[last + 1][0] == "," else last + 1
    return members, at


def _end_of_value(tokens: list[re.Match[str]], at: int) -> int:
    """Returns the index of the last token of the value that starts at that index."""
    depth = 0
    while True:
        if tokens[at][0] in ("{", "["):
            depth += 1
        elif tokens[at][0] in ("}", "]"):
            depth -= 1
        if not depth:
            return at
        at += 1
