"""Reduces a request's tools to what every provider accepts."""

from typing import Any

from omc.gateway.wire import Json, Unsupported
from omc.models.providers import Target

# OpenAI, DeepSeek and Z.ai each compile a `pattern` in a dialect of their own. Gemini's schemas lack the others.
REFUSED_KEYWORDS = {"pattern", "$schema", "propertyNames", "exclusiveMinimum", "exclusiveMaximum"}
INNER_SCHEMAS = {"items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not"}
NAMED_SCHEMAS = {"properties", "$defs", "definitions"}


def portable_tools(tools: list[Json], target: Target) -> list[Json]:
    ordinary = [tool for tool in tools if "input_schema" in tool]
    if tools and not ordinary:
        # Claude Code's web search is a request of its own. Without the tool, a model would make the results up.
        if target.provider.protocol != "anthropic":
            raise Unsupported(400, f"it has no {tools[0].get('name')} tool")
        return tools
    return [
        {
            "name": tool["name"],
            "description": tool.get("description", ""),
            "input_schema": {"properties": {}} | _portable(tool["input_schema"]),
        }
        for tool in ordinary
        if tool["name"] != "DeferredToolPlaceholder"
    ]


def _portable(schema: Any) -> Any:
    """A JSON schema without the keywords that make providers refuse a request. The client still checks each call."""
    if isinstance(schema, list):
        return list(map(_portable, schema))
    if not isinstance(schema, dict):
        return schema
    kept = {key: value for key, value in schema.items() if key not in REFUSED_KEYWORDS}
    for key in kept.keys() & INNER_SCHEMAS:
        kept[key] = _portable(kept[key])
    for key in kept.keys() & NAMED_SCHEMAS:
        kept[key] = {name: _portable(inner) for name, inner in kept[key].items()}
    return kept
