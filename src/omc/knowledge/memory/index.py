"""The SQLite index of one project's notes and the user's global ones. It is brought up to date before every use."""

import filecmp
import json
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from omc.core.errors import UsageError
from omc.knowledge import index_files, words
from omc.knowledge.folders import is_outside, note_folders
from omc.knowledge.memory import notes
from omc.knowledge.memory.notes import Note
from omc.knowledge.memory.watch import Watch
from omc.knowledge.write_guards import learn_projects_secrets

# `terms` has a line for the title, tags and date, and then one for each passage of the content.
SCHEMA = f"""
    CREATE TABLE files (path BLOB PRIMARY KEY, stamp INTEGER, fault TEXT) WITHOUT ROWID;
    CREATE TABLE notes (
        number INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB UNIQUE, id TEXT, scope TEXT, type TEXT, title TEXT,
        tags TEXT, category TEXT, created REAL, digest TEXT, content TEXT, terms TEXT);
    CREATE INDEX by_id ON notes (id);
    CREATE INDEX by_digest ON notes (digest);
    CREATE INDEX by_age ON notes (created, scope, type);
    CREATE INDEX by_kind ON notes (number, scope, type);
    CREATE TABLE totals (notes INTEGER, size INTEGER, sweep INTEGER);
    INSERT INTO totals VALUES (0, 0, 0);
    CREATE VIRTUAL TABLE words USING fts5(terms, content=notes, content_rowid=number, tokenize="{words.TOKENIZER}");
    CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row);
    CREATE TRIGGER removed AFTER DELETE ON notes BEGIN
        INSERT INTO words (words, rowid, terms) VALUES ('delete', old.number, old.terms);
        UPDATE totals SET notes = notes - 1, size = size - length(old.terms); END
"""
WATCHED_FROM = 1000  # with this many notes, the folders are watched instead of scanned each time
Found = dict[bytes, tuple[int, str, str]]
"""For each note's path: a number that changes when its file does, its scope, and its kind."""

_watches: dict[Path, tuple[Watch, object]] = {}
_scan_lock = threading.Lock()


@contextmanager
def up_to_date(project: Path) -> Iterator[sqlite3.Connection]:
    """Opens the project's index, after reading the notes that were added, changed or removed."""
    with index_files.opened(f"memory-{zlib.crc32(os.fsencode(project)):x}", SCHEMA) as index:
        with _scan_lock:
            folders = note_folders(str(project))
            watch, seen = _watches.pop(project, (None, None))
            if not (watch and watch.is_quiet() and seen == (folders, _indexed_checksum(index))):
                if watch:
                    watch.close()
                is_large = index.execute("SELECT notes FROM totals").fetchone()[0] >= WATCHED_FROM
                watch = Watch() if is_large else None
                _update(index, project, _scan(folders, watch))
            if watch:
                _watches[project] = watch, (folders, _indexed_checksum(index))
        yield index


def note_of(row: sqlite3.Row) -> Note:
    return Note(
        id=row["id"],
        scope=row["scope"],
        type=row["type"],
        title=row["title"],
        tags=json.loads(row["tags"]),
        category=row["category"],
        created=row["created"],
        path=os.fsdecode(row["path"]),
        content=row["content"],
    )


def unreadable_files(index: sqlite3.Connection) -> dict[Path, str]:
    rows = index.execute("SELECT path, fault FROM files WHERE fault NOTNULL")
    return {Path(os.fsdecode(path)): fault for path, fault in rows}


def _indexed_checksum(index: sqlite3.Connection) -> int:
    """The checksum of the files' paths and stamps as of the index's last update."""
    return int(index.execute("SELECT sweep FROM totals").fetchone()[0])


def _scan(folders: list[tuple[str, str]], watch: Watch | None) -> Found:
    """Finds every note, and adds what it looks at to the watch."""
    found: Found = {}
    first_of_name: dict[tuple[str, str, bytes], bytes] = {}
    for scope, top in folders:
        kind = "session" if top.endswith("sessions") else "note"
        top_length = len(os.fsencode(top))
        for entry in _markdown_files(top, scope, watch):
            with suppress(FileNotFoundError):
                # Several worktrees can hold the same committed note.
                first = first_of_name.setdefault((scope, kind, entry.path[top_length:]), entry.path)
                if first != entry.path and filecmp.cmp(first, entry.path, shallow=False):
                    continue
                about = entry.stat()
                found[entry.path] = about.st_ctime_ns + about.st_size + about.st_ino % 2**32, scope, kind
    return found


def _markdown_files(top: str, scope: str, watch: Watch | None) -> Iterator[os.DirEntry[bytes]]:
    """The .md files under a folder, without hidden ones and without a project's links that lead out of it."""
    project = Path(top).parents[2]
    if scope == "project" and is_outside(top, project):
        return
    waiting = [os.fsencode(top)]
    for folder in waiting:
        if watch:
            watch.add([os.fsdecode(folder)])
        for entry in os.scandir(folder):
            if entry.name.startswith(b"."):
                continue
            if entry.is_dir(follow_symlinks=False):
                waiting.append(entry.path)
            elif entry.name.lower().endswith(b".md") and entry.is_file():
                if entry.is_symlink():
                    target = os.path.realpath(os.fsdecode(entry.path))
                    if scope == "project" and is_outside(target, project):
                        continue
                    if watch:
                        watch.add([target])
                yield entry


def _update(index: sqlite3.Connection, project: Path, found: Found) -> None:
    """Makes the index agree with the files that were found."""
    checksum = zlib.crc32(b"".join(found)) + sum(stamp for stamp, _, _ in found.values()) % 2**62
    if checksum == _indexed_checksum(index):
        return
    learn_projects_secrets(project, everywhere=False)
    with index_files.transaction(index):
        known = dict(map(tuple, index.execute("SELECT path, stamp FROM files")))
        changed = [path for path, (stamp, _, _) in found.items() if known.get(path) != stamp]
        for table in ("notes", "files"):
            stale = [*(known.keys() - found.keys()), *(path for path in changed if path in known)]
            index.executemany(f"DELETE FROM {table} WHERE path = ?", zip(stale))
        last = index.execute("SELECT coalesce(max(number), 0) FROM notes").fetchone()
        for path in changed:
            stamp, scope, kind = found[path]
            fault = None
            try:
                _insert(index, notes.read(Path(os.fsdecode(path)), scope, kind))
            except (UsageError, OSError) as error:
                fault = str(error).encode(errors="replace").decode()
            index.execute("INSERT INTO files VALUES (?, ?, ?)", (path, stamp, fault))
        # In one statement, since FTS5 writes a segment for each.
        index.execute("INSERT INTO words (rowid, terms) SELECT number, terms FROM notes WHERE number > ?", last)
        added = index.execute("SELECT count(*), total(length(terms)) FROM notes WHERE number > ?", last).fetchone()
        index.execute("UPDATE totals SET notes = notes + ?, size = size + ?, sweep = ?", (*added, checksum))


def _insert(index: sqlite3.Connection, note: Note) -> None:
    day = time.localtime(note.created)
    title = "" if note.title == notes.title_of(note.content) else note.title
    head = " ".join([title, *note.tags, note.category, f"{day.tm_mday} {time.strftime('%B %Y', day)}"])
    terms = "\n".join(f" {words.terms(piece)} " for piece in [head, *notes.passages(note.content)])
    index.execute(
        "INSERT INTO notes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(os.fsencode(note.path), note.id, note.scope, note.type, note.title, json.dumps(note.tags)),
            *(note.category, note.created, note.digest, note.content, terms),
        ),
    )
