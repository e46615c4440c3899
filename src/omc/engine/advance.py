"""Decides what a run does next. It does no step itself, and every limit is applied here."""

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
    """Returns the steps that may be done now or, if there are none, how the run ends."""
    decisions = state.decisions
    if replay.has_used_journal:
        decisions.discard()  # any that are left come from the replay of a resumed run, and were logged at the time
    replay.catch_up(journal)
    outcome = replay.outcome or interruption
    allowed: Pending = {}
    if not outcome:
        stops = []
        for key, step in replay.pending.items():
            if stop := _reason_to_stop(step, state, journal, limits, money_left):
                stops.append(stop)
                decisions.add_once("advance", f"{key} is held back: {stop.reason}")
            else:
                allowed[key] = step
                decisions.add_once("advance", f"next is {key}")
        outcome = None if allowed else stops[0]
    if outcome:
        decisions.add_once("advance", f"the run ends as {outcome.status}: {outcome.reason}")
    decisions.write()
    return outcome or allowed


def _reason_to_stop(
    step: Step[Any], state: RunState, journal: Journal, limits: Limits, money_left: float | None
) -> Outcome | None:
    """How the run ends if this step is all that is left, or None if the step may be done."""
    if isinstance(step, Halt):
        return Outcome(status=step.status, reason=step.reason, resumes_at=step.until)
    if isinstance(step, AskAgent) and step.iteration > limits.max_iterations:
        rounds = count(limits.max_iterations, "iteration")
        return Outcome(status="failed", reason=f"Not done after {rounds}: {state.last_problem}")
    if isinstance(step, AskAgent) and money_left is not None and money_left <= 0:
        whose = f"of ${limits.max_cost:g}" if limits.max_cost else "of the run that started this one"
        return Outcome(status="paused", reason=f"The cost limit {whose} was reached.")
    if limits.max_time and journal.spent.seconds >= limits.max_time:
        return Outcome(status="paused", reason=f"The time limit of {limits.max_time:g} s was reached.")
    return None
