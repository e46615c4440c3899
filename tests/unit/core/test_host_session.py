"""The record through which a host's hooks and a run's driver talk."""

import os

import pytest

from omc.core import db, loops

CHANGES = {
    "state": "asked",
    "host_pid": 7,
    "host_started": 1.5,
    "briefed": True,
    "brief": "Fix add",
    "reply": '{"text": "Done"}',
    "answer": "",
    "note": "It needs an answer",
    "untold": True,
}


@pytest.fixture(autouse=True)
def session():
    db.execute("PRAGMA foreign_keys = OFF")  # these sessions have no stored run
    loops.create("chat", "run-1", os.getpid(), briefed=False)


def test_the_record_has_each_column_and_each_but_the_ids_can_be_changed():
    columns = {row["name"] for row in db.execute("PRAGMA table_info(loops)")}
    assert set(vars(loops.find("chat"))) == columns == {"conversation", "run_id", *CHANGES}


def test_a_new_session_is_active_and_is_found_by_either_id():
    session = loops.find("chat")
    assert vars(session) == vars(loops.of_run("run-1"))
    assert (session.state, session.brief, session.reply, session.answer) == ("active", None, None, None)
    assert (loops.find("other"), loops.of_run("other")) == (None, None)


@pytest.mark.parametrize("name", CHANGES)
def test_an_update_changes_its_field_alone_and_keeps_the_type(name):
    before = vars(loops.find("chat"))
    loops.update("run-1", **{name: CHANGES[name]})
    after = vars(loops.find("chat"))
    assert after == before | {name: CHANGES[name]}
    assert type(after[name]) is type(CHANGES[name])


@pytest.mark.parametrize(
    ("state", "is_active", "has_ended"),
    [("active", True, False), ("asked", False, False), ("suspended", False, False), ("ended", False, True)],
)
def test_each_state_is_read_the_same_everywhere(state, is_active, has_ended):
    loops.update("run-1", state=state)
    session = loops.find("chat")
    assert (session.is_active, session.has_ended) == (is_active, has_ended)
    assert (loops.find_unfinished("chat") is None) == has_ended
    assert loops.unfinished_run_ids() == (set() if has_ended else {"run-1"})


def test_an_ended_session_stays_ended_and_its_note_is_shown_once():
    loops.update("run-1", state="ended", note="Cancelled", untold=True)
    loops.update("run-1", state="active", note="A late driver")
    assert loops.find("chat").untold
    loops.mark_note_shown("run-1")
    session = loops.find("chat")
    assert (session.state, session.note, session.untold) == ("ended", "Cancelled", False)


def test_a_new_session_replaces_that_of_its_own_conversation_only():
    loops.create("other", "run-2", os.getpid(), briefed=False)
    loops.update("run-1", state="ended", reply="{}")
    loops.create("chat", "run-3", os.getpid(), briefed=True)
    session = loops.find("chat")
    assert (session.run_id, session.briefed, session.reply, loops.of_run("run-1")) == ("run-3", True, None, None)
    assert loops.unfinished_run_ids() == {"run-2", "run-3"}


def test_an_event_without_a_conversation_id_finds_no_session():
    loops.create("", "run-2", os.getpid(), briefed=False)
    assert loops.find("") is None


@pytest.mark.parametrize("change", [{"host_pid": None}, {"host_started": 1.0}], ids=["closed", "id reused"])
def test_the_host_lives_only_while_the_same_process_has_the_conversation(change):
    assert loops.host_lives(loops.find("chat"))
    loops.update("run-1", **change)
    assert not loops.host_lives(loops.find("chat"))
    loops.bind("run-1", os.getpid())
    assert loops.host_lives(loops.find("chat"))
