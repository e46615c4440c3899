"""Helpers shared by OpenAI's Chat Completions and Responses protocols."""

import json
import re
from collections.abc import Callable

from omc.gateway.history import digest, text_of
from omc.gateway.wire import Json

VALID_NAME = re.compile(r"[\w-]{1,64}", re.ASCII)


def tool_name(name: str) -> str:
    """A name that OpenAI accepts for the tool. Those of MCP tools can be too long."""
    return name if VALID_NAME.fullmatch(name) else f"{re.sub('[^A-Za-z0-9_-]', '_', name)[:55]}_{digest(name, 8)}"


def real_names(request: Json) -> dict[str, str]:
    """Maps each name that was sent back to the tool's real name."""
    return {tool_name(tool["name"]): tool["name"] for tool in request["tools"]}


def function_of(tool: Json) -> Json:
    return {"name": tool_name(tool["name"]), "description": tool["description"], "parameters": tool["input_schema"]}


def call_of(use: Json) -> Json:
    # The model reads this text, and would copy escapes.
    return {"name": tool_name(use["name"]), "arguments": json.dumps(use["input"], ensure_ascii=False)}


def common_fields(request: Json, choose: Callable[[str], Json]) -> Json:
    """The fields that both protocols have. `choose` builds the tool_choice that forces one tool."""
    choice = request["tool_choice"] or {}
    named = choose(tool_name(choice["name"])) if "name" in choice else None
    return {
        "model": request["model"],
        "stream": True,
        "tool_choice": named or {"any": "required", "none": "none"}.get(choice.get("type", "")),
        "parallel_tool_calls": False if choice.get("disable_parallel_tool_use") else None,
    }


def sampling(request: Json, takes_effort: bool) -> Json:
    """The temperature and top_p fields, which reasoning models refuse."""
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
    """The blocks of a user turn that do not go into tool messages.

    A tool message holds only text, so a result's images go into the user message after it.
    """
    rest = []
    for block in blocks:
        if block["type"] == "tool_result":
            rest += [inner for inner in block["content"] if inner["type"] != "text"]
        else:
            rest.append(block)
    return rest


def usage_of(usage: Json, whole_input: int, output: int, details: Json | None) -> Json:
    """Converts usage to Anthropic's form. OpenAI counts cached tokens as part of the input, and Anthropic apart."""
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
