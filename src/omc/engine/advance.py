"""Decides what a run does next. It does nothing itself, and every limit is applied here."""

from typing import Any

from omc.core.text import count
from omc.engine.journal import Journal
from omc.engine.replay import Replay
from omc.engine.spec import Limits
from omc.engine.state import RunState
from omc.engine.steps import AskAgent, Halt, Outcome, Pending, Step


def advance(
    replay: Replay,
    state: RunState,
    journal: Journal,
    limits: Limits,
    money_left: float | None,
    interruption: Outcome | None = None,
) -> Pending | Outcome:
    """The steps that may be done now. If there are none, how the run ends."""
    replay.catch_up(journal)
    if outcome := replay.outcome or interruption:
        return outcome

    def obstacle(step: Step[Any]) -> Outcome | None:
        if isinstance(step, Halt):
            return Outcome(status=step.status, reason=step.reason, resumes_at=step.until)
        if isinstance(step, AskAgent) and step.iteration > limits.max_iterations:
            rounds = count(limits.max_iterations, "iteration")
            return Outcome(status="failed", reason=f"Not done after {rounds}: {state.trouble}")
        if isinstance(step, AskAgent) and money_left is not None and money_left <= 0:
            whose = f"of ${limits.max_cost:g}" if limits.max_cost else "of the run that started this one"
            return Outcome(status="paused", reason=f"The cost limit {whose} was reached.")
        if limits.max_time and journal.spent.seconds >= limits.max_time:
            return Outcome(status="paused", reason=f"The time limit of {limits.max_time:g} s was reached.")
        return None

    obstacles = {key: found for key, step in replay.pending.items() if (found := obstacle(step))}
    free = {key: step for key, step in replay.pending.items() if key not in obstacles}
    return free if free else next(iter(obstacles.values()))
