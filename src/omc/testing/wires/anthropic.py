"""Anthropic's Messages API."""

import json
import uuid
from collections.abc import Iterator
from typing import Any

from omc.testing.moves import INPUT_TOKENS, OUTPUT_TOKENS, Call, Say

USAGE = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}


def tools(body: dict[str, Any]) -> list[str]:
    return [tool["name"] for tool in body.get("tools", ())]


def answer(move: Say | Call, body: dict[str, Any]) -> dict[str, Any]:
    unique = uuid.uuid4().hex
    block: dict[str, Any]
    if isinstance(move, Say):
        block, reason = {"type": "text", "text": move.text}, "end_turn"
    else:
        block = {"type": "tool_use", "id": f"toolu_{unique}", "name": move.tool, "input": move.arguments}
        reason = "tool_use"
    about = {"id": f"msg_{unique}", "type": "message", "role": "assistant", "model": body["model"]}
    return {**about, "content": [block], "stop_reason": reason, "usage": USAGE}


def events(whole: dict[str, Any]) -> Iterator[dict[str, Any]]:
    (block,) = whole["content"]
    if block["type"] == "text":
        opening, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        opening, delta = block | {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    yield {"type": "message_start", "message": whole | {"content": [], "stop_reason": None}}
    yield {"type": "content_block_start", "index": 0, "content_block": opening}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": USAGE}
    yield {"type": "message_stop"}
