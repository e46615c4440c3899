"""Providers and their keys, the live proxies, and each conversation's model."""

import asyncio
import re
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from omc.agents import provider_keys
from omc.config import keys
from omc.config.gateway import WireProtocol
from omc.config.jsonc import value_at
from omc.config.load import Settings, load, read_layer, user_file
from omc.config.values import KeyPath
from omc.core.errors import UsageError, unknown_name
from omc.core.paths import state_dir
from omc.core.redact import MASK
from omc.gateway import control, state
from omc.knowledge.history import conversations
from omc.models.providers import BUILT_IN, Catalog, Provider
from omc.project.place import locate
from omc.web import background, config_files, drafting
from omc.web.routes import ActionResult, Page, PageRequest, action, page, saved

LOG_LINES = 30
TEST_SECONDS = 45
BALANCE_SECONDS = 24 * 3600


@page("/models")
def listing(request: PageRequest) -> Page:
    log = state_dir() / "gateway.log"
    lines = log.read_text("utf-8", "replace").splitlines()[-LOG_LINES:] if log.exists() else []
    providers = {
        "providers": list(_providers(request)),
        "protocols": get_args(WireProtocol),
        "unset": config_files.UNSET,
    }
    return Page("models", _switches(request) | providers | {"log": "\n".join(lines)}, 2)


def _switches(request: PageRequest) -> dict[str, object]:
    live = control.proxies()
    elsewhere = (
        proxy for proxy in live if proxy.project != str(request.place.project) and Path(proxy.project).is_dir()
    )
    recent = background.latest_result(conversations.listing) if any(proxy.conversations for proxy in live) else None
    return {
        "proxies": live,
        "everywhere": state.switch_for()[0],
        "models": drafting.models(request.place),
        "offers": {proxy.id: drafting.models(locate(proxy.project)) for proxy in elsewhere},
        "titles": {each["id"]: each["title"] for each in recent or ()},
    }


def _providers(request: PageRequest) -> Iterator[dict[str, object]]:
    own, catalog = read_layer(user_file()), _catalog(request)
    in_use = catalog.in_use()
    for name, provider in catalog.providers.items():
        yield {
            "provider": provider,
            "in_use": provider in in_use,
            "key": keys.source(provider.recipient),
            "balance": state.balance_of(name, BALANCE_SECONDS),
            "is_built_in": name in BUILT_IN,
            "is_own": value_at(own, _path(name, own)) is not None,
            "version": config_files.version(own, _path(name, own)),
        }


@action("/models/switch")
def switch(request: PageRequest) -> ActionResult:
    if request["scope"] == state.EVERYWHERE:
        return ActionResult(control.switch(state.EVERYWHERE, request["model"], _catalog(request)))
    _, message = control.switch_by_prefix(request["scope"], request["model"])
    return ActionResult(message)


@action("/models/provider")
def save(request: PageRequest) -> ActionResult:
    """Adds or changes a provider. Only what differs is written, so a built-in one keeps omc's other defaults."""
    name = request["name"].strip().lower()
    old = _catalog(request).providers.get(name)
    if old and request["new"]:
        raise UsageError(f"There is a provider {name} already. Change it above.")
    for source, layer in list(load(request.place).layers.items())[1:]:
        if name in map(str.lower, layer.get("providers", {})):
            raise UsageError(f"{source} sets {name}, and beats your own file. Change it under Settings.")
    models = list(filter(None, re.split(r"[\s,;]+", request["models"])))
    given = {key: request[key].strip() for key in ("protocol", "baseUrl", "apiKeyEnv")} | {"models": models}
    previous = dict(zip(given, (old.protocol, old.base_url, old.api_key_env, old.models), strict=True)) if old else {}
    changed = {key: value for key, value in given.items() if value != previous.get(key) and MASK not in value}
    key = request["key"].strip() and keys.checked(request["key"].strip(), name)
    path = _path(name)
    values: dict[KeyPath, object] = {(*path, field): value for field, value in changed.items()}
    warnings = config_files.change(request.place, "user", path, request["version"], values)
    provider = _catalog(request).providers[name]
    if key:
        return saved(f"Saved {name}. {_store_key(provider, key)}", warnings)
    if other := keys.other_address(provider.recipient):
        warnings.append(f"Its stored key is for {other}: store a key for the new address.")
    return saved(f"Saved {name}.", warnings)


@action("/models/provider/remove")
def remove(request: PageRequest) -> ActionResult:
    path = _path(name := _provider(request).name)
    config_files.change(request.place, "user", path, request["version"], {path: None})
    if name not in _catalog(request).providers:
        keys.remove(name)
    return ActionResult(f"{name} is as omc has it again." if name in BUILT_IN else f"Removed {name}.")


@action("/models/key")
def store_key(request: PageRequest) -> ActionResult:
    return ActionResult(_store_key(_provider(request), request["key"]))


def _store_key(provider: Provider, key: str) -> str:
    place, is_overridden = provider_keys.store(provider.recipient, key)
    warning = f" {provider.api_key_env} is set, and comes before it." if is_overridden else ""
    return f"Stored the key in {place}.{warning}"


@action("/models/key/remove")
def remove_key(request: PageRequest) -> ActionResult:
    return ActionResult("Removed the key." if keys.remove(_provider(request).name) else "No key was stored.")


@action("/models/test")
def test(request: PageRequest) -> ActionResult:
    provider = _provider(request)
    seconds = min(provider.timeout, TEST_SECONDS)
    answer = asyncio.run(drafting.ask(request.place, provider.name, "Say OK.", seconds))
    if answer.note:
        raise UsageError(answer.note)
    return ActionResult(f"{answer.model} answers.")


def _catalog(request: PageRequest) -> Catalog:
    return Catalog(load(request.place).config)


def _provider(request: PageRequest) -> Provider:
    known = _catalog(request).providers
    if request["name"] not in known:
        raise unknown_name("provider", request["name"], known)
    return known[request["name"]]


def _path(name: str, own: Settings | None = None) -> tuple[str, str]:
    """The key path of a provider in the user's file, with its name spelled as it is there."""
    written = (own or read_layer(user_file())).get("providers", {})
    return "providers", next((each for each in written if each.lower() == name), name)
