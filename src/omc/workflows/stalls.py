"""Notices that a run goes round in circles."""

from collections import Counter

from omc.engine.state import RunState
from omc.engine.steps import Flow

STALLED_AFTER = 3
"""Work is given up after this many rounds with the same objection to the same files."""


class StallDetector:
    def __init__(self, state: RunState) -> None:
        self._state = state
        self._seen: Counter[tuple[str, str]] = Counter()

    def record(self, signature: str) -> bool:
        """Counts an objection to the current snapshot, and returns whether the run has now stalled."""
        situation = (self._state.snapshot.tree, signature)
        self._seen[situation] += 1
        return self._seen[situation] >= STALLED_AFTER

    def halt(self) -> Flow[str]:
        """Ends the run as failed. After a resume the count starts again, and the user's answer is returned."""
        self._seen.clear()
        reason = f"No progress in {STALLED_AFTER} rounds: {self._state.last_problem}"
        answer = yield from self._state.halt("failed", reason, is_question=True)
        if answer:
            self._state.steering.append(answer)
        return answer
