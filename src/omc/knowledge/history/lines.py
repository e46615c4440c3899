"""What the readers of transcripts share."""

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
ODD_SHAPE = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)


def open_file(transcript: Transcript) -> BinaryIO:
    return open(transcript.path, "rb")


def entries(file: BinaryIO, wanted: re.Pattern[bytes]) -> Iterator[Entry]:
    for line in file:
        entry = None
        if wanted.search(line):
            with suppress(*ODD_SHAPE):
                entry = json.loads(line.decode(errors="replace"))
        if isinstance(entry, dict):
            yield entry
        elif not line.endswith(b"\n"):
            file.seek(-len(line), os.SEEK_CUR)  # it is still being written
            return


def rows(database: Path, query: str, *values: str) -> list[Any]:
    """From a host's own database."""
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
            return connection.execute(query, values).fetchall()
    except sqlite3.Error as error:
        raise PermissionError(error) from error  # the index then keeps what it had, and tries again next time


def understood(
    given: Iterable[Entry], read: Callable[[Entry], Iterable[Message | Request]]
) -> Iterator[Message | Request]:
    """An entry of a form that we do not know costs only itself."""
    for entry in given:
        with suppress(*ODD_SHAPE):
            yield from read(entry)


def first_field(path: str, name: str) -> str:
    """From the start of a file, without reading its long first line."""
    with suppress(OSError), open(path, "rb") as file:
        if found := re.search(rf'"{name}": ?"([\w-]+)"', file.read(600).decode(errors="replace")):
            return found[1]
    return ""


def time_of(entry: Entry) -> float:
    return datetime.fromisoformat(entry["timestamp"]).timestamp()


def counted(*numbers: Any) -> Tokens:
    return Tokens(*(min(max(int(number or 0), 0), 2**40) for number in numbers))


def call(when: float, tool: str, given: Entry, edited: object = None) -> Message:
    if edited:
        return Message(when, "edit", str(edited), tool)
    return Message(when, "call", " ".join(map(str, given.values())), tool)


def outcome(when: float, kind: Kind, text: str) -> Message:
    return Message(when, kind, "" if kind == "result" else text, size=len(text))
