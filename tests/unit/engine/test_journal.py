import pytest

from omc.agents.workers.contract import Reply
from omc.core import db
from omc.engine.journal import Journal, Spent, results_of, set_aside
from omc.engine.steps import AskAgent

TURN = AskAgent(name="author-1", part="author", brief="", commit="abc")
KEY = "author-1:1"


def reply(cost):
    return Reply(worker="fake", text="Done.", cost_usd=cost)


@pytest.fixture
def journal():
    db.execute(
        "INSERT INTO runs (id, project, created, status, spec, limits, result) VALUES ('r', '', 0, '', '', '', '')"
    )
    return Journal("r")


def test_results_and_the_order_of_their_ends_are_stored(journal):
    assert [journal.begin(key, TURN) for key in (KEY, "other:1")] == [1, 2]
    journal.record("other:1", reply(0.5), seconds=1)
    journal.record(KEY, reply(0.25), seconds=2)
    for opened in (journal, Journal("r")):
        assert (opened.finished, opened.subjects[KEY]) == ({"other:1": 1, KEY: 2}, "abc")
        assert (opened.result(KEY, Reply), opened.spent) == (reply(0.25), Spent(3, 0.75))


def test_an_interrupted_step_keeps_its_number_conversation_and_cost(journal):
    journal.begin(KEY, TURN)
    journal.set_conversation(KEY, "chat")
    journal.record(KEY, reply(0.5), seconds=1, finished=False)
    reopened = Journal("r")
    assert not reopened.finished
    assert (reopened.begin(KEY, TURN), reopened.conversation(KEY), reopened.paid(KEY)) == (1, "chat", 0.5)


def test_one_turn_without_a_price_makes_the_cost_unknown(journal):
    for key, cost in ((KEY, 0.5), ("other:1", None)):
        journal.begin(key, TURN)
        journal.record(key, reply(cost), seconds=0)
    assert journal.spent.cost_usd is None and Journal("r").spent.cost_usd is None


def test_steps_that_are_set_aside_still_count_for_the_cost(journal):
    journal.begin(KEY, TURN)
    journal.record(KEY, reply(0.5), seconds=1)
    set_aside("r")
    reopened = Journal("r")
    assert (reopened.subjects, reopened.spent.cost_usd) == ({}, 0.5)
    assert reopened.begin(KEY, TURN) == 2
    assert list(map(Reply.from_json, results_of("r", "author"))) == [reply(0.5)]
