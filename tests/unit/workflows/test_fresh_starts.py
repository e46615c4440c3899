"""Setting stalled work aside, and delivering the best of the tries."""

import pytest
from fake_run import FILES, FIX, FakeRun, plan_of, revise

TWO = FILES | {"b.py": "broken", "tests/test_b.py": "fixed"}


def wrong(text, **more):
    return {"write": {"calc.py": text, **more}, "conversation": "c", "text": f"Tried {text}."}


def test_work_that_fails_alike_three_times_is_done_again_from_the_first_files():
    run = FakeRun(script={"author": [wrong("1", junk="j"), wrong("2"), wrong("3"), FIX]})
    assert run.drive().status == "verified" and "junk" not in run.files
    fresh = run.executor.turns["author"][3]
    assert fresh.conversation is None and "set it aside" in fresh.brief and "not done yet" not in fresh.brief
    assert run.state.summaries == []


def test_a_run_starts_afresh_twice_at_most():
    run = FakeRun(script={"author": [wrong(str(number)) for number in range(20)]})
    assert run.drive().reason.startswith("Not done after 10 iterations")
    assert [number for number, brief in enumerate(run.briefs("author"), 1) if "set it aside" in brief] == [4, 7]


def test_a_fresh_start_that_gives_the_same_files_ends_the_run():
    run = FakeRun(script={"author": [wrong("1")]})
    assert run.drive().reason.startswith("No progress") and run.state.iteration == 4
    assert run.files["calc.py"] == "1"


@pytest.mark.parametrize("later", [[wrong("same")], [wrong(str(number)) for number in range(20)]])
def test_a_failed_run_delivers_the_try_that_came_nearest(later):
    run = FakeRun(script={"author": [FIX | {"text": "Fixed calc."}, {}, {}, *later]}, files=TWO)
    outcome = run.drive()
    assert outcome.status == "failed" and "1 failed, 1 passed" in outcome.reason
    assert run.files["calc.py"] == "fixed" and run.state.evidence.commit == run.state.snapshot.commit
    assert [summary.text for summary in run.state.summaries] == ["Fixed calc."]


def test_work_that_gets_further_each_round_is_not_set_aside():
    files = TWO | {"c.py": "broken", "tests/test_c.py": "fixed"}
    turns = [{"write": {"a": "1"}}, FIX, {"write": {"b.py": "fixed"}}, {"write": {"c.py": "fixed"}}]
    run = FakeRun(script={"author": turns}, files=files)
    assert run.drive().status == "verified" and not run.state.notes


def test_work_that_only_the_reviewer_refuses_is_not_set_aside():
    run = FakeRun(script={"author": [FIX], "code-reviewer": [revise("calc.py")]})
    assert run.drive().status == "failed" and run.files["calc.py"] == "fixed" and not run.state.notes


@pytest.mark.parametrize("options", [{"in_place": True}, {"workflow": "execute", "plan": plan_of("a")}])
def test_the_users_checkout_and_a_plans_work_are_never_set_aside(options):
    run = FakeRun(script={"author": [wrong("1"), {}]}, **options)
    assert run.drive().status == "failed" and run.files["calc.py"] == "1" and not run.state.notes


def test_files_that_the_user_may_have_edited_during_a_halt_are_not_set_aside():
    run = FakeRun(script={"author": [wrong("1"), {"text": "<blocked>Which?</blocked>"}, {}]})
    assert run.drive().status == "blocked"
    assert run.drive("That one").status == "failed" and run.files["calc.py"] == "1"
