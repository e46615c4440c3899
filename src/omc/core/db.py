"""The one SQLite database, shared by every omc process of this user."""

import sqlite3
from _thread import _local as ThreadLocal  # threading.local, without the time that importing threading takes

from omc.core.state import state_path

# Append only: a database that a release wrote must open in every later one.
MIGRATIONS = (
    """
    -- `words` is what a search for a run looks in. runs_by_age lets lists leave the rows, which are large, unread.
    CREATE TABLE runs (
        id TEXT PRIMARY KEY, project TEXT NOT NULL, created REAL NOT NULL, status TEXT NOT NULL,
        spec TEXT NOT NULL, limits TEXT NOT NULL, result TEXT NOT NULL,
        cancel_requested INTEGER NOT NULL DEFAULT 0, parent TEXT,
        words TEXT NOT NULL DEFAULT '', dismissed INTEGER NOT NULL DEFAULT 0);
    CREATE INDEX runs_by_parent ON runs (parent);
    CREATE INDEX runs_by_project ON runs (project, created);
    CREATE INDEX runs_by_age ON runs (created, status, dismissed, project, id, words);
    CREATE TABLE steps (
        number INTEGER PRIMARY KEY, run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
        key TEXT NOT NULL, task TEXT NOT NULL DEFAULT '', conversation TEXT, began REAL, ended REAL,
        finished INTEGER, seconds REAL NOT NULL DEFAULT 0, cost_usd REAL NOT NULL DEFAULT 0,
        unpriced INTEGER NOT NULL DEFAULT 0, result TEXT, UNIQUE (run_id, key));
    CREATE INDEX steps_by_conversation ON steps (conversation);
    CREATE TABLE processes (
        tag TEXT PRIMARY KEY, run_id TEXT NOT NULL, cwd TEXT NOT NULL, started REAL NOT NULL, pid INTEGER);
    CREATE TABLE baselines (key TEXT PRIMARY KEY, created REAL NOT NULL, result TEXT NOT NULL);
    CREATE TABLE cooldowns (worker TEXT, model TEXT, until REAL NOT NULL, PRIMARY KEY (worker, model));
    CREATE TABLE conversations (id TEXT PRIMARY KEY, cost_usd REAL NOT NULL);
    CREATE TABLE messages (run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE, task TEXT NOT NULL, text TEXT);
    CREATE TABLE ports (first INTEGER PRIMARY KEY, checkout TEXT NOT NULL UNIQUE);
    CREATE TABLE goals (
        project TEXT, plan TEXT, number INTEGER, goal TEXT NOT NULL, PRIMARY KEY (project, plan, number));
    CREATE TABLE trust (project TEXT PRIMARY KEY, digest TEXT NOT NULL);

    -- A loop is active, asked (it waits for the user's answer), suspended or ended. `briefed` says that the host's
    -- model is at work on a brief, and `untold` that the user has not yet seen `note`.
    CREATE TABLE loops (
        conversation TEXT PRIMARY KEY, run_id TEXT NOT NULL UNIQUE REFERENCES runs ON DELETE CASCADE,
        state TEXT NOT NULL DEFAULT 'active', host_pid INTEGER, host_started REAL,
        briefed INTEGER NOT NULL, brief TEXT, reply TEXT, answer TEXT,
        note TEXT NOT NULL DEFAULT '', untold INTEGER NOT NULL DEFAULT 0);
    CREATE TABLE marks (conversation TEXT, key TEXT, value TEXT NOT NULL, time REAL, PRIMARY KEY (conversation, key));
    CREATE TABLE tasks (
        project TEXT, number INTEGER, subject TEXT NOT NULL, description TEXT NOT NULL, status TEXT NOT NULL,
        needs TEXT NOT NULL, conversation TEXT NOT NULL, owner TEXT NOT NULL, PRIMARY KEY (project, number));
    CREATE INDEX tasks_by_conversation ON tasks (conversation);
    CREATE TABLE titles (conversation TEXT PRIMARY KEY, title TEXT NOT NULL);

    CREATE TABLE spending (
        id TEXT PRIMARY KEY, time REAL NOT NULL, source TEXT NOT NULL, provider TEXT NOT NULL, model TEXT NOT NULL,
        project TEXT NOT NULL, conversation TEXT NOT NULL, run_id TEXT NOT NULL, role TEXT NOT NULL, cost_usd REAL,
        input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, cache_read_tokens INTEGER NOT NULL,
        cache_write_tokens INTEGER NOT NULL, cache_write_1h_tokens INTEGER NOT NULL);
    CREATE INDEX spending_by_time ON spending (time);
    CREATE INDEX spending_of_conversation ON spending (conversation);

    -- A switch's scope is a conversation, a proxy, or `*` for all.
    CREATE TABLE proxies (id TEXT PRIMARY KEY, pid INTEGER NOT NULL, started REAL NOT NULL, project TEXT NOT NULL);
    CREATE TABLE switches (scope TEXT PRIMARY KEY, target TEXT NOT NULL, time REAL NOT NULL);
    CREATE TABLE relayed (
        proxy TEXT REFERENCES proxies ON DELETE CASCADE, conversation TEXT, requests INTEGER NOT NULL DEFAULT 0,
        time REAL NOT NULL, answered TEXT NOT NULL DEFAULT '', note TEXT NOT NULL DEFAULT '',
        noted REAL NOT NULL DEFAULT 0, PRIMARY KEY (proxy, conversation));
    CREATE TABLE balances (provider TEXT PRIMARY KEY, text TEXT NOT NULL, time REAL NOT NULL);

    -- A notice is waiting, sent or failed. `source` says whose settings describe its channel.
    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY AUTOINCREMENT, channel TEXT NOT NULL, source TEXT NOT NULL, key TEXT,
        content TEXT NOT NULL, created REAL NOT NULL, state TEXT NOT NULL DEFAULT 'waiting',
        due REAL NOT NULL DEFAULT 0, attempts INTEGER NOT NULL DEFAULT 0, error TEXT NOT NULL DEFAULT '');
    CREATE INDEX outbox_by_state ON outbox (state, channel, source);
    CREATE INDEX outbox_by_key ON outbox (key)
    """,
    """
    -- A step's key was its name and a hash of 16 digits. It becomes its name and its place among those so named.
    ALTER TABLE steps ADD COLUMN subject TEXT;
    UPDATE steps SET key = numbered.key FROM (
        SELECT number, name || ':' || row_number() OVER (PARTITION BY run_id, name ORDER BY number) AS key
        FROM (SELECT number, run_id, substr(key, 1, length(key) - 17) AS name FROM steps)
    ) AS numbered WHERE steps.number = numbered.number;

    -- Names that changed in stored steps, results and specs.
    UPDATE steps SET key = 'analysis' || substr(key, 7) WHERE key GLOB 'survey:*';
    UPDATE steps SET result = json_remove(json_set(result, '$.counts', json_extract(result, '$.tally')), '$.tally')
        WHERE json_type(result, '$.tally') = 'object';
    DELETE FROM baselines;
    UPDATE runs SET spec = json_remove(json_set(spec, '$.members', json_extract(spec, '$.seats')), '$.seats')
        WHERE json_type(spec, '$.seats') = 'array';
    UPDATE runs SET spec = json_remove(json_set(spec, '$.remote_tasks',
        json_object('backend', 'fleet', 'settings', json_extract(spec, '$.elsewhere.settings'))), '$.elsewhere')
        WHERE json_type(spec, '$.elsewhere') = 'object'
    """,
)
BUSY_SECONDS = 30

