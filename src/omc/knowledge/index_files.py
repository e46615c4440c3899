"""Opens the SQLite indexes in the state folder. Each can be deleted at any time, and is then built again."""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager

from omc.core.db import BUSY_SECONDS
from omc.core.state import state_path


def index_path(name: str, schema: str) -> str:
    """The index's file. Its name has a hash of the schema, so that two versions of omc can run side by side."""
    return state_path("indexes", f"{name}-{zlib.crc32(schema.encode()):x}.db")


@contextmanager
def opened(name: str, schema: str) -> Iterator[sqlite3.Connection]:
    """Connects to an index, and creates it first if it is missing or damaged."""
    path = index_path(name, schema)
    with closing(_connect(path) or _create(path, schema)) as database:
        yield database


def transaction(database: sqlite3.Connection) -> sqlite3.Connection:
    """Begins a write transaction. Use the result in a `with` block, which commits it or rolls it back."""
    database.execute("BEGIN IMMEDIATE")
    return database


def _connect(path: str) -> sqlite3.Connection | None:
    """None if the file is missing or damaged. A lock or a full disk raises, since that is no reason to replace it."""
    if not os.path.exists(path):
        return None
    database = sqlite3.connect(path, timeout=10 * BUSY_SECONDS, isolation_level=None)
    database.row_factory = sqlite3.Row
    try:
        database.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST")
        if database.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall():
            return database
    except sqlite3.DatabaseError as error:
        if isinstance(error, sqlite3.OperationalError):
            database.close()
            raise
    database.close()
    return None


def _create(path: str, schema: str) -> sqlite3.Connection:
    from filelock import FileLock

    os.makedirs(os.path.dirname(path), exist_ok=True)
    with FileLock(f"{path}.lock"):
        if made_meanwhile := _connect(path):
            return made_meanwhile
        for leftover in filter(os.path.exists, (f"{path}-wal", f"{path}-shm", f"{path}.new")):
            os.unlink(leftover)
        with closing(sqlite3.connect(f"{path}.new")) as database:
            database.executescript(f"{schema}; PRAGMA journal_mode = WAL")
        os.replace(f"{path}.new", path)
        created = _connect(path)
        assert created
        return created
