"""The table of model providers, and the lookup of a model by its name or alias."""

import json
import os
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from omc.config import keys
from omc.config.gateway import Price, WireProtocol
from omc.config.schema import Config
from omc.core.errors import OmcError, UsageError, unknown_name
from omc.models import CLAUDE
from omc.models.spending import Tokens, is_free, list_price
from omc.models.traits import Traits, traits_of

VENDOR_BY_DOMAIN = {
    "deepseek.com": "deepseek",
    "bigmodel.cn": "zhipu",
    "z.ai": "zai",
    **dict.fromkeys(("minimax.io", "minimax.cn", "minimaxi.com"), "minimax"),
    **dict.fromkeys(("kimi.com", "kimi.ai", "moonshot.ai", "moonshot.cn"), "kimi"),
    "aliyuncs.com": "aliyun",
    "openai.com": "openai",
    "googleapis.com": "gemini",
    "mistral.ai": "mistral",
}


@dataclass(frozen=True)
class Provider:
    """A service that serves models. config/gateway.py describes the fields that users can set."""

    name: str
    base_url: str
    protocol: WireProtocol
    api_key_env: str = ""
    auth: str = ""
    models: list[str] = field(default_factory=list)
    max_output_tokens: int | None = None
    thinking: bool = False
    needs_reasoning: bool = False
    text_only: list[str] = field(default_factory=list)
    documents: bool = False
    timeout: float = 300
    prices: dict[str, Price] = field(default_factory=dict)
    price_list: str = ""
    """Its id in genai-prices. A flat-rate plan has none."""

    @property
    def origin(self) -> str:
        """The scheme and host of its base URL."""
        return "{}://{}".format(*urlsplit(self.base_url))

    @property
    def vendor(self) -> str:
        """Whose service it is: by its address if that is a known one, else by its name."""
        domain = ".".join((urlsplit(self.base_url).hostname or "").split(".")[-2:])
        return VENDOR_BY_DOMAIN.get(domain, self.name)

    @property
    def recipient(self) -> keys.Recipient:
        return keys.Recipient(self.name, self.api_key_env, self.base_url, BUILT_IN.get(self.name, {}).get("base_url"))

    @property
    def is_ready(self) -> bool:
        """Whether it has a key, or needs none."""
        return not self.api_key_env or bool(keys.source(self.recipient))

    @property
    def key_hint(self) -> str:
        """Tells the user how to supply its key."""
        cure = f"Run `omc auth login {self.name}`, or set {self.api_key_env}."
        other = keys.other_address(self.recipient)
        return f"Its stored key is for {other}, not for {self.base_url}. {cure}" if other else cure


def _hosted(base_url: str, variable: str, *models: str, **quirks: Any) -> dict[str, Any]:
    """Returns the fields of a hosted provider: the usual ones, changed by its `quirks`."""
    usual = {"protocol": "anthropic", "auth": "bearer", "thinking": True, "timeout": 120}
    return usual | {"base_url": f"https://{base_url}", "api_key_env": variable, "models": list(models)} | quirks


GLM = ("glm-5.4", "glm-5.1", "glm-5")
MINIMAX = ("MiniMax-M3", "MiniMax-M3.1-Flash")
GLM_QUIRKS = {"text_only": ["glm-?", "glm-?.?", "glm-4.?-*", "glm-5-*", "glm-*-highspeed"]}
MINIMAX_QUIRKS = {"auth": "x-api-key", "text_only": ["minimax-m2*"], "price_list": "minimax"}
BUILT_IN: dict[str, dict[str, Any]] = {
    "deepseek": _hosted(
        "api.deepseek.com/anthropic",
        "DEEPSEEK_API_KEY",
        *("deepseek-flash", "deepseek-v4-pro"),
        auth="x-api-key",
        needs_reasoning=True,
        text_only=["*-pro"],
        price_list="deepseek",
    ),
    "zhipu": _hosted("open.bigmodel.cn/api/anthropic", "ZHIPU_API_KEY", *GLM, **GLM_QUIRKS, price_list="zhipuai"),
    "zai": _hosted("api.z.ai/api/anthropic", "ZAI_API_KEY", *GLM, **GLM_QUIRKS, price_list="zai"),
    "minimax": _hosted("api.minimax.io/anthropic", "MINIMAX_API_KEY", *MINIMAX, **MINIMAX_QUIRKS),
    "minimax-cn": _hosted("api.minimaxi.com/anthropic", "MINIMAX_CN_API_KEY", *MINIMAX, **MINIMAX_QUIRKS),
    "kimi": _hosted("api.kimi.com/coding", "KIMI_API_KEY", "kimi-for-coding", needs_reasoning=True),
    "aliyun": _hosted(
        "coding.dashscope.aliyuncs.com/apps/anthropic",
        "ALIYUN_API_KEY",
        *("qwen3.5-plus", "qwen3.6-plus", "qwen3.7-plus", "glm-5"),
        text_only=["*-coder-*", "qwen3-max*", "glm-*", "minimax-m2*"],
    ),
    "openrouter": _hosted("openrouter.ai/api", "OPENROUTER_API_KEY", "openrouter/auto", documents=True),
    "openai": _hosted(
        "api.openai.com/v1",
        "OPENAI_API_KEY",
        *("gpt-6.1-sol", "gpt-5.5"),
        protocol="openai-responses",
        documents=True,
        price_list="openai",
    ),
    "gemini": _hosted(
        "generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        *("gemini-3.8-flash", "gemini-3.1-pro-preview"),
        protocol="openai-chat",
        price_list="google",
    ),
    "ollama": {"protocol": "anthropic", "auth": "bearer", "timeout": 600},
}

