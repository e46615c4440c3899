"""Google's generateContent API."""

from collections.abc import Iterator
from typing import Any

from omc.testing.moves import INPUT_TOKENS, OUTPUT_TOKENS, Call, Say

USAGE = {
    "promptTokenCount": INPUT_TOKENS,
    "candidatesTokenCount": OUTPUT_TOKENS,
    "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
}


def tools(body: dict[str, Any]) -> list[str]:
    return [tool["name"] for group in body.get("tools", ()) for tool in group.get("functionDeclarations", ())]


def answer(move: Say | Call, body: dict[str, Any]) -> dict[str, Any]:
    part = (
        {"text": move.text} if isinstance(move, Say) else {"functionCall": {"name": move.tool, "args": move.arguments}}
    )
    candidate = {"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return {"candidates": [candidate], "usageMetadata": USAGE}


def events(whole: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield whole
