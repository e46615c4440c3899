"""dcode's conversations: what LangGraph wrote to the `messages` channel of its checkpoints. omc only reads them."""

import json
import uuid
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

from omc.core.errors import UsageError
from omc.core.paths import dcode_home
from omc.knowledge.history import parsing
from omc.knowledge.history.parsing import Entry
from omc.knowledge.history.reading import Message, Request, Transcript, TranscriptState
from omc.models.spending import langchain_tokens

EDITING_TOOLS = ("write_file", "edit_file")
SECONDS_FROM_1582_TO_1970 = 12_219_292_800
THREADS = "SELECT thread_id, checkpoint_ns, count(*) FROM checkpoints GROUP BY 1, 2"
ONE_THREAD = "thread_id = ? AND checkpoint_ns = ?"
ABOUT = f"SELECT metadata FROM checkpoints WHERE {ONE_THREAD} ORDER BY checkpoint_id DESC LIMIT 1"
WRITES = f"SELECT checkpoint_id, value FROM writes WHERE {ONE_THREAD} AND channel = 'messages' ORDER BY 1, task_id, idx"


def transcripts() -> Iterator[Transcript]:
    with suppress(PermissionError):
        for thread, agent, checkpoints in parsing.rows(_database(), THREADS):
            yield Transcript(f"{_database()}#{thread}#{agent}", thread, agent, checkpoints)


def opened(_: Transcript) -> BinaryIO:
    return BytesIO()


def files_to_remove(transcript: Transcript) -> list[str]:
    raise UsageError(f"That one is in dcode's database. Run `dcode threads delete {transcript.conversation}`.")


def read(transcript: Transcript, _: BinaryIO, facts: TranscriptState) -> Iterator[Message | Request]:
    about, writes = (parsing.rows(_database(), q, transcript.conversation, transcript.agent) for q in (ABOUT, WRITES))
    with suppress(*parsing.MALFORMED):
        metadata = json.loads(about[0][0])
        facts.cwd = str(metadata.get("cwd") or "")
        facts.role = transcript.agent and str(metadata.get("lc_agent_name") or "subagent").removeprefix("omc-")
    return parsing.read_each(({"id": id, "packed": packed} for id, packed in writes), _write)


def _write(entry: Entry) -> Iterator[Message | Request]:
    # A checkpoint's id is a UUID of version 6: tenths of a microsecond since 1582, around the version's digit.
    digits = uuid.UUID(entry["id"]).hex
    when = int(digits[:12] + digits[13:16], 16) / 1e7 - SECONDS_FROM_1582_TO_1970
    value = _unpacked(entry["packed"])
    for message in value if isinstance(value, list) else [value]:
        content, kind = message["content"], message.get("type") or message["role"]
        blocks = [content] if isinstance(content, str) else content
        text = "".join(block if isinstance(block, str) else block.get("text", "") for block in blocks).strip()
        if kind == "tool":
            failed = message["status"] == "error" or "Command failed with exit code" in text[-200:]
            yield parsing.outcome(when, "error" if failed else "result", text)
        elif text and kind in ("human", "user", "ai"):
            yield Message(when, "reply" if kind == "ai" else "prompt", text)
        for call in message.get("tool_calls", ()):
            edited = call["name"] in EDITING_TOOLS and call["args"].get("file_path")
            yield parsing.call(when, call["name"], call["args"], edited)
        if usage := message.get("usage_metadata"):
            model = str(message["response_metadata"].get("model_name") or "")
            yield Request(
                message["id"], when, model, parsing.token_counts(*vars(langchain_tokens(usage)).values()), True
            )


def _unpacked(packed: bytes) -> Any:
    """Decodes LangGraph's msgpack. Of an object (module, class, fields) it takes the fields, and runs no code."""
    import ormsgpack

    def fields(_: int, inner: bytes) -> Any:
        parts = _unpacked(inner)
        return parts[2] if isinstance(parts, list) and len(parts) > 2 else None

    return ormsgpack.unpackb(packed, ext_hook=fields, option=ormsgpack.OPT_NON_STR_KEYS)


def _database() -> Path:
    return dcode_home() / ".state/sessions.db"
