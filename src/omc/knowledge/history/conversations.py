"""Listing, reading, searching, renaming and removing conversations. Every result is plain JSON."""

import json
import os
import sqlite3
import time
from collections import Counter
from pathlib import Path
from typing import Any

from omc.core import db
from omc.core.errors import UsageError
from omc.core.redact import redact
from omc.core.text import clip, one_line, plain, some
from omc.knowledge import trash, words
from omc.knowledge.dates import iso_time
from omc.knowledge.history import index, usage
from omc.knowledge.history.reading import Transcript, reader

IN_USE_SECONDS = 60
MAX_RANKED = 5000
ROLES = {"prompt": "user", "reply": "assistant"}
# A worker's conversation belongs to its run.
ABOUT = """
    SELECT *, (SELECT title FROM omc.titles WHERE conversation = files.conversation) AS given_title,
        (SELECT count(*) FROM messages WHERE file = files.number AND kind IN ('prompt', 'reply')) AS messages,
        (SELECT text FROM messages WHERE file = files.number AND kind = 'prompt' ORDER BY time LIMIT 1) AS opening,
        (SELECT run_id FROM omc.steps WHERE conversation = files.conversation) AS run_id
    FROM files
"""
NO_WORKER = "conversation NOT IN (SELECT conversation FROM omc.steps WHERE conversation NOTNULL)"
NO_REPLY = "NOT EXISTS (SELECT 1 FROM messages WHERE file = files.number AND (kind = 'reply' OR tool != ''))"
IN_SCOPE = "(:project ISNULL OR project = :project) AND (:conversation ISNULL OR conversation = :conversation)"
MATCHING_MESSAGES = f"""
    SELECT * FROM (
        SELECT words.rowid AS found, bm25(words) AS score FROM words
        CROSS JOIN messages ON messages.number = words.rowid CROSS JOIN files ON files.number = file
        WHERE words MATCH :query AND time >= :since AND {IN_SCOPE} ORDER BY words.rowid DESC LIMIT {MAX_RANKED})
    JOIN messages ON number = found ORDER BY score, time DESC, number DESC LIMIT :limit
"""
# With the columns of a message.
TITLES = f"""
    SELECT number AS file, 0 AS number, ended AS time, 'title' AS kind, '' AS tool,
        coalesce(nullif(title, ''), json_extract(facts, '$.title'), '') AS text
    FROM files LEFT JOIN omc.titles USING (conversation)
    WHERE agent = '' AND ended >= :since AND text != '' AND {IN_SCOPE} ORDER BY ended DESC, file
"""

Json = dict[str, Any]


def listing(
    project: Path | None = None,
    since: float = 0,
    limit: int = 20,
    workers: bool = False,
    offset: int = 0,
    unanswered: bool = False,
) -> list[Json]:
    """Lists conversations, latest first: of one project, or of all.

    `workers` adds those of headless workers. `unanswered` gives only those with no reply, empty ones too.
    """
    project_name = plain(str(project)) if project else None
    wanted = f"coalesce(ended, 0) >= ? AND {NO_REPLY}" if unanswered else "ended >= ?"
    latest = (
        f"SELECT number FROM files WHERE agent = '' AND {wanted} AND (? ISNULL OR project = ?) "
        f"AND (? OR {NO_WORKER}) ORDER BY ended DESC LIMIT ? OFFSET ?"
    )
    with index.up_to_date() as history:
        values = (since, project_name, project_name, workers, limit, offset)
        return list(map(_about, history.execute(f"{ABOUT} WHERE number IN ({latest}) ORDER BY ended DESC", values)))


def named(*names: str) -> list[Json]:
    """The conversations whose ids start with these names."""
    with index.up_to_date() as history:
        return [_about(_find(history, name)) for name in names]


