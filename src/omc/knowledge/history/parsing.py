"""Parsing helpers shared by the transcript readers."""

import json
import os
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

from omc.knowledge.history.reading import Kind, Message, Request, Transcript
from omc.models.spending import Tokens

Entry = dict[str, Any]
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)


def open_file(transcript: Transcript) -> BinaryIO:
    return open(transcript.path, "rb")


def entries(file: BinaryIO, wanted: re.Pattern[bytes]) -> Iterator[Entry]:
    """The JSON objects on the lines that match `wanted`. Stops before a last line that is not complete yet."""
    for line in file:
        entry = None
        if wanted.search(line):
            with suppress(*MALFORMED):
                entry = json.loads(line.decode(errors="replace"))
        if isinstance(entry, dict):
            yield entry
        elif not line.endswith(b"\n"):
            file.seek(-len(line), os.SEEK_CUR)  # it is still being written
            return


def rows(database: Path, query: str, *values: str) -> list[Any]:
    """Runs a read-only query on a host's own database."""
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
            return connection.execute(query, values).fetchall()
    except sqlite3.Error as error:
        raise PermissionError(error) from error  # the index then keeps what it had, and tries again next time


def read_each(
    given: Iterable[Entry], read: Callable[[Entry], Iterable[Message | Request]]
) -> Iterator[Message | Request]:
    """Applies `read` to each entry, and skips those whose form it does not know."""
    for entry in given:
        with suppress(*MALFORMED):
            yield from read(entry)


def first_field(path: str, name: str) -> str:
    """The value of a JSON field near the start of a file, found without reading its long first line."""
    with suppress(OSError), open(path, "rb") as file:
        if found := re.search(rf'"{name}": ?"([\w-]+)"', file.read(600).decode(errors="replace")):
            return found[1]
    return ""


def time_of(entry: Entry) -> float:
    return datetime.fromisoformat(entry["timestamp"]).timestamp()


def token_counts(*numbers: Any) -> Tokens:
    """Tokens from the numbers in a transcript, each clamped to a sane range."""
    return Tokens(*(min(max(int(number or 0), 0), 2**40) for number in numbers))


def call(when: float, tool: str, given: Entry, edited: object = None) -> Message:
    """The message for a tool call. `edited` is the file's path, if the call edits one."""
    if edited:
        return Message(when, "edit", str(edited), tool)
    return Message(when, "call", " ".join(map(str, given.values())), tool)


def outcome(when: float, kind: Kind, text: str) -> Message:
    """The message for a tool's result. Of a successful one, only the size is kept."""
    return Message(when, kind, "" if kind == "result" else text, size=len(text))
