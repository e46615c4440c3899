"""The interface of a transcript reader, the records that it yields, and the table of readers."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import BinaryIO, Literal, Protocol, cast

from omc.models.spending import Tokens

# For each host, a module that is a Reader.
READERS = {host: f"omc.knowledge.history.{host}" for host in ("claude", "codex", "gemini", "opencode", "dcode")}

Kind = Literal[
    "prompt", "reply", "call", "edit", "result", "error", "denial", "interruption", "api error", "compaction"
]


@dataclass(frozen=True)
class Transcript:
    """One thread of a conversation, as a host stores it."""

    path: str
    conversation: str
    agent: str = ""
    """Empty for the main thread."""
    stamp: int = 0
    """For a transcript in a database: a number that changes when the transcript does."""


@dataclass(frozen=True)
class Message:
    time: float
    kind: Kind
    text: str = ""
    """For an `edit`, the file's path. A `result` keeps only its size."""
    tool: str = ""
    size: int = 0


@dataclass(frozen=True)
class Request:
    """One request to a model, with the tokens that it used."""

    id: str
    """A later one with the same id takes its place."""
    time: float
    model: str
    tokens: Tokens
    is_anonymous: bool = False
    """The id is not the API's, so the gateway knows the request by another."""


@dataclass
class TranscriptState:
    """What a reader has learned of a transcript so far. It is stored, and passed in again when that has grown."""

    cwd: str = ""
    title: str = ""
    is_named_by_user: bool = False
    """The user gave the title, so no automatic one replaces it."""
    role: str = ""
    model: str = ""
    names_requests: bool = False
    """The transcript gives each request an id, so its running token totals are ignored."""


class Reader(Protocol):
    """What a module provides to read one host's transcripts."""

    def transcripts(self) -> Iterator[Transcript]: ...

    def opened(self, transcript: Transcript) -> BinaryIO: ...

    def read(self, transcript: Transcript, file: BinaryIO, facts: TranscriptState) -> Iterator[Message | Request]:
        """Reads from the file's position. Leaves it after what was read, or at 0 to be read whole next time."""

    def files_to_remove(self, transcript: Transcript) -> list[str]:
        """The files and folders that go when the conversation is removed."""


def reader(host: str) -> Reader:
    return cast(Reader, import_module(READERS[host]))