def read(name: str, offset: int = 0, limit: int = 200, tools: bool = False, agent: str = "", at: int = 0) -> Json:
    """A page of the main thread's messages, or of one subagent's.

    A negative offset counts from the end. `at` asks for the page that holds the message of that number.
    """
    kinds = "kind != 'result'" if tools else "kind IN ('prompt', 'reply')"
    with index.up_to_date() as history:
        found = _find(history, name)
        thread = "SELECT number FROM files WHERE conversation = ? AND agent = ?"
        if not history.execute(thread, (found["conversation"], agent := plain(agent))).fetchone():
            hint = f"`omc session show {found['conversation']}` lists them."
            raise UsageError(f"That conversation has no subagent {one_line(agent, 40)}. {hint}")
        own = f"FROM messages WHERE file IN ({thread}) AND {kinds}"
        total = history.execute(f"SELECT count(*) {own}", (found["conversation"], agent)).fetchone()[0]
        offset = max(0, total + offset) if offset < 0 else offset
        if at:
            earlier = history.execute(f"SELECT count(*) {own} AND number < ?", (found["conversation"], agent, at))
            offset = min(earlier.fetchone()[0], max(total - 1, 0)) // limit * limit
        rows = history.execute(
            f"SELECT * {own} ORDER BY number LIMIT ? OFFSET ?", (found["conversation"], agent, limit, offset)
        )
        return _about(found) | {"total": total, "offset": offset, "messages": list(map(_message, rows))}


def info(name: str, only_this: bool = False) -> Json:
    """A summary of a conversation, made without a model, and the timeline of its subagents.

    `only_this` skips indexing other conversations, and needs the whole id.
    """
    with index.up_to_date(name if only_this else None) as history:
        found = _find(history, name)
        files = history.execute("SELECT * FROM files WHERE conversation = ? ORDER BY started", (found["conversation"],))
        threads = {row["number"]: row for row in files}
        rows = history.execute(f"SELECT * FROM messages WHERE file IN ({','.join(map(str, threads))})").fetchall()
        spent = usage.rows_of(history, conversation=found["conversation"])
    said = {
        kind: [row["text"] for row in rows if row["kind"] == kind and row["file"] == found["number"]] for kind in ROLES
    }
    calls = Counter(row["file"] for row in rows if row["tool"])
    agents = []
    for number, thread in threads.items():
        facts = json.loads(thread["facts"])
        if thread["agent"] and thread["started"] and facts:
            agent = {
                "id": thread["agent"],
                "role": facts["role"],
                "task": one_line(facts["title"]),
                "tool_calls": calls[number],
                "started": iso_time(thread["started"]),
                "seconds": round(thread["ended"] - thread["started"], 1),
            }
            agents.append(agent | usage.total([row for row in spent if row["agent"] == thread["agent"]]))
    edited = (row["text"].removeprefix(found["project"] + "/") for row in rows if row["kind"] == "edit")
    return _about(found) | {
        "prompts": [one_line(text, 300) for text in said["prompt"][:1] + said["prompt"][1:][-7:]],
        "last_reply": clip("".join(said["reply"][-1:]), 1500),
        "files_edited": list(dict.fromkeys(edited))[:100],
        "tools": dict(Counter(row["tool"] for row in rows if row["tool"]).most_common()),
        "usage": usage.total(spent),
        "agents": agents,
    }


def prompts_since(conversation: str, since: float) -> list[str]:
    """What the user has typed in a conversation from that time on. Empty if no transcript of it is found."""
    query = """
        SELECT text FROM messages WHERE kind = 'prompt' AND time >= ?
        AND file IN (SELECT number FROM files WHERE conversation = ? AND agent = '') ORDER BY number"""
    with index.up_to_date(conversation) as history:
        return [row["text"] for row in history.execute(query, (since, conversation))]


def summary(about: Json) -> str:
    """Formats the result of `info` as markdown."""
    parts = [
        about["prompts"] and "The user asked:\n" + "\n".join(f"- {prompt}" for prompt in about["prompts"]),
        about["files_edited"] and f"Files edited: {some(about['files_edited'], 30)}",
        about["last_reply"] and f"The last reply: {about['last_reply']}",
    ]
    return "\n\n".join(filter(None, parts))


def search(
    query: str, project: Path | None = None, since: float = 0, limit: int = 20, name: str = "", offset: int = 0
) -> list[Json]:
    """Titles and then messages that hold every word, best first; if there are none, those that hold some."""
    wanted = words.query_terms(query)
    with index.up_to_date() as history:
        conversation = _find(history, name)["conversation"] if name else None
        if not wanted:
            return []
        scope = {"since": since, "project": plain(str(project)) if project else None, "conversation": conversation}
        for operator in ("AND", "OR"):
            found = _matching_titles(history, wanted, operator, scope)
            values = scope | {"query": words.fts_query(wanted, operator), "limit": offset + limit}
            found += history.execute(MATCHING_MESSAGES, values)
            if found:
                break
        return [_hit(history, row, wanted) for row in found[offset : offset + limit]]


