"""Tidies up after earlier runs when a new one starts."""

from contextlib import suppress

from omc.base import db
from omc.base.errors import UsageError
from omc.base.process import stop_orphans
from omc.engine.execution.bench import Bench
from omc.engine.runs import store


def tidy_up(bench: Bench) -> None:
    """Is called by the owner of the new run, before its first step."""
    stop_abandoned_processes()


def stop_abandoned_processes() -> None:
    for (run_id,) in db.execute("SELECT DISTINCT run_id FROM processes"):
        if not store.has_owner(run_id):
            with suppress(UsageError), store.owned(run_id):
                stop_orphans(run_id)
