"""Switches and what the proxies last did, kept in the database. The status line reads this, so it imports little."""

import time

from omc.core import db
from omc.models import CLAUDE

EVERYWHERE = "*"
NOTE_SECONDS = 600


def switch_for(*scopes: str) -> tuple[str, float]:
    """The switch of the first scope that has one, or else the global one, and when it was made."""
    order = (*scopes, EVERYWHERE)
    rows = db.execute(f"SELECT scope, target, time FROM switches WHERE scope IN ({','.join('?' * len(order))})", *order)
    found = {scope: (target, when) for scope, target, when in rows}
    return next((found[scope] for scope in order if scope in found), (CLAUDE, 0.0))


def last_seen(proxy: str, conversation: str) -> tuple[str, str]:
    """Who last answered the conversation's main thread, and what has lately gone wrong."""
    rows = db.execute("SELECT * FROM relayed WHERE proxy = ? AND conversation = ?", proxy, conversation)
    return (
        (rows[0]["answered"], rows[0]["note"] * (time.time() - rows[0]["noted"] < NOTE_SECONDS)) if rows else ("", "")
    )


def balance_of(provider: str, newer_than: float) -> str | None:
    rows = db.execute("SELECT text FROM balances WHERE provider = ? AND time > ?", provider, time.time() - newer_than)
    return str(rows[0][0]) if rows else None
