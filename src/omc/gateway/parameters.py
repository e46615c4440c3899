"""Fits a request's output limit, thinking, sampling and tool choice to what its model accepts."""

from omc.gateway.wire import Json
from omc.models.providers import Target
from omc.models.traits import DEFAULT_OUTPUT_TOKENS

MODEL_DEFAULT = "model_default"
"""A type of `thinking` for omc's own requests: the model thinks or not, as it does when it is told nothing."""


def output_limit(body: Json, target: Target) -> int:
    own_limit = target.provider.max_output_tokens
    wanted: int = body.get("max_tokens") or own_limit or DEFAULT_OUTPUT_TOKENS
    return min(wanted, own_limit or target.traits.max_output_tokens)


def thinking(body: Json, target: Target) -> Json:
    """The `effort` to think with, or None, and `thinking_off`: whether the model has to be told not to think."""
    traits = target.traits
    kind = (body.get("thinking") or {}).get("type")
    if not target.takes_thinking or kind == MODEL_DEFAULT:
        return {"effort": None, "thinking_off": False}
    # The models with a switch refuse a forced tool while they think.
    must_not_think = traits.thinking == "switch" and forces_tool(body)
    if kind in ("enabled", "adaptive") and not must_not_think:
        effort = (body.get("output_config") or {}).get("effort") or "medium"
    else:
        effort = "low" if traits.thinking == "required" else None
    return {
        "effort": effort and traits.nearest_effort(effort),
        "thinking_off": not effort and traits.thinking == "switch",
    }


def sampling(body: Json, target: Target) -> Json:
    if not target.traits.takes_sampling:
        return {"temperature": None, "top_p": None}
    temperature = body.get("temperature")
    if temperature is not None:
        temperature = max(temperature, target.traits.lowest_temperature)
    return {"temperature": temperature, "top_p": body.get("top_p")}


def forces_tool(body: Json) -> bool:
    return (body.get("tool_choice") or {}).get("type") in ("any", "tool")


def tool_instruction(choice: Json) -> str:
    """A forced tool choice in words, for a model that refuses or ignores the field."""
    return f"Answer by calling the tool {choice['name']}." if "name" in choice else "Answer by calling a tool."
