import time

from omc.core import db
from omc.engine.result import RunResult
from omc.runs import queries


def store_failed_runs(numbers):
    with db.transaction():
        for number in numbers:
            name = f"{number:08x}"
            run = RunResult(id=name, workflow="ralph", status="failed", goal="Fix", base="", workspace="", created="")
            db.execute(
                "INSERT INTO runs (id, project, created, status, spec, limits, result) "
                "VALUES (?, '', 0, 'failed', '{}', '{}', ?)",
                *(name, run.to_json()),
            )
            db.execute("INSERT INTO steps (run_id, key, ended) VALUES (?, 'author-1:1', ?)", name, time.time() - number)


def work_to_list():
    """In hundreds of SQLite's instructions."""
    ticks = []
    db.connection().set_progress_handler(lambda: ticks.append(1), 100)
    waiting = queries.open_runs().waiting
    db.connection().set_progress_handler(None, 0)
    assert [run.id for run in waiting] == [f"{number:08x}" for number in range(queries.MAX_OF_A_KIND)]
    return len(ticks)


def test_the_work_of_listing_grows_no_faster_than_the_number_of_runs(world):
    store_failed_runs(range(50))
    few = work_to_list()
    store_failed_runs(range(50, 500))
    assert work_to_list() < 12 * few
