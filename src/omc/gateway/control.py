"""Lists the live proxies and switches their conversations, from any process."""

import os
import time
from dataclasses import dataclass

from omc.config.load import load
from omc.core import db
from omc.core.errors import OmcError, UsageError
from omc.core.process import is_same_process
from omc.gateway import state
from omc.gateway.client_settings import settings_file
from omc.gateway.state import EVERYWHERE
from omc.models import CLAUDE
from omc.models.providers import Catalog, models_of
from omc.project.place import locate

KEPT_SECONDS = 30 * 24 * 3600
NAMES_THAT_REVERT = (CLAUDE, "revert")


@dataclass(frozen=True)
class Conversation:
    """A conversation that a live proxy has served."""

    id: str
    proxy: str
    project: str
    route: str
    """What it is switched to: provider/model, or `claude`."""
    answered: str
    """The model that last answered its main thread."""
    note: str
    requests: int
    last_request: float


@dataclass(frozen=True)
class Proxy:
    """A running proxy process."""

    id: str
    pid: int
    started: float
    project: str
    route: str
    conversations: list[Conversation]
    unnamed: Conversation | None
    """All the requests that came without a conversation's id. They follow the proxy's own switch."""
    requests: int
    answered: str
    """The model that answered last."""


def catalog_for(cwd: str = ".") -> Catalog:
    """The providers and models that the settings in this folder define."""
    return Catalog(load(locate(cwd)).config)


def proxies() -> list[Proxy]:
    """The live proxies, oldest first. Also deletes the records of those that have died."""
    live = []
    for proxy, pid, started, project in db.execute("SELECT id, pid, started, project FROM proxies ORDER BY started"):
        if not is_same_process(pid, started):
            forget(proxy)
            continue
        query = "SELECT conversation, requests, time FROM relayed WHERE proxy = ? ORDER BY time"
        seen = []
        for id, requests, last_request in db.execute(query, proxy):
            route = state.switch_for(id, proxy)[0]
            answered, note = state.last_seen(proxy, id)
            seen.append(Conversation(id, proxy, project, route, answered, note, requests, last_request))
        live.append(
            Proxy(
                id=proxy,
                pid=pid,
                started=started,
                project=project,
                route=state.switch_for(proxy)[0],
                conversations=[each for each in seen if each.id],
                unnamed=next((each for each in seen if not each.id), None),
                requests=sum(each.requests for each in seen),
                answered=next((each.answered for each in reversed(seen) if each.answered), ""),
            )
        )
    return live


def conversations() -> list[Conversation]:
    return [conversation for proxy in proxies() for conversation in proxy.conversations]


def own_proxy() -> str:
    """The id of the proxy used by the Claude Code that started this process."""
    if (proxy := os.environ.get("OMC_PROXY", "")) not in (each.id for each in proxies()):
        raise UsageError("This conversation has no proxy. Leave it, and come back with `omc cc -r` to switch models.")
    return proxy


def forget(proxy: str) -> None:
    """Deletes a proxy's records. A conversation's own switch is kept, so that it still holds after `--resume`."""
    db.execute("DELETE FROM proxies WHERE id = ?", proxy)
    old = time.time() - KEPT_SECONDS
    db.execute("DELETE FROM switches WHERE scope = ? OR (time < ? AND scope != ?)", proxy, old, EVERYWHERE)
    settings_file(proxy).unlink(missing_ok=True)


def find_scope(prefix: str | None) -> tuple[str, Proxy]:
    """The id of the conversation or proxy that starts with `prefix`, and its proxy.

    Without a prefix, the latest conversation of the only live proxy.
    """
    live = proxies()
    scopes = {scope: proxy for proxy in live for scope in (proxy.id, *(each.id for each in proxy.conversations))}
    if prefix is None:
        found = [proxy.conversations[-1].id if proxy.conversations else proxy.id for proxy in live]
    else:
        found = [scope for scope in scopes if scope.startswith(prefix)]
    if not live:
        raise UsageError("No proxy is running. `omc cc` starts Claude Code with one.")
    if not found:
        raise UsageError(f"No conversation or proxy starts with {prefix!r}. `omc proxy sessions` lists them.")
    if len(found) > 1:
        raise UsageError(f"Say which conversation: {', '.join(found)}. --global means all of them.")
    return found[0], scopes[found[0]]


def switch(scope: str, model: str, catalog: Catalog, proxy: str = "") -> str:
    """Routes a scope to a model, and returns a message for the user.

    `scope` is the whole id of a conversation (in `proxy`) or of a proxy, or EVERYWHERE.
    """
    if model.lower() in NAMES_THAT_REVERT:
        return revert(scope, proxy)
    target = catalog.get(model).with_model()
    set_route(scope, str(target))
    if target.provider.is_ready:
        return f"Switched to {target}."
    return f"Switched to {target}, which has no key and is passed over until it has. {target.provider.key_hint}"


def switch_by_prefix(prefix: str | None, model: str) -> tuple[str, str]:
    """Switches the conversation or proxy that `find_scope` finds. Returns its whole id and a message for the user."""
    scope, proxy = find_scope(prefix)
    return scope, switch(scope, model, catalog_for(proxy.project), proxy.id)


def revert(scope: str, proxy: str = "") -> str:
    """Routes a scope back to Claude, overriding a switch of its proxy or a global one."""
    db.execute("DELETE FROM switches WHERE scope = ?", scope)
    _clear_notes(scope)
    if state.switch_for(proxy)[0] != CLAUDE:
        set_route(scope, CLAUDE)
    return "Switched back to Claude."


def choices(catalog: Catalog) -> dict[str, list[str]]:
    """Each model that can be used now, with its aliases."""
    found: dict[str, list[str]] = {}
    for provider in catalog.providers.values():
        if not provider.is_ready:
            continue
        try:
            found |= {f"{provider.name}/{model}": [] for model in models_of(provider)}
        except OmcError:
            continue
    for alias in catalog.aliases:
        if target := catalog.find(alias):
            matching = [name for name in found if name == str(target) or name.startswith(f"{target}/")]
            if matching:
                found[matching[0]].append(alias)
    return found


def set_route(scope: str, target: str) -> None:
    db.execute("REPLACE INTO switches VALUES (?, ?, ?)", scope, target, time.time())
    _clear_notes(scope)


def _clear_notes(scope: str) -> None:
    db.execute("UPDATE relayed SET note = '' WHERE ? IN (conversation, proxy, ?)", scope, EVERYWHERE)
