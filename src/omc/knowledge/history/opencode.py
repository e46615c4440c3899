"""OpenCode's conversations: rows in its own database, which omc only reads."""

import json
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from omc.core.errors import UsageError
from omc.core.paths import opencode_data
from omc.knowledge.history import parsing
from omc.knowledge.history.parsing import Entry
from omc.knowledge.history.reading import Message, Request, Transcript, TranscriptState

EDITING_TOOLS = ("write", "edit", "multiedit")
UNNAMED = "New session - "
SESSIONS = """
    WITH RECURSIVE family (id, root) AS (
        SELECT id, id FROM session WHERE parent_id ISNULL
        UNION SELECT session.id, root FROM session JOIN family ON parent_id = family.id)
    SELECT id, root, time_updated + (SELECT total(time_updated) FROM message WHERE session_id = session.id)
    FROM family JOIN session USING (id)
"""
PARTS = """
    SELECT part.id, part.time_created, message.data, part.data FROM part JOIN message ON message.id = message_id
    WHERE part.session_id = ? ORDER BY message.time_created, message_id, part.id
"""


def transcripts() -> Iterator[Transcript]:
    with suppress(PermissionError):
        for session, root, changed in parsing.rows(_database(), SESSIONS):
            yield Transcript(f"{_database()}#{session}", root, "" if session == root else session, int(changed))


def opened(_: Transcript) -> BinaryIO:
    return BytesIO()


def files_to_remove(transcript: Transcript) -> list[str]:
    raise UsageError(f"That one is in OpenCode's database. Run `opencode session delete {transcript.conversation}`.")


def read(transcript: Transcript, _: BinaryIO, facts: TranscriptState) -> Iterator[Message | Request]:
    session = transcript.agent or transcript.conversation
    about = parsing.rows(_database(), "SELECT directory, title FROM session WHERE id = ?", session)
    parts = parsing.rows(_database(), PARTS, session)
    for directory, title in about:
        facts.cwd = directory
        facts.title = "" if title.startswith(UNNAMED) else title
    entries = ({"id": id, "time": made / 1000, "message": message, "part": part} for id, made, message, part in parts)
    return parsing.read_each(entries, lambda entry: _part(entry, transcript, facts))


def _part(entry: Entry, transcript: Transcript, facts: TranscriptState) -> Iterator[Message | Request]:
    when, message, part = entry["time"], json.loads(entry["message"]), json.loads(entry["part"])
    facts.role = transcript.agent and (facts.role or str(message.get("agent") or "subagent").removeprefix("omc-"))
    match part["type"]:
        case "text" if part["text"].strip() and not part.get("synthetic"):
            yield Message(when, "prompt" if message["role"] == "user" else "reply", part["text"].strip())
        case "compaction":
            yield Message(when, "compaction")
        case "step-finish":
            used, cache = part["tokens"], part["tokens"]["cache"]
            tokens = parsing.token_counts(
                used["input"], used["output"] + used["reasoning"], cache["read"], cache["write"]
            )
            yield Request(entry["id"], when, str(message["modelID"]), tokens)
        case "tool":
            state, tool = part["state"], part["tool"]
            yield parsing.call(when, tool, state["input"], tool in EDITING_TOOLS and state["input"]["filePath"])
            failed = state["status"] == "error" or state.get("metadata", {}).get("exit")
            yield parsing.outcome(when, "error" if failed else "result", str(state.get("error") or state["output"]))


def _database() -> Path:
    return opencode_data().absolute() / "opencode.db"
