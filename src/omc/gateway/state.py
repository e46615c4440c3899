"""Reads model switches and recent proxy activity from the database. The status line uses it, so it imports little."""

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
    """The model that last answered the conversation's main thread, and a note of any recent failure."""
    rows = db.execute("SELECT * FROM relayed WHERE proxy = ? AND conversation = ?", proxy, conversation)
    if not rows:
        return "", ""
    is_recent = time.time() - rows[0]["noted"] < NOTE_SECONDS
    return rows[0]["answered"], rows[0]["note"] if is_recent else ""


def balance_of(provider: str, newer_than: float) -> str | None:
    """The provider's stored balance as text, if it is less than `newer_than` seconds old."""
    rows = db.execute("SELECT text FROM balances WHERE provider = ? AND time > ?", provider, time.time() - newer_than)
    return str(rows[0][0]) if rows else None