def _matching_titles(history: sqlite3.Connection, wanted: list[str], operator: str, scope: Json) -> list[sqlite3.Row]:
    """Titles are not in the index of words, since the user's own are kept in omc's database."""
    is_enough = all if operator == "AND" else any
    matching = []
    for row in history.execute(TITLES, scope):
        held = words.terms(row["text"]).split()
        if is_enough(term in held for term in wanted):
            matching.append(row)
    return matching


def _hit(history: sqlite3.Connection, row: sqlite3.Row, wanted: list[str]) -> Json:
    thread = history.execute("SELECT * FROM files WHERE number = ?", (row["file"],)).fetchone()
    main = history.execute(f"{ABOUT} WHERE conversation = ? ORDER BY agent", (thread["conversation"],)).fetchone()
    where = {key: value for key, value in _about(main).items() if key in ("id", "title", "project")}
    return where | _message(row) | {"agent": thread["agent"], "text": words.snippet(row["text"], wanted)}


def rename(name: str, title: str) -> Json:
    """Stores a title in omc's database, and leaves the transcript alone. An empty one brings back the host's."""
    with index.up_to_date() as history:
        conversation = _find(history, name)["conversation"]
        db.execute("REPLACE INTO titles VALUES (?, ?)", conversation, one_line(redact(title), 200))
        return _about(_find(history, conversation))


def remove(name: str) -> str:
    """Moves a conversation's files to the trash, and returns the id that restores them."""
    with index.up_to_date() as history:
        found = _find(history, name)
    transcript = Transcript(os.fsdecode(found["path"]), found["conversation"])
    paths = list(map(Path, reader(found["host"]).files_to_remove(transcript)))
    if time.time() - os.path.getmtime(transcript.path) < IN_USE_SECONDS:
        raise UsageError("That conversation was written to in the last minute. Close it, and try again in a minute.")
    return trash.discard("conversation", _about(found)["title"], paths)


def restore(trash_id: str | None = None) -> Json:
    return trash.restore("conversation", trash_id)


def short_id(conversation: str) -> str:
    """The start of an id, long enough to tell it from others.

    A random UUID needs 8 characters. Codex's and OpenCode's ids begin with the time, so they need more.
    """
    is_random_uuid = conversation[14:15] == "4" and "_" not in conversation
    return conversation[: 8 if is_random_uuid else 16]


def _find(history: sqlite3.Connection, name: str) -> sqlite3.Row:
    """Finds a conversation by the start of its id. One without messages is found only by its whole id."""
    name = plain(name)
    is_meant = "(conversation = ?2 OR (started NOTNULL AND substr(conversation, 1, ?1) = ?2))"
    query = f"{ABOUT} WHERE agent = '' AND {is_meant} ORDER BY ended"
    found: dict[str, sqlite3.Row] = {
        row["conversation"]: row for row in history.execute(query, (len(name) or -1, name))
    }
    if len(found) > 1 and name not in found:
        raise UsageError(f"Several conversations begin with {name}: {some(found, 4)}. Give more of the id.")
    if not found:
        raise UsageError(f"There is no conversation {one_line(name, 40)}. `omc session list` lists them.")
    return found.get(name) or found.popitem()[1]


def _about(row: sqlite3.Row) -> Json:
    title = row["given_title"] or json.loads(row["facts"]).get("title") or row["opening"] or "(no prompt)"
    about = {"id": row["conversation"], "title": one_line(title), "host": row["host"], "project": row["project"]}
    times = {"started": iso_time(row["started"] or 0), "ended": iso_time(row["ended"] or 0)}
    return about | times | {"message_count": row["messages"], "run_id": row["run_id"]}


def _message(row: sqlite3.Row) -> Json:
    return {
        "number": row["number"],
        "time": iso_time(row["time"]),
        "role": ROLES.get(row["kind"], row["kind"]),
        "tool": row["tool"],
        "text": row["text"],
    }
