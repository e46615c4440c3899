"""The settings of model providers and of the gateway."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from omc.config.section import Duration, Section, Text, Texts

WireProtocol = Literal["anthropic", "openai-chat", "openai-responses"]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.username:
        raise ValueError("should be an http:// or https:// address without a password")
    return url.rstrip("/")


class Price(Section):
    input: Dollars
    """US dollars for a million input tokens."""
    output: Dollars
    """For a million output tokens."""
    cache_read: Dollars | None = None
    """For a million that are read from the cache, if that is cheaper."""
    cache_write: Dollars | None = None
    """For a million that are written to the cache, if that is dearer."""


class ProviderSettings(Section):
    protocol: WireProtocol | None = None
    """What it speaks. A new provider needs one."""
    base_url: Annotated[Text, AfterValidator(_web_address)] | None = None
    """Its address, as its own SDK would be given it. A new provider needs one."""
    api_key_env: Annotated[str, Field(pattern=r"^\w*$")] | None = None
    """The name of the variable that holds its key. Without one, it needs no key."""
    auth: Literal["bearer", "x-api-key"] | None = None
    """The header for the key. The default is the protocol's own."""
    models: Texts | None = None
    """Its model ids. The first is its default."""
    max_output_tokens: Annotated[int, Field(ge=1)] | None = None
    """The most that a request may ask for. The default is the model's own limit if omc knows it, else 32000."""
    thinking: bool | None = None
    """Whether its models take a setting for thinking or reasoning effort."""
    needs_reasoning: bool | None = None
    """Whether it refuses a tool call in the history that has no reasoning beside it."""
    text_only: Texts | None = None
    """Globs of the models that take no images."""
    documents: bool | None = None
    """Whether it takes PDF files."""
    timeout: Duration | None = None
    """How long to wait for the start of its reply before falling back."""
    prices: dict[str, Price] | None = None
    """What each model costs."""


class GatewaySettings(Section):
    aliases: dict[str, Text] = {}
    """Short names for provider/model."""
    fallbacks: dict[str, Texts] = {}
    """For a provider, a provider/model or `claude`: what to try when it fails."""
    fallback_to_claude: bool = True
    """Whether Claude answers when a provider and its fallbacks have failed."""
    claude_model: Text = "claude-sonnet-5-6"
    """The model that then answers, if the proxy has not yet seen the client ask for a Claude model."""
