"""The loop of a host's conversation: the one row through which its hooks and the run's driver talk."""

import sqlite3

from omc.core import db


def find(conversation: str) -> sqlite3.Row | None:
    """An empty id matches nobody."""
    return next(
        iter(db.execute("SELECT * FROM loops WHERE conversation = ? AND conversation != ''", conversation)), None
    )


def of_run(run_id: str) -> sqlite3.Row | None:
    return next(iter(db.execute("SELECT * FROM loops WHERE run_id = ?", run_id)), None)


def update(run_id: str, **values: object) -> None:
    """A loop that has ended stays so, whatever was still at work on it."""
    assignments = ", ".join(f"{name} = ?" for name in values)
    db.execute(f"UPDATE loops SET {assignments} WHERE run_id = ? AND state != 'ended'", *values.values(), run_id)


def bind(run_id: str, host_pid: int) -> None:
    import psutil

    update(run_id, host_pid=host_pid, host_started=psutil.Process(host_pid).create_time())


def host_lives(loop: sqlite3.Row) -> bool:
    from omc.core.process import is_same_process

    return bool(loop["host_pid"]) and is_same_process(loop["host_pid"], loop["host_started"])
