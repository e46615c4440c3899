"""Stores the link between a host's conversation and the run that it works on, in the `loops` table.

The host's hooks and the run's driver are separate processes, and talk only through this record. Hooks import this
module, so it must not import `typing` or `dataclasses` at run time.
"""

import sqlite3

from omc.core import db

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal, TypedDict, Unpack

    State = Literal["active", "asked", "suspended", "ended"]

    class Changes(TypedDict, total=False):
        """The fields of a `HostSession` that `update` can set."""

        state: State
        host_pid: int | None
        host_started: float | None
        briefed: bool
        brief: str | None
        reply: str | None
        answer: str | None
        note: str
        untold: bool


class HostSession:
    """A conversation's loop, as it was when it was read. Change the stored one with `update`."""

    def __init__(self, row: sqlite3.Row) -> None:
        self.conversation: str = row["conversation"]
        self.run_id: str = row["run_id"]
        self.state: State = row["state"]
        """`asked` waits for the user's answer, and `suspended` for `omc continue`. `ended` is final."""
        self.host_pid: int | None = row["host_pid"]
        """None after the host has closed the conversation."""
        self.host_started: float | None = row["host_started"]
        """When that process started, which tells it from a later one with the same id."""
        self.briefed: bool = bool(row["briefed"])
        """Whether the host's model is working on a brief, so that its next message is the reply to it."""
        self.brief: str | None = row["brief"]
        """What the driver wants the host's model to be told next."""
        self.reply: str | None = row["reply"]
        """The model's last reply as JSON, until the driver has recorded it."""
        self.answer: str | None = row["answer"]
        """What the user said to resume the run, until the driver has recorded it. Empty if they only said to go on."""
        self.note: str = row["note"]
        """One line for the user on why the loop paused or ended."""
        self.untold: bool = bool(row["untold"])
        """Whether the user has yet to see `note`."""

    @property
    def is_active(self) -> bool:
        return self.state == "active"

    @property
    def has_ended(self) -> bool:
        return self.state == "ended"


def create(conversation: str, run_id: str, host_pid: int, briefed: bool) -> None:
    """Starts an active session for a stored run, in place of any that the conversation had."""
    db.execute("REPLACE INTO loops (conversation, run_id, briefed) VALUES (?, ?, ?)", conversation, run_id, briefed)
    bind(run_id, host_pid)


def find(conversation: str) -> HostSession | None:
    """The conversation's latest session, in any state. An empty id matches none."""
    rows = db.execute("SELECT * FROM loops WHERE conversation = ? AND conversation != ''", conversation)
    return HostSession(rows[0]) if rows else None


def find_unfinished(conversation: str) -> HostSession | None:
    """The conversation's session, unless it has ended."""
    session = find(conversation)
    return session if session and not session.has_ended else None


def of_run(run_id: str) -> HostSession | None:
    rows = db.execute("SELECT * FROM loops WHERE run_id = ?", run_id)
    return HostSession(rows[0]) if rows else None


def unfinished_run_ids() -> set[str]:
    return {row["run_id"] for row in db.execute("SELECT run_id FROM loops WHERE state != 'ended'")}


def update(run_id: str, **changes: "Unpack[Changes]") -> None:
    """Sets fields of the run's session. One that has ended is left alone, so a late driver cannot undo a cancel."""
    assignments = ", ".join(f"{name} = ?" for name in changes)
    db.execute(f"UPDATE loops SET {assignments} WHERE run_id = ? AND state != 'ended'", *changes.values(), run_id)


def mark_note_shown(run_id: str) -> None:
    """Records that the user has seen the note. Unlike `update`, this also applies to a session that has ended."""
    db.execute("UPDATE loops SET untold = 0 WHERE run_id = ?", run_id)


def bind(run_id: str, host_pid: int) -> None:
    """Records which host process has the conversation open."""
    import psutil

    update(run_id, host_pid=host_pid, host_started=psutil.Process(host_pid).create_time())


def host_lives(session: HostSession) -> bool:
    """Whether the host process that last had the conversation open is still running."""
    from omc.core.process import is_same_process

    if not session.host_pid or session.host_started is None:
        return False
    return is_same_process(session.host_pid, session.host_started)
