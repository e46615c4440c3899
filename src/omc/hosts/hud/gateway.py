"""Segments from what the conversation's proxy has stored. Without a proxy, they open nothing."""

import os

from omc.hosts.hud import host
from omc.hosts.hud.view import View, paint
from omc.models import CLAUDE

BALANCE_SECONDS = 3600


def route(view: View) -> str:
    """Where the conversation's requests go, if not to Claude, or the latest failure and its fallback."""
    if not (proxy := os.environ.get("OMC_PROXY")):
        return ""
    from omc.gateway import state

    _, note = state.last_seen(proxy, view.conversation)
    if note:
        text = note.partition(": ")[0].partition(";")[0]
        if note.endswith(" answers"):
            fallback = note.rpartition("; ")[2].removesuffix(" answers")
            text += f" → {fallback}"
        return paint(text, "red", 80)
    target, _ = state.switch_for(view.conversation, proxy)
    return "" if target == CLAUDE else paint(f"→ {target}", "yellow")


def balance(view: View) -> str:
    if not (proxy := os.environ.get("OMC_PROXY")):
        return ""
    from omc.gateway import state

    provider = state.last_seen(proxy, view.conversation)[0].partition("/")[0]
    return paint(state.balance_of(provider, BALANCE_SECONDS), "dim")


def cost(view: View) -> str:
    """The conversation's cost, with `+` if some requests have no known price.

    The host prices every request as one to Claude, so the gateway's figure is used once another provider has answered.
    """
    if not os.environ.get("OMC_PROXY"):
        return host.cost(view)
    from omc.core import db

    query = "SELECT total(cost_usd), count(*) - count(cost_usd), max(provider != 'anthropic') FROM spending"
    dollars, unpriced, is_mixed = db.execute(f"{query} WHERE conversation = ?", view.conversation)[0]
    if not is_mixed:
        return host.cost(view)
    plus = "+" if unpriced else ""
    return paint(f"${dollars:.2f}{plus}", "dim") if dollars else ""
