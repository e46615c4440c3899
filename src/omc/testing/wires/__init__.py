"""One module for each model API: the tools that a request offers, a whole answer, and that answer as events."""

from collections.abc import Iterator
from typing import Any, Protocol

from omc.testing.moves import Call, Say
from omc.testing.wires import anthropic, chat, gemini, responses


class Wire(Protocol):
    def tools(self, body: dict[str, Any]) -> list[str]: ...

    def answer(self, move: Say | Call, body: dict[str, Any]) -> dict[str, Any]: ...

    def events(self, whole: dict[str, Any]) -> Iterator[dict[str, Any] | str]: ...


def wire_for(path: str) -> Wire:
    if path.endswith("/responses"):
        return responses
    if path.endswith("/chat/completions"):
        return chat
    if ":" in path:
        return gemini
    return anthropic
