"""Messages from the user to the agents of a run that is in progress."""

import os
import time

from omc.core import as_typed, db
from omc.core.errors import UsageError
from omc.core.text import plain

POLL_SECONDS = 0.3
MESSAGE_LIMIT = 20_000


def validated(text: str) -> str:
    """The message without control characters. Raises UsageError if it is too long."""
    if len(text) > MESSAGE_LIMIT:
        raise UsageError(f"The message is over the limit of {MESSAGE_LIMIT:,} characters. Name a file in it instead.")
    return plain(text)


def refuse_the_runs_own_agents(run_id: str) -> None:
    """Raises if this process belongs to the run itself, since the reviewer takes each message for the user's."""
    if os.environ.get("OMC_RUN_ID") == run_id:
        raise UsageError("Only the user can send a message to this run, not its own agents or checks.")


def send(run_id: str, task: str, text: str) -> None:
    """Stores a message for a task's author or, without a task, for every author of the run."""
    refuse_the_runs_own_agents(run_id)
    said = as_typed.hide_for_run(run_id, plain(text).strip())
    db.execute("INSERT INTO messages VALUES (?, ?, ?)", run_id, task, f"(for {task}) {said}" if task else said)


def everything(run_id: str) -> str:
    return "\n".join(row["text"] for row in db.execute("SELECT text FROM messages WHERE run_id = ?", run_id))


class Inbox:
    """The messages for one turn, without those that its brief holds already. `taken` is all that it was given."""

    def __init__(self, run_id: str, task: str, brief: str) -> None:
        self._run_id, self._task, self._brief = run_id, task, brief
        self._last_read = 0
        self._news: list[str] = []
        self._polled = 0.0
        self.taken = ""

    def has_news(self, at_once: bool = False) -> bool:
        if at_once or time.monotonic() - self._polled > POLL_SECONDS:
            self._polled = time.monotonic()
            query = "SELECT rowid, text FROM messages WHERE run_id = ? AND task IN ('', ?) AND rowid > ?"
            for number, text in db.execute(query, self._run_id, self._task, self._last_read):
                self._last_read = number
                if f"\n{text}\n" not in f"{self._brief}\n":
                    self._news.append(text)
        return bool(self._news)

    def take(self) -> str:
        """Returns the new messages, and marks them as read."""
        self.has_news(at_once=True)
        news = "\n".join(self._news)
        self._news = []
        self.taken = f"{self.taken}\n{news}".strip()
        return news
