"""One note, and its file."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omc.core.files import read_user_file
from omc.core.redact import redact
from omc.core.text import one_line, plain
from omc.knowledge import dates, documents

DATED_NAME = re.compile(r"\d{4}-\d\d-\d\d")
PASSAGE_CHARACTERS = 400


@dataclass(frozen=True)
class Note:
    id: str
    """The file's name, without .md."""
    scope: str
    type: str
    title: str
    tags: list[str]
    category: str
    created: float
    path: str
    content: str

    @property
    def digest(self) -> str:
        """A hash of the note's text, by which exact duplicates are found."""
        return digest_of(self.content or self.title)

    @property
    def version(self) -> str:
        """A hash of all that an edit replaces, by which an edit made meanwhile is noticed."""
        return hashlib.sha256(ascii((self.title, self.tags, self.content)).encode()).hexdigest()[:16]

    def about(self) -> dict[str, Any]:
        """The note as JSON, without its content."""
        fields = {name: value for name, value in vars(self).items() if name != "content"}
        return fields | {"created": dates.iso_time(self.created)}

    def with_content(self) -> dict[str, Any]:
        """The whole note as JSON."""
        return self.about() | {"content": self.content}


def read(path: Path, scope: str, kind: str) -> Note:
    fields, body = documents.split(redact(plain(read_user_file(path))))
    dated = DATED_NAME.match(path.name)
    written_dates = [*map(fields.get, ("createdat", "created", "date", "updatedat")), dated and dated[0]]
    return Note(
        id=plain(path.stem),
        scope=scope,
        type=kind,
        title=documents.text_field(fields.get("title")) or title_of(body) or plain(path.stem),
        tags=documents.tags(fields.get("tags")),
        category=documents.text_field(fields.get("category")).lower(),
        created=next(filter(None, map(dates.parse_date, filter(None, written_dates))), path.stat().st_mtime),
        path=str(path),
        content=body,
    )


def title_of(content: str) -> str:
    """A title from the content's first line of text."""
    return next((one_line(text, 80) for line in content.splitlines() if (text := line.strip("#- \t"))), "")


def digest_of(content: str) -> str:
    return hashlib.sha256(" ".join(content.split()).encode()).hexdigest()[:24]


def passages(content: str) -> list[str]:
    """Splits content into the pieces that are scored: paragraphs, with long ones cut at line and sentence ends."""
    found: list[str] = []
    for paragraph in re.split(r"\n\s*\n", content):
        found.append("")
        for sentence in re.findall(r"(?s).{1,600}?(?:\n|[.!?]\s|[。\uff01\uff1f]|$)|.{1,600}", paragraph):
            if len(found[-1]) > PASSAGE_CHARACTERS:
                found.append("")
            found[-1] += sentence
    return [piece.strip() for piece in found if piece.strip()]
