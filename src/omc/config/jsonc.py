"""JSON with comments and trailing commas. Edits splice the text, so that the user's comments and layout stay."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import pyjson5

from omc.core.errors import UsageError

TOKEN = re.compile(
    r"""//[^\r\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[{}\[\],:]|[^\s\ufeff{}\[\],:/]+""", re.S
)
BLANK = re.compile(r"(?:[\s\ufeff]|//[^\r\n]*|/\*.*?\*/)*+", re.S)


def parse(text: str, source: object) -> Any:
    if BLANK.fullmatch(text):
        return {}
    try:
        return pyjson5.loads(text)
    except pyjson5.Json5Exception as error:
        message = str(error.message)
        near = re.search(r"near (\d+)", message)
        line = f", line {text.count(chr(10), 0, int(near[1])) + 1}" if near else ""
        cause = re.sub(r" (starting )?near \d+", "", message).replace("b'", "'")
        raise UsageError(f"{source}{line}: not valid JSON: {cause}.") from None


def value_at(settings: object, path: Sequence[str]) -> Any:
    return reduce(lambda inner, key: inner.get(key) if isinstance(inner, dict) else None, path, settings)


def with_value(text: str, path: Sequence[str], value: object) -> str:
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
        written += "," * (before[0] == ",")  # as the file's other last members have it
        comma = "" if before[0] in ("{", ",") else ","
        added = f"{newline}{'  ' * (depth + 1)}{json.dumps(key, ensure_ascii=False)}: {written}{newline}{'  ' * depth}"
        return text[: before.end()] + comma + gap + added + text[tokens[closing].start() :]
    raise ValueError("the path is empty")


def without(text: str, path: Sequence[str]) -> str:
    tokens = _tokens(text)
    opening, member = 0, None
    for key in path:
        members = _members(tokens, opening)[0] if tokens and tokens[opening][0] == "{" else []
        if not (member := next((member for member in reversed(members) if member.key == key), None)):
            return text
        opening = member.value
    assert member
    last = member.last + (tokens[member.last + 1][0] == ",")
    before, after = text[: tokens[member.first].start()], text[tokens[last].end() :]
    if last == member.last and (comma := tokens[member.first - 1])[0] == ",":
        before = before[: comma.start()] + before[comma.end() :]  # strict JSON takes no trailing comma
    own_line = re.match(r"[ \t]*\r?\n", after) if before.rstrip(" \t").endswith("\n") else None
    text = before.rstrip(" \t") + after[own_line.end() :] if own_line else before + after
    return without(text, path)  # the key may stand twice


@dataclass(frozen=True)
class _Member:
    """A key and the numbers of its tokens."""

    key: str
    first: int
    value: int
    last: int


def _tokens(text: str) -> list[re.Match[str]]:
    return [token for token in TOKEN.finditer(text) if not token[0].startswith("/")]


def _members(tokens: list[re.Match[str]], opening: int) -> tuple[list[_Member], int]:
    members = []
    at = opening + 1
    while tokens[at][0] != "}":
        last = at + 2
        depth = 0
        while depth := depth + (tokens[last][0] in "{[") - (tokens[last][0] in "}]"):
            last += 1
        name = tokens[at][0]
        members.append(_Member(pyjson5.loads(name) if name[0] in "\"'" else name, at, at + 2, last))
        at = last + 1 + (tokens[last + 1][0] == ",")
    return members, at
