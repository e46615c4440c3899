"""Small facts about one conversation, such as what it has been told already."""

import time

from omc.core import db

KEPT_SECONDS = 30 * 24 * 3600
RATE_LIMIT = "rate limit"
"""The key under which a hook leaves what `omc wait` needs."""


class Marks:
    """A key-value store for one conversation. A key that is not set reads as an empty string."""

    def __init__(self, conversation: str) -> None:
        self._conversation = conversation

    def get(self, key: str) -> str:
        rows = db.execute("SELECT value FROM marks WHERE conversation = ? AND key = ?", self._conversation, key)
        return str(rows[0][0]) if rows else ""

    def set(self, key: str, value: str) -> None:
        """Stores a value, or removes the key if the value is empty. Nothing is written if nothing changes."""
        if value == self.get(key):
            return
        if value:
            db.execute("REPLACE INTO marks VALUES (?, ?, ?, ?)", self._conversation, key, value, time.time())
        else:
            db.execute("DELETE FROM marks WHERE conversation = ? AND key = ?", self._conversation, key)

    def first_time(self, key: str) -> bool:
        """True at the first call with this key, and again after a compaction has made the model forget."""
        insert = "INSERT OR IGNORE INTO marks VALUES (?, ?, '1', ?)"
        return bool(db.connection().execute(insert, (self._conversation, f"told {key}", time.time())).rowcount)

    def starting_with(self, prefix: str) -> list[tuple[str, float]]:
        """The value of each key with this prefix and the time at which it was set, oldest first."""
        query = "SELECT value, time FROM marks WHERE conversation = ? AND key GLOB ? ORDER BY time"
        return [(value, when) for value, when in db.execute(query, self._conversation, f"{prefix}*")]

    def clear(self, prefix: str) -> None:
        db.execute("DELETE FROM marks WHERE conversation = ? AND key GLOB ?", self._conversation, f"{prefix}*")


def forget_old_conversations() -> None:
    db.execute("DELETE FROM marks WHERE time < ?", time.time() - KEPT_SECONDS)
