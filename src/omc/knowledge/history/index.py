"""The index of all transcripts. Only what was added to a file since the last time is read."""

import json
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from omc.core import db
from omc.core.errors import OmcError
from omc.core.redact import learn_dotenv, redact_json
from omc.core.state import state_path
from omc.core.text import clip, plain
from omc.knowledge import index_files, words
from omc.knowledge.history.reading import READERS, Message, Request, Transcript, TranscriptState, reader
from omc.project import relocation

# A request stays when its transcript goes: the tokens were spent, and a copy of it may be in another file.
SCHEMA = f"""
    CREATE TABLE files (
        number INTEGER PRIMARY KEY, path BLOB UNIQUE, host TEXT, conversation TEXT, agent TEXT, stamp INTEGER,
        position INTEGER DEFAULT 0, tail INTEGER, facts TEXT DEFAULT '{{}}', project TEXT DEFAULT '',
        started REAL, ended REAL);
    CREATE INDEX files_by_conversation ON files (conversation);
    CREATE TABLE messages (
        number INTEGER PRIMARY KEY, file INTEGER, time REAL, kind TEXT, tool TEXT, size INTEGER, text TEXT);
    CREATE INDEX messages_by_file ON messages (file, kind, time);
    CREATE VIRTUAL TABLE words USING fts5(terms, content='', tokenize="{words.TOKENIZER}");
    CREATE TABLE requests (
        conversation TEXT, agent TEXT, id TEXT UNIQUE, time REAL, project TEXT, role TEXT, model TEXT,
        is_anonymous INTEGER, input_tokens INTEGER, output_tokens INTEGER, cache_read_tokens INTEGER,
        cache_write_tokens INTEGER, cache_write_1h_tokens INTEGER, PRIMARY KEY (conversation, agent, id)) WITHOUT ROWID;
    CREATE TABLE rates (key TEXT PRIMARY KEY, rates TEXT)
"""
KEEP_THE_LAST_COUNT = """
    INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
        input_tokens = excluded.input_tokens, output_tokens = excluded.output_tokens,
        cache_read_tokens = excluded.cache_read_tokens, cache_write_tokens = excluded.cache_write_tokens,
        cache_write_1h_tokens = excluded.cache_write_1h_tokens
    WHERE excluded.output_tokens >= output_tokens
"""
TEXT_LIMITS = {"prompt": 50_000, "reply": 50_000}
DEFAULT_TEXT_LIMIT = 1000
BATCH = 2000


@contextmanager
def up_to_date(only: str | None = None) -> Iterator[sqlite3.Connection]:
    """Opens the index after reading what is new in the transcripts, with omc's own database attached as `omc`.

    With `only`, just that conversation is read.
    """
    db.connection()
    learn_secrets = cache(_learn_secrets)  # once for each project, however many transcripts it has
    with index_files.opened("history", SCHEMA) as index:
        index.create_function("terms", 1, words.terms, deterministic=True)
        known = {row["path"]: row for row in index.execute("SELECT path, stamp, number FROM files")}
        for host in READERS:
            for transcript in reader(host).transcripts():
                row = known.pop(os.fsencode(transcript.path), None)
                with suppress(FileNotFoundError, PermissionError):
                    stamp = transcript.stamp or _file_stamp(transcript.path)
                    if only in (None, transcript.conversation) and not (row and row["stamp"] == stamp):
                        with reader(host).opened(transcript) as file, index_files.transaction(index):
                            _index_transcript(index, host, transcript, file, stamp, learn_secrets)
        for row in known.values():
            with index_files.transaction(index):
                _drop_messages(index, row["number"])
                index.execute("DELETE FROM files WHERE number = ?", (row["number"],))
        _apply_project_moves(index)
        index.execute("ATTACH ? AS omc", (state_path("omc.db"),))
        yield index


def _file_stamp(path: str) -> int:
    about = os.stat(path)
    return about.st_mtime_ns + about.st_size


def _apply_project_moves(index: sqlite3.Connection) -> None:
    """Updates the rows of projects that have moved, since a transcript names the old folder."""
    for old, new, time in relocation.moves():
        earlier = "WHERE project = ? AND coalesce(started, 0) < ?"
        if index.execute(f"SELECT 1 FROM files {earlier}", (plain(old), time)).fetchone():
            with index_files.transaction(index):
                values = plain(new), plain(old), time
                index.execute(f"UPDATE files SET project = ? {earlier}", values)
                index.execute("UPDATE requests SET project = ? WHERE project = ? AND time < ?", values)


