"""A queue of notifications in the database. A separate process sends them, so no hook or run waits for a service."""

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
    """Queues a notice for each of the audience's channels, unless one with this key went there in `quiet_seconds`."""
    if event not in audience["events"]:
        return
    from omc.core.text import one_line

    notice = {"event": event, "title": one_line(safe(title), 150), "text": safe(text), **facts}
    recently_queued = "SELECT 1 FROM outbox WHERE key = ? AND channel = ? AND created > ?"
    for channel in audience["channels"]:
        if not db.execute(recently_queued, key, channel, time.time() - quiet_seconds):
            add(channel, audience["source"], notice, key)


def add(channel: str, source: str, content: "Mapping[str, object]", key: str | None = None) -> None:
    insert = "INSERT INTO outbox (channel, source, key, content, created) VALUES (?, ?, ?, ?, ?)"
    db.execute(insert, channel, source, key, json.dumps(content), time.time())


def safe(text: str) -> str:
    """Masks and shortens a notice's text. It masks first, since half a key would not be recognised."""
    from omc.core.redact import redact
    from omc.core.text import clip, plain

    return clip(redact(plain(text)).strip(), TEXT_LIMIT)


def count(state: str) -> int:
    return int(db.execute("SELECT count(*) FROM outbox WHERE state = ?", state)[0][0])


def clear() -> None:
    """Deletes every notice that has not been sent. The sender then ends, as it has nothing to do."""
    db.execute("DELETE FROM outbox WHERE state != 'sent'")


def wake() -> None:
    """Starts the sender if a notice is waiting and no sender runs. The sender inherits the lock as its stdout."""
    if not count("waiting"):
        return
    with suppress(OSError), open(state_path("outbox.lock"), "a") as lock:  # the next call tries again
        if take(lock.fileno()):
            from omc.core.detach import spawn_detached

            with open(state_path("outbox.log"), "w") as log:
                spawn_detached("omc.notify.sender", stdout=lock.fileno(), stderr=log)


def take(lock: int) -> bool:
    """Tries to take the sender's lock on this file descriptor, without waiting."""
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
