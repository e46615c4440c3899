import pytest
from fake_run import FIX, FakeRun, MemoryJournal

from omc.engine.advance import advance
from omc.engine.journal import Spent
from omc.engine.replay import Replay
from omc.engine.spec import Limits
from omc.engine.steps import AskAgent, Halt, Outcome, ReadClock

TURN = AskAgent(name="author", part="author", brief="", commit="c", iteration=3)
CLOCK = ReadClock(name="clock")


def waiting_for(*steps):
    yield steps


def new_state():
    state = FakeRun().new_state()
    state.last_problem = "pytest fails"
    return state


def decide(*steps, seconds=0, money_left=None, interruption=None, **limits):
    journal = MemoryJournal()
    journal.spent = Spent(seconds=seconds)
    limits = Limits(**{"max_iterations": 3} | limits)
    return advance(Replay(waiting_for(*steps)), new_state(), journal, limits, money_left, interruption)


def test_steps_within_every_limit_are_allowed():
    assert decide(TURN, CLOCK, seconds=9, max_time=10, money_left=0.01) == {"author:1": TURN, "clock:1": CLOCK}


@pytest.mark.parametrize(
    ("situation", "status", "reason"),
    [
        ({"max_iterations": 2}, "failed", "Not done after 2 iterations: pytest fails"),
        ({"money_left": 0, "max_cost": 1.5}, "paused", "The cost limit of $1.5 was reached."),
        ({"money_left": -1}, "paused", "The cost limit of the run that started this one was reached."),
        ({"seconds": 10, "max_time": 10}, "paused", "The time limit of 10 s was reached."),
        ({"interruption": Outcome(status="cancelled", reason="Stop.")}, "cancelled", "Stop."),
    ],
)
def test_a_limit_ends_the_run(situation, status, reason):
    assert decide(TURN, **situation) == Outcome(status=status, reason=reason)


def test_steps_that_cost_nothing_go_on_without_money():
    assert decide(TURN, CLOCK, money_left=0) == {"clock:1": CLOCK}


def test_a_halt_ends_the_run_only_when_nothing_else_is_left():
    halt = Halt(name="halt", status="paused", reason="Rate limit.", until=5)
    assert decide(halt, CLOCK) == {"clock:1": CLOCK}
    assert decide(halt) == Outcome(status="paused", reason="Rate limit.", resumes_at=5)


def test_a_step_in_progress_is_logged_once(monkeypatch, capsys):
    monkeypatch.setenv("OMC_DEBUG", "1")
    replay, state = Replay(waiting_for(TURN)), new_state()
    for _ in range(2):
        advance(replay, state, MemoryJournal(), Limits(max_iterations=3), None)
    assert capsys.readouterr().err.count("advance: next is author:1") == 1


def test_a_resume_does_not_log_old_decisions_again(monkeypatch, capsys):
    monkeypatch.setenv("OMC_DEBUG", "1")
    run = FakeRun(script={"author": [{}, {"text": "<blocked>May I?</blocked>"}, FIX]})
    run.drive()
    first = capsys.readouterr().err
    run.drive("Yes")
    second = capsys.readouterr().err
    for old in ("next is author-1:1", "objects: pytest: 1 failed", "the run ends as blocked: May I?"):
        assert old in first and old not in second
    assert "next is author-3:1" in second and "the run ends as verified" in second