def _index_transcript(
    index: sqlite3.Connection,
    host: str,
    transcript: Transcript,
    file: BinaryIO,
    stamp: int,
    learn_secrets: Callable[[str], None],
) -> None:
    """Reads a transcript from where the last reading stopped, or from its start if it was rewritten."""
    names = (os.fsencode(transcript.path), host, plain(transcript.conversation), plain(transcript.agent))
    index.execute("INSERT OR IGNORE INTO files (path, host, conversation, agent) VALUES (?, ?, ?, ?)", names)
    row = index.execute("SELECT * FROM files WHERE path = ?", names[:1]).fetchone()
    stored = json.loads(row["facts"])
    facts = TranscriptState(**stored)
    lacks_a_fact = stored.keys() != vars(facts).keys()  # since another version of omc read it
    if lacks_a_fact or not row["position"] or _tail_checksum(file, row["position"]) != row["tail"]:
        _drop_messages(index, row["number"])
        file.seek(0)
    items = reader(host).read(transcript, file, facts)
    project = row["project"]
    while batch := list(islice(items, BATCH)):
        project = project or _project_of(transcript.conversation, facts.cwd)
        learn_secrets(project)
        _add_messages(index, row["number"], [item for item in batch if isinstance(item, Message)])
        requests = (
            (
                *(*names[2:], plain(item.id), item.time, project, plain(facts.role), plain(item.model)),
                *(item.is_anonymous, *vars(item.tokens).values()),
            )
            for item in batch
            if isinstance(item, Request)
        )
        index.executemany(KEEP_THE_LAST_COUNT, requests)
    position = file.tell()
    index.execute(
        "UPDATE files SET stamp = ?, position = ?, tail = ?, facts = ?, project = ?, "
        "(started, ended) = (SELECT min(time), max(time) FROM messages WHERE file = files.number) WHERE number = ?",
        (stamp, position, _tail_checksum(file, position), json.dumps(redact_json(vars(facts))), project, row["number"]),
    )


def _add_messages(index: sqlite3.Connection, file: int, messages: list[Message]) -> None:
    last = index.execute("SELECT coalesce(max(number), 0) FROM messages").fetchone()[0]
    # Masked before it is cut, since half a key has no known shape.
    texts = redact_json([plain(message.text[:200_000]) for message in messages])
    rows = (
        (
            file,
            each.time,
            each.kind,
            plain(each.tool),
            each.size,
            clip(text, TEXT_LIMITS.get(each.kind, DEFAULT_TEXT_LIMIT)),
        )
        for each, text in zip(messages, texts, strict=True)
    )
    index.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)
    new = "SELECT number, terms(text) FROM messages WHERE number > ? AND text != ''"
    index.execute(f"INSERT INTO words (rowid, terms) {new}", (last,))


def _drop_messages(index: sqlite3.Connection, file: int) -> None:
    old = "SELECT 'delete', number, terms(text) FROM messages WHERE file = ? AND text != ''"
    index.execute(f"INSERT INTO words (words, rowid, terms) {old}", (file,))
    index.execute("DELETE FROM messages WHERE file = ?", (file,))


def _tail_checksum(file: BinaryIO, position: int) -> int:
    """A checksum of the bytes before `position`, where it leaves the file. It shows if the file was rewritten."""
    file.seek(max(0, position - 256))
    return zlib.crc32(file.read(min(position, 256)))


def _project_of(conversation: str, cwd: str) -> str:
    """A conversation's project. That of a worker comes from its run, since its worktree may be gone."""
    runs = db.execute("SELECT project FROM steps JOIN runs ON id = run_id WHERE conversation = ? LIMIT 1", conversation)
    return plain(runs[0][0] if runs else cwd and _project_at(cwd))


@lru_cache(maxsize=4096)
def _project_at(cwd: str) -> str:
    from omc.project.place import locate

    try:
        return str(locate(cwd).project)
    except (OmcError, OSError, ValueError):
        moved = (move.old for move in relocation.moves() if Path(cwd).is_relative_to(move.old))
        return max(moved, key=len, default=cwd.partition("/.claude/worktrees/")[0])


def _learn_secrets(project: str) -> None:
    with suppress(OSError):
        if project:
            learn_dotenv(Path(project))