# Where an alias has several meanings, the first that has a key counts.
ALIASES = {
    "ds": "deepseek",
    **dict.fromkeys(("dr", "ds-r", "deepseek-r"), "deepseek/deepseek-v4-pro"),
    "zp": "zhipu",
    "zp-g": "zai",
    "g5": "zhipu/glm-5 zai/glm-5",
    "g51": "zhipu/glm-5.1 zai/glm-5.1",
    "mm": "minimax minimax-cn",
    "mm-cn": "minimax-cn",
    "km": "kimi",
    **dict.fromkeys(("ali", "q", "qwen"), "aliyun"),
    "qc": "aliyun/qwen3.7-plus",
    "qn": "aliyun/qwen3.6-plus",
    "g4": "aliyun/glm-5",
    "or": "openrouter",
    "ol": "ollama",
}


@dataclass(frozen=True)
class Target:
    """One model at one provider. An empty model stands for the provider's default."""

    provider: Provider
    model: str

    def __str__(self) -> str:
        return f"{self.provider.name}/{self.model}".rstrip("/")

    @property
    def traits(self) -> Traits:
        return traits_of(self.provider.vendor, self.model)

    @property
    def takes_thinking(self) -> bool:
        """Whether it takes a setting for thinking or reasoning effort."""
        return self.provider.thinking and self.traits.thinking != "unsupported"

    @property
    def is_free(self) -> bool:
        return not self.provider.api_key_env and is_free(self.provider.name, self.model)

    @property
    def has_price(self) -> bool:
        """Whether its requests' cost will be known. OpenRouter reports the cost of each."""
        provider = self.provider
        if self.model in provider.prices or self.is_free or provider.name == "openrouter":
            return True
        return bool(provider.price_list) and list_price(self.model, Tokens(1), provider.price_list) is not None

    def with_model(self) -> "Target":
        """Returns the target with a model filled in. For Ollama, this asks the server for its models."""
        if not (model := self.model or next(iter(models_of(self.provider)), "")):
            raise UsageError(f"{self.provider.name} lists no model. Name one, as in {self.provider.name}/MODEL.")
        return Target(self.provider, model)


def models_of(provider: Provider) -> list[str]:
    """Returns a provider's models. Ollama's are fetched from its server, unless the settings list them."""
    if provider.models or provider.name != "ollama":
        return provider.models
    from urllib.request import ProxyHandler, Request, build_opener

    from omc.core.network import web_proxy_for

    request = Request(f"{provider.origin}/api/tags")
    if key := keys.find(provider.recipient):
        request.add_unredirected_header("Authorization", f"Bearer {key}")
    try:
        with build_opener(ProxyHandler(None if web_proxy_for(provider.origin) else {})).open(request, None, 3) as reply:
            return [each["name"] for each in json.load(reply)["models"] if "embed" not in each["name"]]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise OmcError(f"Cannot list the models of Ollama at {provider.origin}. Is it running? {error}") from None


