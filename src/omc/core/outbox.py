"""Notices wait in the database for a process of their own, so that no hook or run ever waits for a service."""

import fcntl
import json
import time
from contextlib import suppress

from omc.core import db
from omc.core.state import state_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

FOREVER = float("inf")
QUIET_SECONDS = 3600  # between notices of a rate limit that each retry meets again
TEXT_LIMIT = 3000


def announce(
    audience: "Mapping[str, Any]",
    event: str,
    title: str,
    text: str,
    key: str | None = None,
    quiet_seconds: float = FOREVER,
    **facts: str,
) -> None:
    """Queues a notice for each channel of the audience that has not had one with this key lately."""
    if event not in audience["events"]:
        return
    from omc.core.text import one_line

    notice = {"event": event, "title": one_line(safe(title), 150), "text": safe(text), **facts}
    told = "SELECT 1 FROM outbox WHERE key = ? AND channel = ? AND created > ?"
    for channel in audience["channels"]:
        if not db.execute(told, key, channel, time.time() - quiet_seconds):
            add(channel, audience["source"], notice, key)


def add(channel: str, source: str, content: "Mapping[str, object]", key: str | None = None) -> None:
    insert = "INSERT INTO outbox (channel, source, key, content, created) VALUES (?, ?, ?, ?, ?)"
    db.execute(insert, channel, source, key, json.dumps(content), time.time())


def safe(text: str) -> str:
    """Masked before it is cut, since half a key is no longer known for one."""
    from omc.core.redact import redact
    from omc.core.text import clip, plain

    return clip(redact(plain(text)).strip(), TEXT_LIMIT)


def count(state: str) -> int:
    return int(db.execute("SELECT count(*) FROM outbox WHERE state = ?", state)[0][0])


def clear() -> None:
    """The sender then ends."""
    db.execute("DELETE FROM outbox WHERE state != 'sent'")


def wake() -> None:
    """Starts the sender, if anything waits and there is none. It inherits the lock as its stdout."""
    if not count("waiting"):
        return
    with suppress(OSError), open(state_path("outbox.lock"), "a") as lock:  # the next to wake it will try again
        if take(lock.fileno()):
            from omc.core.detach import spawn_detached

            with open(state_path("outbox.log"), "w") as log:
                spawn_detached("omc.notify.sender", stdout=lock.fileno(), stderr=log)


def take(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
