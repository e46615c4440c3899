import pytest
from fake_run import MemoryJournal

from omc.engine.flow_group import FlowGroup
from omc.engine.replay import CannotReplay, Replay
from omc.engine.spec import Snapshot
from omc.engine.steps import AskAgent, Confirm, MoveHead, Outcome, TextResult, do


def question(text, name="ask"):
    return Confirm(name=name, question=text)


def in_order(*steps):
    answers = []
    for step in steps:
        answers.append((yield from do(step)).text)
    return Outcome(status="done", reason=" ".join(answers))


def side_by_side(**flows):
    group, ended = FlowGroup(), []
    for tag, flow in flows.items():
        group.start(tag, flow)
    while group:
        tag, outcome = yield from group.next_to_end()
        ended.append(f"{tag}={outcome.reason}")
    return Outcome(status="done", reason=" ".join(ended))


def journal_of(*answers):
    journal = MemoryJournal()
    for key, text in answers:
        journal.add(key, question(""), TextResult(text=text))
    return journal


def replayed(flow, journal):
    replay = Replay(flow)
    replay.catch_up(journal)
    return replay


def test_a_workflow_waits_at_the_first_step_without_a_result():
    replay = replayed(in_order(question("a"), question("b", "other"), question("c")), journal_of(("ask:1", "yes")))
    assert (replay.pending, replay.outcome) == ({"other:1": question("b", "other")}, None)


def test_the_wording_of_a_step_is_no_part_of_its_key():
    journal = journal_of(("ask:1", "one"), ("ask:2", "two"))
    assert replayed(in_order(question("new"), question("words")), journal).outcome.reason == "one two"


def test_an_equal_step_is_not_done_twice():
    assert replayed(in_order(question("a"), question("a")), journal_of(("ask:1", "x"))).outcome.reason == "x x"


def test_a_result_for_another_commit_is_refused():
    journal = MemoryJournal()
    old, new = (Snapshot(commit=name, tree=name) for name in ("old", "new"))
    journal.add("keep:1", MoveHead(name="keep", snapshot=old), old)
    with pytest.raises(CannotReplay, match="keep:1 worked on something else"):
        replayed(do(MoveHead(name="keep", snapshot=new)), journal)


def test_a_step_that_the_workflow_no_longer_asks_for_is_refused():
    with pytest.raises(CannotReplay, match="no longer asks for its step gone:1"):
        replayed(in_order(question("a")), journal_of(("gone:1", "x")))


def test_a_result_of_another_shape_is_refused():
    journal = journal_of(("ask:1", "x"))
    with pytest.raises(CannotReplay, match="cannot be read"):
        replayed(do(AskAgent(name="ask", part="author", brief="", commit="")), journal)


def test_a_group_waits_for_a_step_of_each_flow():
    flow = side_by_side(a=in_order(question("1", "a"), question("2", "a")), b=in_order(question("1", "b")))
    assert set(replayed(flow, journal_of(("a:1", "x"))).pending) == {"a:2", "b:1"}


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_group_is_replayed_in_the_order_in_which_its_steps_ended(order):
    flow = side_by_side(a=in_order(question("?", "a")), b=in_order(question("?", "b")))
    replay = replayed(flow, journal_of(*((f"{name}:1", name.upper()) for name in order)))
    assert replay.outcome.reason.split() == [f"{name}={name.upper()}" for name in order]


def test_a_flow_without_steps_ends_at_once():
    assert Replay(side_by_side(a=in_order())).outcome.reason == "a="
