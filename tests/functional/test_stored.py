"""What a release stored opens, whole, in this one. `tests/stored/` has a folder for each version of the formats."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import REPOSITORY, write

from omc.core import db
from omc.runs import store

STORED = REPOSITORY / "tests/stored"


def holds(now, then):
    """A later release may add fields."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    return len(now) == len(then) and all(map(holds, now, then)) if isinstance(then, list) else now == then


def test_the_present_database_has_a_sample():
    assert (STORED / str(len(db.MIGRATIONS))).is_dir()


@pytest.mark.parametrize("version", sorted(folder.name for folder in STORED.glob("[0-9]*")))
def test_what_was_stored_still_opens(world, home, version):
    def here(name):
        text = (STORED / version / name).read_text()
        return text.replace("@PROJECT@", str(world.root)).replace("@HOME@", str(home))

    world.commit()
    write(Path("/"), json.loads(here("files.json")))
    world.state.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(world.state / "omc.db")) as database:
        database.executescript(f"{here('omc.sql')}; PRAGMA user_version = {version}")
    for command, then in json.loads(here("printed.json")).items():
        assert holds(now := world.omc(*command.split(), "--json").json, then), (command, now)
    for run_id in store.ids(None):
        assert store.spec_of(run_id).id == run_id and store.limits_of(run_id).max_iterations
