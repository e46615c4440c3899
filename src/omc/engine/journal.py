"""A run's steps and their results, each under the step's name and a hash of its input."""

from dataclasses import dataclass
from typing import Any

from omc.base import db
from omc.base.record import Record
from omc.crew.workers.contract import Reply
from omc.engine.steps import Step


@dataclass(frozen=True)
class Spent:
    seconds: float
    known_cost: float
    has_unpriced_turns: bool

    @property
    def cost_usd(self) -> float | None:
        return None if self.has_unpriced_turns else round(self.known_cost, 6) or None


@dataclass(frozen=True)
class Journal:
    run_id: str

    def result(self, step: Step[Any]) -> Record | None:
        stored = self._field("result", step)
        return step.gives.from_json(stored) if stored else None

    def begin(self, step: Step[Any]) -> int:
        """The step's number in the run. It stays the same when an interrupted step is begun again."""
        db.execute("INSERT OR IGNORE INTO steps (run_id, key) VALUES (?, ?)", self.run_id, step.key)
        earlier = "SELECT count(*) FROM steps WHERE run_id = ? AND number <= ?"
        return int(db.execute(earlier, self.run_id, self._field("number", step))[0][0])

    def conversation(self, step: Step[Any]) -> str | None:
        return self._field("conversation", step) or None

    def set_conversation(self, step: Step[Any], conversation: str) -> None:
        db.execute(
            "UPDATE steps SET conversation = ? WHERE run_id = ? AND key = ?", conversation, self.run_id, step.key
        )

    def record(self, step: Step[Any], result: Record, seconds: float, finished: bool = True) -> None:
        """The time and money of a step that was cut short count too."""
        cost = result.cost_usd if isinstance(result, Reply) else 0.0
        db.execute(
            "UPDATE steps SET result = ?, seconds = seconds + ?, cost_usd = cost_usd + ?, unpriced = unpriced OR ? "
            "WHERE run_id = ? AND key = ?",
            result.to_json(exclude_defaults=True) if finished else None,
            *(seconds, cost or 0.0, cost is None, self.run_id, step.key),
        )

    def spent(self) -> Spent:
        totals = "SELECT total(seconds), total(cost_usd), total(unpriced) FROM steps WHERE run_id = ?"
        seconds, cost, unpriced = db.execute(totals, self.run_id)[0]
        return Spent(seconds, cost, bool(unpriced))

    def _field(self, name: str, step: Step[Any]) -> Any:
        rows = db.execute(f"SELECT {name} FROM steps WHERE run_id = ? AND key = ?", self.run_id, step.key)
        return rows[0][0] if rows else None
