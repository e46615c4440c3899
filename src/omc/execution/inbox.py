"""Messages from the user to the agents of a run that is in progress."""

import os
import time
from collections.abc import Mapping

from omc.core import as_typed, db
from omc.core.errors import UsageError
from omc.core.text import plain
from omc.engine.steps import AskAgent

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


def messages_of(run_id: str, task: str | None = None) -> dict[int, str]:
    """The run's messages, or those for one task. They are told apart by number, since the user may repeat one."""
    rows = db.execute("SELECT task, text FROM messages WHERE run_id = ? ORDER BY rowid", run_id)
    return {number: row["text"] for number, row in enumerate(rows, 1) if task is None or row["task"] in ("", task)}


class Inbox:
    """The messages for one turn, without those that its agent has already. `taken` is all that it was given."""

    def __init__(self, run_id: str, step: AskAgent, taken: Mapping[int, str] | None = None) -> None:
        self._run_id, self._step = run_id, step
        self._news: dict[int, str] = {}
        self._polled = 0.0
        self.taken = dict(taken or {})

    def has_news(self, at_once: bool = False) -> bool:
        if at_once or time.monotonic() - self._polled > POLL_SECONDS:
            self._polled = time.monotonic()
            known = {*self._step.known_messages, *self.taken}
            messages = messages_of(self._run_id, self._step.task)
            self._news = {number: text for number, text in messages.items() if number not in known}
        return bool(self._news)

    def take(self) -> str:
        """Returns the new messages, and marks them as read."""
        self.has_news(at_once=True)
        news, self._news = self._news, {}
        self.taken |= news
        return "\n".join(news.values())
