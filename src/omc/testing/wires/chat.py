"""OpenAI's Chat Completions API."""

import json
import time
import uuid
from collections.abc import Iterator
from typing import Any

from omc.testing.moves import INPUT_TOKENS, OUTPUT_TOKENS, Call, Say

USAGE = {
    "prompt_tokens": INPUT_TOKENS,
    "completion_tokens": OUTPUT_TOKENS,
    "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
}


def tools(body: dict[str, Any]) -> list[str]:
    return [tool[tool["type"]]["name"] for tool in body.get("tools") or ()]


def answer(move: Say | Call, body: dict[str, Any]) -> dict[str, Any]:
    unique = uuid.uuid4().hex
    said: dict[str, Any]
    if isinstance(move, Say):
        said, reason = {"content": move.text}, "stop"
    else:
        function = {"name": move.tool, "arguments": json.dumps(move.arguments)}
        call = {"index": 0, "id": f"call_{unique}", "type": "function", "function": function}
        said, reason = {"content": None, "tool_calls": [call]}, "tool_calls"
    choice = {"index": 0, "message": {"role": "assistant", **said}, "finish_reason": reason}
    about = {"id": f"chatcmpl-{unique}", "object": "chat.completion", "created": int(time.time())}
    return {**about, "model": body["model"], "choices": [choice], "usage": USAGE}


def events(whole: dict[str, Any]) -> Iterator[dict[str, Any] | str]:
    (choice,) = whole["choices"]
    chunk = whole | {"object": "chat.completion.chunk", "usage": None}
    yield chunk | {"choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield chunk | {"choices": [], "usage": USAGE}
    yield "[DONE]"
