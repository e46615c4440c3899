"""Tokens, their list price, and the record of requests that omc itself saw. No request's body is kept."""

import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from omc.core import db


@dataclass(frozen=True)
class Tokens:
    input_tokens: int = 0
    """The input tokens that were neither read from a cache nor written to one."""
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    """The part of the writes that is kept for an hour."""


def langchain_tokens(usage: Mapping[str, Any]) -> Tokens:
    """Converts LangChain's usage, in which the input count includes the cached tokens."""
    cached = usage.get("input_token_details") or {}
    read, written = cached.get("cache_read") or 0, cached.get("cache_creation") or 0
    return Tokens(usage.get("input_tokens", 0) - read - written, usage.get("output_tokens", 0), read, written)


def is_free(provider: str, model: str) -> bool:
    """Whether the model runs on the user's own hardware. Any other server on loopback may pass requests on."""
    return provider == "ollama" and not model.endswith("cloud")


def list_price(model: str, tokens: Tokens, provider: str | None = None) -> float | None:
    """Returns the list price of one request in US dollars, or None if the model's price is not known."""
    from genai_prices import Usage, calc_price

    whole_input = tokens.input_tokens + tokens.cache_read_tokens + tokens.cache_write_tokens
    usage = Usage(**asdict(tokens) | {"input_tokens": whole_input})
    try:
        return float(calc_price(usage, model, provider_id=provider).total_price)
    except (LookupError, ValueError):
        return None


def price_at(provider: str, model: str, tokens: Tokens) -> float | None:
    """What one request costs at a provider that states no prices: nothing if it is local, or else the list price."""
    return 0.0 if is_free(provider, model) else list_price(model, tokens)


@dataclass(frozen=True)
class Spend:
    """The tokens and cost of one request, or of one turn of a worker."""

    id: str
    """The message id that the client was given. A transcript that holds the same id speaks of the same request."""
    source: str
    """`gateway`, or the worker that reported it."""
    provider: str
    model: str
    tokens: Tokens
    cost_usd: float | None
    project: str = ""
    conversation: str = ""
    run_id: str = ""
    role: str = ""


def record(spend: Spend) -> None:
    fields = asdict(spend)
    row = {**fields.pop("tokens"), **fields, "time": time.time()}
    db.execute(f"REPLACE INTO spending ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *row.values())
