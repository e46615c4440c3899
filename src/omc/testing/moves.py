"""What a scripted model can answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 100


@dataclass(frozen=True)
class Say:
    """Answers with text, which ends the turn."""

    text: str


@dataclass(frozen=True)
class Call:
    """Calls a tool."""

    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    """A free-form tool of the Responses API takes its text as `input`. One in a namespace is `namespace.tool`."""


@dataclass(frozen=True)
class Refuse:
    """Answers with an HTTP error."""

    status: int
    headers: Mapping[str, str] = field(default_factory=dict)
    error: Mapping[str, Any] = field(default_factory=dict)
    """Fields of the error in the body."""


Move = Say | Call | Refuse
