"""Runs a workflow up to the first steps for which its journal has no result."""

import hashlib
from collections import Counter
from typing import Any

from pydantic import ValidationError

from omc.engine.journal import Journal
from omc.engine.steps import Flow, Outcome, Pending, Step


class CannotReplay(Exception):
    """The journal holds other steps than the workflow asks for, as it may after an upgrade of omc."""


class Replay:
    """Feeds a workflow the journal's results. `pending` is what it asks for next, and `outcome` how it ended.

    A step's key is its name and its place among the steps of that name, as in `check:3`.
    So neither the wording of a brief nor the masking of secrets has a part in it. A step that equals an earlier one
    of the same replay gets that one's key, and is not done twice.
    """

    def __init__(self, flow: Flow[Outcome]) -> None:
        self.pending: Pending = {}
        self.outcome: Outcome | None = None
        self._flow = flow
        self._keys: dict[bytes, str] = {}
        self._counts: Counter[str] = Counter()
        self._answered: set[str] = set()
        self._send(None)

    @property
    def has_used_journal(self) -> bool:
        return bool(self._answered)

    def catch_up(self, journal: Journal) -> None:
        """Sends the workflow each result that it waits for, in the order in which they ended. Raises CannotReplay."""
        while True:
            for key, step in self.pending.items():
                if journal.subjects.get(key) not in (None, step.subject):
                    raise CannotReplay(f"its step {key} worked on something else")
            ended = [key for key in self.pending if key in journal.finished]
            if not ended:
                break
            self._answer(min(ended, key=journal.finished.__getitem__), journal)
        # Counting is enough, and is much cheaper than comparing the keys of a long journal after every step.
        in_progress = sum(key in journal.subjects for key in self.pending)
        if len(journal.subjects) > len(self._answered) + in_progress:
            unasked = min(journal.subjects.keys() - self._answered - self.pending.keys())
            raise CannotReplay(f"the workflow no longer asks for its step {unasked}")

    def _answer(self, key: str, journal: Journal) -> None:
        step = self.pending[key]
        try:
            result = journal.result(key, step.gives)
        except ValidationError:
            raise CannotReplay(f"the result of its step {key} cannot be read") from None
        self._answered.add(key)
        self._send((step, result) if self._waits_for_any else result)

    def _send(self, value: object) -> None:
        try:
            wanted = self._flow.send(value)
        except StopIteration as end:
            self.pending, self.outcome = {}, end.value
            return
        self._waits_for_any = isinstance(wanted, tuple)
        known = {id(step): key for key, step in self.pending.items()}
        steps = wanted if isinstance(wanted, tuple) else (wanted,)
        self.pending = {known.get(id(step)) or self._key(step): step for step in steps}

    def _key(self, step: Step[Any]) -> str:
        content = hashlib.sha256(step.to_json(exclude_defaults=True).encode()).digest()
        if content not in self._keys:
            self._counts[step.name] += 1
            self._keys[content] = f"{step.name}:{self._counts[step.name]}"
        return self._keys[content]
