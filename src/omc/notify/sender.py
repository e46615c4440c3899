"""The process that empties the outbox. Each destination gets its notices in order, and none holds up another.

A row is marked only after its service has answered, so a crash can repeat a notice but never lose one.
"""

import fcntl
import json
import os
import sqlite3
import threading
import time
from datetime import datetime
from pathlib import Path

from omc.config.load import config_of
from omc.core import db, outbox
from omc.core.errors import OmcError
from omc.core.redact import redact, redact_json
from omc.core.state import state_path
from omc.core.text import one_line
from omc.notify import channels, forwarding, openclaw
from omc.notify.notice import Notice, Rejected, Undelivered

LOCK = 1  # the file descriptor of the lock, which outbox.wake passes as stdout
POLL_SECONDS = 0.2
LINGER_SECONDS = 30  # after an event for OpenClaw, since the next tool call should start no process
LONGEST_PAUSE_SECONDS = 60
GIVE_UP_SECONDS = 24 * 3600
OPENCLAW_GIVE_UP_SECONDS = 3600  # an agent should not be woken by a day's worth of old events
KEPT_SECONDS = 30 * 24 * 3600
FIRST_OF_EACH = (
    "SELECT * FROM outbox WHERE id IN (SELECT min(id) FROM outbox WHERE state = 'waiting' GROUP BY channel, source)"
)


def serve() -> None:
    """Sends notices, with a thread for each destination, until none waits."""
    db.execute("DELETE FROM outbox WHERE state != 'waiting' AND created < ?", time.time() - KEPT_SECONDS)
    database = state_path("omc.db")
    stay_until = 0.0
    threads: dict[tuple[str, str], threading.Thread] = {}
    while os.path.exists(database):
        threads = {destination: thread for destination, thread in threads.items() if thread.is_alive()}
        rows = db.execute(FIRST_OF_EACH)
        for row in rows:
            destination = (row["channel"], row["source"])
            if destination not in threads and row["due"] <= time.time():
                threads[destination] = threading.Thread(target=_drain, args=destination)
                threads[destination].start()
                if _is_for_openclaw(row):
                    stay_until = time.time() + LINGER_SECONDS
        if not (rows or threads) and time.time() > stay_until:
            # Whoever added a row while we held the lock has left it to us.
            fcntl.flock(LOCK, fcntl.LOCK_UN)
            if not (outbox.count("waiting") and outbox.take(LOCK)):
                return
        time.sleep(POLL_SECONDS)


def _drain(channel: str, source: str) -> None:
    """Sends one destination's notices in order, until none is due."""
    first = "SELECT * FROM outbox WHERE state = 'waiting' AND channel = ? AND source = ? ORDER BY id LIMIT 1"
    while (rows := db.execute(first, channel, source)) and rows[0]["due"] <= time.time():
        row = rows[0]
        try:
            _deliver(row)
        except Exception as error:  # whatever it is, the row must not be tried again at once
            outcome = _record_failure(row, error)
        else:
            outcome = "sent"
            db.execute("UPDATE outbox SET state = 'sent', content = '{}', error = '' WHERE id = ?", row["id"])
            db.execute("DELETE FROM outbox WHERE id = ? AND key ISNULL", row["id"])
        if (content := json.loads(row["content"])).get("is_logged"):
            forwarding.log(f"{content['event']} to {channel}: {outcome}")


def _deliver(row: sqlite3.Row) -> None:
    """Sends one notice. The settings are read anew, so that a retry works once the user has fixed them."""
    content = json.loads(row["content"])
    when = datetime.fromtimestamp(row["created"]).astimezone()
    if _is_for_openclaw(row):
        settings = openclaw.load(Path(row["source"]))
        if settings.enabled and (hook := settings.hooks.get(content["event"])) and hook.enabled:
            context = redact_json(content["context"])
            openclaw.send(settings.gateways[hook.gateway], content["event"], hook.instruction, context, when)
    elif channel := config_of(row["source"]).notifications.destinations().get(row["channel"]):
        channels.send(row["channel"], channel, Notice(**redact_json(content), time=when))
    else:
        raise Rejected("The channel is switched off.")


def _record_failure(row: sqlite3.Row, error: Exception) -> str:
    """Schedules the next attempt with backoff, or marks the notice as failed. Returns the reason."""
    reason = one_line(redact(str(error) if isinstance(error, Undelivered | OmcError) else repr(error)), 300)
    wait = max(getattr(error, "wait", 0), min(2 ** row["attempts"], LONGEST_PAUSE_SECONDS))
    due = time.time() + wait
    give_up_after = OPENCLAW_GIVE_UP_SECONDS if _is_for_openclaw(row) else GIVE_UP_SECONDS
    state = "failed" if isinstance(error, Rejected) or due > row["created"] + give_up_after else "waiting"
    update = "UPDATE outbox SET state = ?, due = ?, attempts = attempts + 1, error = ? WHERE id = ?"
    db.execute(update, state, due, reason, row["id"])
    return reason


def _is_for_openclaw(row: sqlite3.Row) -> bool:
    return bool(row["channel"].startswith(forwarding.CHANNEL))


if __name__ == "__main__":
    os.chdir("/")
    serve()