class Catalog:
    """The built-in providers and aliases, with the user's changes and additions."""

    def __init__(self, config: Config) -> None:
        self.config, self.settings = config, config.gateway
        own = {name.lower(): {k: v for k, v in given if v is not None} for name, given in config.providers.items()}
        usual = BUILT_IN | {"ollama": BUILT_IN["ollama"] | {"base_url": _ollama_address()}}
        self.providers = {name: _provider(name, usual.get(name, {}) | own.get(name, {})) for name in usual | own}
        self.aliases = {name: meanings.split() for name, meanings in ALIASES.items() if name not in own}
        self.aliases |= {name.lower(): [meaning] for name, meaning in self.settings.aliases.items()}
        self._fallbacks = {
            self._fallback_key(name): [None if each.lower() == CLAUDE else self.get(each) for each in chain]
            for name, chain in self.settings.fallbacks.items()
        }

    def find(self, name: str) -> Target | None:
        """Finds a target by alias, by provider, by provider/model, or by the id of a model of a ready provider."""
        if named := [target for each in self.aliases.get(name.lower(), [name]) if (target := self._parse_target(each))]:
            return next((target for target in named if target.provider.is_ready), named[0])
        listing = (target for target in self.listed() if target.model.lower() == name.lower())
        return next((target for target in listing if target.provider.is_ready), None)

    def get(self, name: str) -> Target:
        """Like `find`, but also takes the start of a name. Raises UsageError if none or several match."""
        if found := self.find(name):
            return found
        typed = name.lower()
        near = [each for each in self.listed() if each.model.lower() == typed]
        near = near or [
            Target(p, p.models[0] if p.models else "") for p in self.providers.values() if p.name.startswith(typed)
        ]
        near = near or [each for each in self.listed() if each.model.lower().startswith(typed)]
        near = [each for each in near if each.provider.is_ready] or near
        if len(near) > 1 and typed:
            raise UsageError(f"{name!r} could be {' or '.join(map(str, near))}.")
        if len(near) != 1:
            raise unknown_name("provider or model", name, [*self.providers, *self.aliases])
        return near[0]

    def listed(self) -> list[Target]:
        return [Target(provider, model) for provider in self.providers.values() for model in provider.models]

    def in_use(self) -> list[Provider]:
        """Returns the providers that have a key, and those in the user's settings that need none."""
        named = {name.lower() for name in self.config.providers}
        return [p for p in self.providers.values() if p.is_ready and (p.api_key_env or p.name in named)]

    def chain(self, first: Target | None) -> list[Target | None]:
        """Returns the targets to try, in order: `first` and its fallbacks. None stands for Claude."""
        names = (str(first), first.provider.name) if first else (CLAUDE,)
        rest = next((self._fallbacks[name] for name in names if name in self._fallbacks), [])
        last = [None] if self.settings.fallback_to_claude else []
        return list({str(each): each for each in (first, *rest, *last)}.values())

    def _parse_target(self, name: str) -> Target | None:
        """Parses `provider` or `provider/model`. Before a slash, an alias may stand for the provider."""
        head, _, model = name.partition("/")
        provider = self.providers.get(head.lower())
        if not provider and model and (meant := self.aliases.get(head.lower())):
            provider = self.providers.get(meant[0].partition("/")[0])
        if not provider:
            return None
        known = (each for each in provider.models if not model or each.lower() == model.lower())
        return Target(provider, next(known, model))

    def _fallback_key(self, name: str) -> str:
        """Normalises a key of `gateway.fallbacks` to a provider's name, provider/model or `claude`."""
        if name.lower() == CLAUDE:
            return CLAUDE
        target = self.get(name)
        is_whole_provider = name.lower() in self.providers or target.provider.name in self.aliases.get(name.lower(), ())
        return target.provider.name if is_whole_provider else str(target)


def _ollama_address() -> str:
    """Returns Ollama's URL from OLLAMA_HOST, which holds a URL, a host, a port after a colon, or a host and port."""
    given = os.environ.get("OLLAMA_HOST", "").strip().rstrip("/")
    if "://" in given:
        return given
    host, colon, port = given.rpartition(":")
    if not (colon and port.isdigit()):
        host, port = given, "11434"
    return f"http://{'localhost' if host in ('', '0.0.0.0') else host}:{port}"


def _provider(name: str, fields: dict[str, Any]) -> Provider:
    if name in (CLAUDE, "revert") or not name.replace("-", "").replace("_", "").isalnum():
        raise UsageError(f"providers: {name!r} cannot be a name. Use letters, digits and hyphens, and not `claude`.")
    if not {"protocol", "base_url"} <= fields.keys():
        raise UsageError(f"providers.{name} needs a protocol and a baseUrl, unless it is one of {', '.join(BUILT_IN)}.")
    return Provider(name, **fields)
