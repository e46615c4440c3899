import pytest
from fake_run import FILES, FIX, TEST, FakeRun, revise

from omc.config.schema import Config
from omc.workflows.turn import ends_with_a_question

WORKING = FILES | FIX["write"]
BREAK = {"write": {"calc.py": "broken"}}


def turn(*author, files=WORKING, stages=("turn",), **script):
    config = Config(maxIterations=3)
    run = FakeRun("turn", {"author": author, **script}, files, stages=stages, config=config, allow_failing=("*",))
    return run.drive(), run.executor.turns


def test_without_a_reviewer_proven_work_is_checked_and_never_verified():
    outcome, turns = turn(FIX, files=FILES)
    assert (outcome.status, list(turns)) == ("checked", ["author"])


def test_with_a_reviewer_it_is_verified_or_sent_back():
    reviews = {"code-reviewer": [revise("calc.py"), {"data": {"verdict": "approve"}}]}
    outcome, turns = turn(FIX, {"write": {"more.py": ""}}, files=FILES, stages=("turn", "review"), **reviews)
    assert (outcome.status, len(turns["author"])) == ("verified", 2)


def test_a_model_that_keeps_trying_is_sent_back_twice():
    outcome, turns = turn(*({"write": {"calc.py": f"try {number}"}} for number in range(5)))
    assert (outcome.status, len(turns["author"])) == ("failed", 3)


def test_a_model_that_stands_by_its_files_is_not_sent_back_again():
    outcome, turns = turn(BREAK)
    assert (outcome.status, len(turns["author"])) == ("failed", 2)


@pytest.mark.parametrize("text", ["Half done. Shall I keep the old name?", "<blocked>Which name</blocked>"])
def test_a_model_that_asks_the_user_is_not_sent_back(text):
    outcome, turns = turn(BREAK | {"text": text})
    assert (outcome.status, len(turns["author"])) == ("blocked", 1)
    assert "1 failed" in outcome.reason


def test_a_test_is_asked_for_once_and_not_for_data():
    outcome, turns = turn({"write": {"other.py": "new"}})
    assert (outcome.status, len(turns["author"])) == ("unverified", 2)
    assert "No test shows" in turns["author"][1].brief
    assert len(turn({"write": {"settings.json": "{}"}})[1]["author"]) == 1


def test_a_test_that_failed_before_is_not_held_against_the_turn():
    outcome, turns = turn({"write": {"new.py": "x", "tests/test_new.py": "x"}}, files=FILES)
    assert (outcome.status, len(turns["author"])) == ("checked", 1)


def test_a_weakened_test_is_put_to_the_user():
    outcome, _ = turn(BREAK, {"write": {TEST: "skip"}}, files=WORKING | {"b.py": "x", "tests/test_b.py": "x"})
    assert outcome.status == "unverified"
    assert "look at this yourself" in outcome.reason and "newly skipped" in outcome.reason


def test_a_change_that_is_taken_back_is_no_work():
    assert turn(BREAK, FIX)[0].status == "done"


@pytest.mark.parametrize(
    ("text", "is_question"),
    [
        ("Done.\n\n**Keep the old name?**\n", True),
        ("Which one?\n\n1. Integers\n   which are exact\n2. Floats", True),
        ("整数にしますか\uff1f", True),
        ("Why did it fail? The sign was wrong.", False),
        ("Why?\nThe sign.\n- Fixed add\n- Added a test", False),
        ("", False),
    ],
)
def test_what_counts_as_a_question(text, is_question):
    assert ends_with_a_question(text) == is_question
