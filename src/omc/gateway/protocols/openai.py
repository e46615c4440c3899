"""What OpenAI's two protocols share."""

import json
import re
from collections.abc import Callable

from omc.gateway.history import digest, text_of
from omc.gateway.wire import Json

FIT_NAME = re.compile(r"[\w-]{1,64}", re.ASCII)


def tool_name(name: str) -> str:
    """The names of MCP tools can be longer than OpenAI allows."""
    return name if FIT_NAME.fullmatch(name) else f"{re.sub('[^A-Za-z0-9_-]', '_', name)[:55]}_{digest(name, 8)}"


def real_names(request: Json) -> dict[str, str]:
    return {tool_name(tool["name"]): tool["name"] for tool in request["tools"]}


def function_of(tool: Json) -> Json:
    return {"name": tool_name(tool["name"]), "description": tool["description"], "parameters": tool["input_schema"]}


def call_of(use: Json) -> Json:
    # The model reads this text, and would copy escapes.
    return {"name": tool_name(use["name"]), "arguments": json.dumps(use["input"], ensure_ascii=False)}


def common_fields(request: Json, choose: Callable[[str], Json]) -> Json:
    choice = request["tool_choice"] or {}
    named = choose(tool_name(choice["name"])) if "name" in choice else None
    return {
        "model": request["model"],
        "stream": True,
        "tool_choice": named or {"any": "required", "none": "none"}.get(choice.get("type", "")),
        "parallel_tool_calls": False if choice.get("disable_parallel_tool_use") else None,
    }


def sampling(request: Json, takes_effort: bool) -> Json:
    """Models that reason refuse these."""
    return {} if takes_effort else {name: request[name] for name in ("temperature", "top_p")}


def effort_of(request: Json) -> str | None:
    effort: str | None = request["effort"]
    return "high" if effort in ("xhigh", "max") else effort


def url_of(block: Json) -> str:
    source = block["source"]
    return str(source.get("url") or f"data:{source['media_type']};base64,{source['data']}")


def result_text(result: Json) -> str:
    text = text_of(result["content"]) or "The result is attached below."
    return f"Error: {text}" if result.get("is_error") else text


def beside_results(blocks: list[Json]) -> list[Json]:
    """A tool's message holds only text, so its images go into the user's message after it."""
    return [
        inner
        for block in blocks
        for inner in (block["content"] if block["type"] == "tool_result" else [block])
        if inner is block or inner["type"] != "text"
    ]


def usage_of(usage: Json, whole_input: int, output: int, details: Json | None) -> Json:
    """OpenAI counts cached tokens as part of the input, and Anthropic beside it."""
    read = (
        (details or {}).get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or usage.get("cached_tokens") or 0
    )
    written = (details or {}).get("cache_write_tokens") or 0
    return {
        "input_tokens": max(whole_input - read - written, 0),
        # Gemini counts thinking only in the total.
        "output_tokens": max(output, (usage.get("total_tokens") or 0) - whole_input),
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "cost": usage.get("cost"),
    }
