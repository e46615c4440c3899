"""OpenAI's Responses API."""

import json
import time
import uuid
from collections.abc import Iterator
from typing import Any

from omc.testing.moves import INPUT_TOKENS, OUTPUT_TOKENS, Call, Say

USAGE = {
    "input_tokens": INPUT_TOKENS,
    "input_tokens_details": {"cached_tokens": 0},
    "output_tokens": OUTPUT_TOKENS,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
}


def tools(body: dict[str, Any]) -> list[str]:
    return list(_tool_types(body))


def answer(move: Say | Call, body: dict[str, Any]) -> dict[str, Any]:
    unique = uuid.uuid4().hex
    item: dict[str, Any]
    if isinstance(move, Say):
        text = {"type": "output_text", "text": move.text, "annotations": []}
        item = {"type": "message", "id": f"msg_{unique}", "role": "assistant", "content": [text]}
    else:
        namespace, _, name = move.tool.rpartition(".")
        item = {"id": f"fc_{unique}", "call_id": f"call_{unique}", "name": name}
        if namespace:
            item["namespace"] = namespace
        if _tool_types(body).get(move.tool) == "custom":
            item |= {"type": "custom_tool_call", "input": move.arguments["input"]}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(move.arguments)}
    about = {"id": f"resp_{unique}", "object": "response", "created_at": int(time.time()), "model": body["model"]}
    return {**about, "status": "completed", "output": [item | {"status": "completed"}], "usage": USAGE}


def events(whole: dict[str, Any]) -> Iterator[dict[str, Any]]:
    (item,) = whole["output"]
    place = {"output_index": 0, "item_id": item["id"]}
    empty = {key: type(item[key])() for key in ("content", "arguments", "input") if key in item}
    yield {"type": "response.created", "response": whole | {"status": "in_progress", "output": [], "usage": None}}
    yield {"type": "response.output_item.added", "output_index": 0, "item": item | empty}
    if item["type"] == "message":
        (part,) = item["content"]
        yield {"type": "response.content_part.added", **place, "content_index": 0, "part": part | {"text": ""}}
        yield {"type": "response.output_text.delta", **place, "content_index": 0, "delta": part["text"]}
    elif item["type"] == "function_call":
        yield {"type": "response.function_call_arguments.delta", **place, "delta": item["arguments"]}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": whole}


def _tool_types(holder: dict[str, Any]) -> dict[str, str]:
    """The type of each tool on offer, by name. Tools may also be nested in namespaces and in input items."""
    types: dict[str, str] = {}
    for tool in holder.get("tools") or ():
        types |= _tool_types(tool) if "tools" in tool else {tool.get("name", tool["type"]): tool["type"]}
    if isinstance(holder.get("input"), list):
        for item in holder["input"]:
            types |= _tool_types(item)
    return types
