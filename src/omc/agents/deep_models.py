"""Models for Deep Agents, which names them `provider:model`."""

import os
from importlib.util import find_spec
from typing import Any

from omc.config import keys
from omc.core.errors import UsageError
from omc.core.extras import how_to_add

# Apart from the gateway's keys, whose providers the user may have given other addresses.
STORED_AS = "deepagents/"
# For each provider, the variable that holds its key and its model for each tier.
FAMILIES = {
    "anthropic": ("ANTHROPIC_API_KEY", ("claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6")),
    "openai": ("OPENAI_API_KEY", ("gpt-5.4-mini", "gpt-5.5", "gpt-5.5")),
    "google_genai": ("GOOGLE_API_KEY", ("gemini-3.5-flash-lite", "gemini-3.5-flash", "gemini-3.5-flash")),
}
# The variables by which each provider's client is sent to another address, strongest first.
ADDRESS_VARIABLES = {
    "anthropic": ("ANTHROPIC_API_URL", "ANTHROPIC_BASE_URL"),
    "openai": ("OPENAI_API_BASE", "OPENAI_BASE_URL"),
    "google_genai": ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL"),
}


def recipient_of(provider: str) -> keys.Recipient:
    """Returns the provider at the address that its client will call, for looking up a stored key."""
    address = next(filter(None, map(os.environ.get, ADDRESS_VARIABLES[provider])), keys.OFFICIAL)
    return keys.Recipient(STORED_AS + provider, FAMILIES[provider][0], address)


def models_of(provider: str) -> dict[str, str]:
    """Maps each tier to the provider's model for it."""
    return {
        tier: f"{provider}:{name}"
        for tier, name in zip(("haiku", "sonnet", "opus"), FAMILIES[provider][1], strict=True)
    }


def providers_with_a_key(stored_too: bool = False) -> list[str]:
    return [
        provider
        for provider, (variable, _) in FAMILIES.items()
        if (keys.source(recipient_of(provider)) if stored_too else os.environ.get(variable))
    ]


def key_arguments(model: str) -> dict[str, Any]:
    """Returns the `api_key` argument for a model's client, or nothing if omc knows no key for it."""
    provider = model.partition(":")[0]
    key = keys.find(recipient_of(provider)) if provider in FAMILIES else None
    return {"api_key": key} if key else {}


def require_deepagents() -> None:
    if not find_spec("deepagents"):
        raise UsageError(f"Deep Agents is not installed. {how_to_add('deepagents')}")
