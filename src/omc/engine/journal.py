"""A run's steps and their results, each under the key that the replay gave it. Only the run's owner may open it."""

import time
from dataclasses import dataclass
from typing import Any

from omc.agents.workers.contract import Reply
from omc.core import db
from omc.core.record import Record
from omc.engine.steps import AskAgent, Step

SET_ASIDE = "~"
"""Marks the key of a step that no replay uses any more. Its time, cost and log still belong to the run."""


@dataclass(frozen=True)
class Spent:
    """The time and money that a run's steps have taken."""

    seconds: float = 0
    known_cost: float = 0
    has_unpriced_turns: bool = False

    @property
    def cost_usd(self) -> float | None:
        """None if the total is zero or not known."""
        return None if self.has_unpriced_turns else round(self.known_cost, 6) or None


class Journal:
    def __init__(self, run_id: str) -> None:
        self.run_id = run_id
        rows = db.execute("SELECT key, subject, finished FROM steps WHERE run_id = ? ORDER BY number", run_id)
        self._numbers = {row["key"]: number for number, row in enumerate(rows, 1)}
        rows = [row for row in rows if SET_ASIDE not in row["key"]]
        self.subjects: dict[str, str | None] = {row["key"]: row["subject"] for row in rows}
        """The subject of each step that was begun, or None if a release that stored no subjects began it."""
        self.finished: dict[str, int] = {row["key"]: row["finished"] for row in rows if row["finished"]}
        """The order in which steps ended, which a replay of parallel steps has to follow."""
        totals = "SELECT total(seconds), total(cost_usd), total(unpriced) > 0 FROM steps WHERE run_id = ?"
        self.spent = Spent(*db.execute(totals, run_id)[0])

    def result(self, key: str, shape: type[Record]) -> Record:
        return shape.from_json(self._field("result", key))

    def begin(self, key: str, step: Step[Any]) -> int:
        """Records that a step starts, and returns its number. An interrupted step keeps its number."""
        db.execute(
            "INSERT INTO steps (run_id, key, subject, task, began) VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT (run_id, key) DO UPDATE SET began = excluded.began, ended = NULL",
            *(self.run_id, key, step.subject, step.task if isinstance(step, AskAgent) else "", time.time()),
        )
        self.subjects[key] = step.subject
        return self._numbers.setdefault(key, len(self._numbers) + 1)

    def conversation(self, key: str) -> str | None:
        """The agent's conversation in an interrupted step, so that it can be continued."""
        return self._field("conversation", key) or None

    def paid(self, key: str) -> float:
        """What earlier, interrupted attempts at the step have cost."""
        return float(self._field("cost_usd", key) or 0)

    def set_conversation(self, key: str, conversation: str) -> None:
        db.execute("UPDATE steps SET conversation = ? WHERE run_id = ? AND key = ?", conversation, self.run_id, key)

    def record(self, key: str, result: Record, seconds: float, finished: bool = True) -> None:
        """Stores a step's result. Of a step that was cut short, only the time and the cost are stored."""
        cost = result.cost_usd if isinstance(result, Reply) else 0.0
        place = len(self.finished) + 1 if finished else None
        db.execute(
            "UPDATE steps SET result = ?, finished = ?, ended = ?, seconds = seconds + ?, cost_usd = cost_usd + ?, "
            "unpriced = unpriced OR ? WHERE run_id = ? AND key = ?",
            *(result.to_json(exclude_defaults=True) if finished else None, place, time.time()),
            *(seconds, cost or 0.0, cost is None, self.run_id, key),
        )
        if place:
            self.finished[key] = place
        was = self.spent
        self.spent = Spent(was.seconds + seconds, was.known_cost + (cost or 0), was.has_unpriced_turns or cost is None)

    def _field(self, name: str, key: str) -> str:
        return str(db.execute(f"SELECT {name} FROM steps WHERE run_id = ? AND key = ?", self.run_id, key)[0][0] or "")


def results_of(run_id: str, name: str) -> list[str]:
    """The results, as JSON, of the finished steps that are named `name-N`, oldest first."""
    query = "SELECT result FROM steps WHERE run_id = ? AND key GLOB ? AND finished ORDER BY number"
    return [row["result"] for row in db.execute(query, run_id, f"{name}-[0-9]*:*")]


def set_aside(run_id: str) -> None:
    """Hides all of a run's steps from later replays, so that its workflow starts again."""
    rename = "UPDATE steps SET key = key || ? || number WHERE run_id = ? AND NOT instr(key, ?)"
    db.execute(rename, SET_ASIDE, run_id, SET_ASIDE)


def last_conversation(run_id: str, part: str, also_set_aside: bool = True) -> str | None:
    """The conversation of the part's latest turn that had one, even if that turn was cut short."""
    query = """
        SELECT coalesce(json_extract(result, '$.conversation'), conversation) AS id FROM steps
        WHERE run_id = ? AND key GLOB ? AND (? OR NOT instr(key, ?)) AND id NOTNULL ORDER BY number DESC LIMIT 1"""
    rows = db.execute(query, run_id, f"{part}-[0-9]*:*", also_set_aside, SET_ASIDE)
    return str(rows[0]["id"]) if rows else None
