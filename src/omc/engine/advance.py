"""Decides what a run does next. It does nothing itself, and every limit is applied here."""

from typing import Any

from omc.base.text import count
from omc.engine.course import Course
from omc.engine.journal import Journal
from omc.engine.spec import Limits, Spec
from omc.engine.steps import Ask, Halt, Outcome, Pending, Step
from omc.engine.workflows import conduct


class Replay:
    """A workflow, run as far as the journal has answered it."""

    def __init__(self, spec: Spec) -> None:
        self.course = Course(spec, spec.start or spec.base)
        self.pending: Pending = {}
        self.outcome: Outcome | None = None
        self._flow = conduct(self.course)
        self._send(None)

    def catch_up(self, journal: Journal) -> None:
        while ended := [key for key in self.pending if key in journal.finished]:
            key = min(ended, key=journal.finished.__getitem__)
            result = journal.result(key, self.pending[key].gives)
            self._send((key, result) if self._waits_for_any else result)

    def _send(self, value: object) -> None:
        try:
            wanted = self._flow.send(value)
        except StopIteration as end:
            self.pending, self.outcome = {}, end.value
        else:
            self._waits_for_any = isinstance(wanted, dict)
            self.pending = wanted if isinstance(wanted, dict) else {wanted.key: wanted}


def advance(
    replay: Replay, journal: Journal, limits: Limits, money_left: float | None, interruption: Outcome | None = None
) -> Pending | Outcome:
    """The steps that may be done now. If there are none, how the run ends."""
    replay.catch_up(journal)
    if outcome := replay.outcome or interruption:
        return outcome

    def obstacle(step: Step[Any]) -> Outcome | None:
        if isinstance(step, Halt):
            return Outcome(status=step.status, reason=step.reason, resumes_at=step.until)
        if isinstance(step, Ask) and step.iteration > limits.max_iterations:
            rounds = count(limits.max_iterations, "iteration")
            return Outcome(status="failed", reason=f"Not done after {rounds}: {replay.course.trouble}")
        if isinstance(step, Ask) and money_left is not None and money_left <= 0:
            whose = f"of ${limits.max_cost:g}" if limits.max_cost else "of the run that started this one"
            return Outcome(status="paused", reason=f"The cost limit {whose} was reached.")
        if limits.max_time and journal.spent.seconds >= limits.max_time:
            return Outcome(status="paused", reason=f"The time limit of {limits.max_time:g} s was reached.")
        return None

    obstacles = {key: found for key, step in replay.pending.items() if (found := obstacle(step))}
    free = {key: step for key, step in replay.pending.items() if key not in obstacles}
    return free if free else next(iter(obstacles.values()))