_local = ThreadLocal()


def connection() -> sqlite3.Connection:
    """Returns this thread's connection. The first use opens the database, and migrates it if need be."""
    path = state_path("omc.db")
    if getattr(_local, "path", None) != path:
        _local.connection, _local.path = _open(path), path
    database: sqlite3.Connection = _local.connection
    return database


def execute(sql: str, *values: object) -> list[sqlite3.Row]:
    return connection().execute(sql, values).fetchall()


def transaction() -> sqlite3.Connection:
    """Begins a write transaction. Use it in a `with` block, which commits it or rolls it back."""
    database = connection()
    database.execute("BEGIN IMMEDIATE")
    return database


def _open(path: str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)
    database.row_factory = sqlite3.Row
    if _version(database) != len(MIGRATIONS):
        _migrate(database, path)
    database.execute("PRAGMA foreign_keys = ON")
    database.execute("PRAGMA synchronous = NORMAL")
    return database


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _migrate(database: sqlite3.Connection, path: str) -> None:
    from filelock import FileLock

    from omc.core.errors import OmcError

    # SQLite does not wait for a busy database while it changes the journal mode.
    with FileLock(f"{path}.lock"):
        version = _version(database)
        if version > len(MIGRATIONS):
            raise OmcError(f"{path} was written by a newer omc. Upgrade omc to use it; it is unchanged.")
        database.execute("PRAGMA journal_mode = WAL")
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            database.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT;")
