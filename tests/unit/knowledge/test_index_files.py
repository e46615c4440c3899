import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from omc.knowledge import index_files

SCHEMA = "CREATE TABLE kept (value)"


@pytest.fixture
def file(world):
    with index_files.opened("trial", SCHEMA) as index:
        index.execute("INSERT INTO kept VALUES (1)")
    return Path(index_files.index_path("trial", SCHEMA))


def rows():
    with index_files.opened("trial", SCHEMA) as index:
        return len(index.execute("SELECT * FROM kept").fetchall())


@pytest.mark.parametrize("damaged", [b"", b"no database" * 500], ids=["empty", "garbage"])
def test_a_damaged_index_is_made_anew(file, damaged):
    file.write_bytes(damaged)
    assert rows() == 0


def test_an_index_that_is_only_busy_keeps_what_it_holds(file, monkeypatch):
    monkeypatch.setattr(index_files, "BUSY_SECONDS", 0)
    with closing(sqlite3.connect(file, isolation_level=None)) as other:
        other.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        with pytest.raises(sqlite3.OperationalError, match="locked"):
            rows()
    assert rows() == 1
