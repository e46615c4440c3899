"""Reads git's patch into files and numbered lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from omc.core.redact import redact
from omc.core.text import CONTROLS, clip

MAX_LINES, MAX_OF_ONE_FILE, MAX_WHEN_ALONE = 3000, 1000, 20_000
LONGEST_LINE = 2000
RAW_ENTRY = re.compile(r":[^\0]* (?:[RC]\d*\0([^\0]*)|([A-Z]))\0([^\0]*)\0")
HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
INVISIBLE = re.compile(CONTROLS)
KINDS = {"A": "added", "D": "deleted", "T": "type changed"}

Line = tuple[str, int | str, int | str, str]
"""Its kind, its old and new number, and its text."""


@dataclass(frozen=True)
class File:
    path: str
    note: str
    added: int
    removed: int
    lines: list[Line]
    hidden: int
    """Lines that are not shown."""


def read(output: bytes, only: str = "") -> list[File]:
    """Of `git diff-tree --raw -z --patch`."""
    listing, _, patch = output.decode(errors="replace").partition("\0\0")
    patches = iter(re.split(r"^diff --git .*\n", patch, flags=re.M)[1:])
    files, room = [], MAX_LINES
    for old_path, kind, path in RAW_ENTRY.findall(f"{listing}\0"):
        head, mark, hunks = next(patches).partition("\n@@")
        if kind == "T":  # a file that became a link has two patches
            hunks += "".join(next(patches).partition("@@")[1:])
        if only and path != only:
            continue
        body, size = (mark + hunks).removesuffix("\n"), hunks.count("\n")
        is_shown = bool(only) or size <= min(room, MAX_OF_ONE_FILE)
        lines = list(_lines(body)) if is_shown else []
        room -= len(lines)
        notes = [KINDS.get(kind), old_path and f"renamed from {old_path}", "binary" * ("Binary files " in head)]
        notes += re.findall(r"new mode \d+", head)
        counts = (body.count("\n+"), body.count("\n-"))
        files.append(File(path, ", ".join(filter(None, notes)), *counts, lines, size - len(lines)))
    return files


def _lines(body: str) -> Iterator[Line]:
    old = new = 0
    for line in _without_secrets(body.split("\n", MAX_WHEN_ALONE + 1)[1 : MAX_WHEN_ALONE + 1]):
        # What would be invisible, or would turn the text around, is spelled out.
        text = INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], clip(line, LONGEST_LINE))
        if hunk := HUNK.match(line):
            old, new = int(hunk[1]) - 1, int(hunk[2]) - 1
        if (sign := line[:1]) not in ("+", "-", " "):
            yield "hunk", "", "", text
            continue
        old, new = old + (sign != "+"), new + (sign != "-")
        yield {"+": "add", "-": "cut", " ": ""}[sign], old if sign != "+" else "", new if sign != "-" else "", text


def _without_secrets(lines: list[str]) -> list[str]:
    """A private key spans lines, whose signs and numbers have to stay."""
    is_in_key, kept = False, []
    for line in lines:
        is_in_key = is_in_key and bool(re.fullmatch(r".\s*[\w+/=]+\s*", line))
        kept.append(f"{line[0]}[redacted]" if is_in_key else line)
        is_in_key = is_in_key or "PRIVATE KEY-----" in line
    return redact("\0\n".join(kept)).split("\0\n") if kept else []
