"""Decides what a run does next. It does nothing itself, and every limit is applied here."""

from typing import Any

from omc.base.record import Record
from omc.base.text import count
from omc.engine.course import Course
from omc.engine.journal import Journal
from omc.engine.spec import Limits, Spec
from omc.engine.steps import Ask, Halt, Outcome, Step
from omc.engine.workflows import conduct


class Replay:
    """A workflow, run as far as the journal has answered it."""

    def __init__(self, spec: Spec) -> None:
        self.course = Course(spec, spec.base)
        self._flow = conduct(self.course)
        self.waiting_for: Step[Any] | Outcome = next(self._flow)

    def catch_up(self, journal: Journal) -> None:
        while isinstance(self.waiting_for, Step) and (result := journal.result(self.waiting_for)):
            self._send(result)

    def _send(self, result: Record) -> None:
        try:
            self.waiting_for = self._flow.send(result)
        except StopIteration as end:
            self.waiting_for = end.value


def advance(
    replay: Replay, journal: Journal, limits: Limits, interruption: Outcome | None = None
) -> Step[Any] | Outcome:
    replay.catch_up(journal)
    step, spent = replay.waiting_for, journal.spent()
    if isinstance(step, Outcome):
        return step
    if interruption:
        return interruption
    if isinstance(step, Halt):
        return Outcome(status=step.status, reason=step.reason)
    if isinstance(step, Ask) and step.iteration > limits.max_iterations:
        rounds = count(limits.max_iterations, "iteration")
        return Outcome(status="failed", reason=f"Not done after {rounds}: {replay.course.trouble}")
    if isinstance(step, Ask) and limits.max_cost and spent.known_cost >= limits.max_cost:
        return Outcome(status="paused", reason=f"The cost limit of ${limits.max_cost:g} was reached.")
    if limits.max_time and spent.seconds >= limits.max_time:
        return Outcome(status="paused", reason=f"The time limit of {limits.max_time:g} s was reached.")
    return step
