"""Gemini CLI's transcripts. A message is written again each time it changes, so a file is always read whole."""

import re
from collections.abc import Iterator
from contextlib import suppress
from glob import escape, iglob
from pathlib import Path
from typing import Any, BinaryIO

from omc.core.paths import gemini_home
from omc.knowledge.history import parsing
from omc.knowledge.history.parsing import Entry
from omc.knowledge.history.reading import Kind, Message, Request, Transcript, TranscriptState

RELEVANT_LINE = re.compile(rb'"id"')
INJECTED_BY_HOST = ("<session_context>", "<hook_context>", "<loaded_context>")
EDITING_TOOLS = ("write_file", "replace")
OUTCOMES: dict[str, Kind] = {"success": "result", "error": "error", "cancelled": "denial"}

opened = parsing.open_file


def transcripts() -> Iterator[Transcript]:
    top = escape(str(gemini_home() / "tmp"))
    for path in iglob(f"{top}/*/chats/*.jsonl"):
        if conversation := parsing.first_field(path, "sessionId"):
            yield Transcript(path, conversation)
    for file in map(Path, iglob(f"{top}/*/chats/*/*.jsonl")):
        yield Transcript(str(file), file.parent.name, file.stem)


def files_to_remove(transcript: Transcript) -> list[str]:
    return [each.path for each in transcripts() if each.conversation == transcript.conversation]


def read(transcript: Transcript, file: BinaryIO, facts: TranscriptState) -> Iterator[Message | Request]:
    with suppress(OSError):
        root = Path(transcript.path).parents[2 if transcript.agent else 1] / ".project_root"
        facts.cwd = root.read_text(errors="replace").strip()
    facts.role = transcript.agent and "subagent"
    latest: dict[str, Entry] = {}
    for entry in parsing.entries(file, RELEVANT_LINE):
        with suppress(*parsing.MALFORMED):
            latest |= {each["id"]: each for each in entry.get("$set", {}).get("messages", [entry])}
    file.seek(0)
    return parsing.read_each(latest.values(), _message)


def _message(message: Entry) -> Iterator[Message | Request]:
    when = parsing.time_of(message)
    if used := message.get("tokens"):
        output = used["output"] + used.get("thoughts", 0)
        tokens = parsing.token_counts(used["input"] + used.get("tool", 0) - used["cached"], output, used["cached"])
        yield Request(str(message["id"]), when, str(message.get("model") or "unknown"), tokens)
    kinds: dict[str, Kind] = {"user": "prompt", "gemini": "reply", "error": "api error"}
    if text := _text(message.get("displayContent") or message["content"]):
        yield Message(when, kinds[message["type"]], text)
    for made in message.get("toolCalls") or ():
        yield parsing.call(
            when, made["name"], made["args"], made["name"] in EDITING_TOOLS and made["args"]["file_path"]
        )
        if kind := OUTCOMES.get(made["status"]):
            answers = [part["functionResponse"]["response"] for part in made["result"] if "functionResponse" in part]
            yield parsing.outcome(when, kind, "\n".join(str(value) for each in answers for value in each.values()))


def _text(content: Any) -> str:
    parts = [{"text": content}] if isinstance(content, str) else content
    texts = (part.get("text", "").strip() for part in parts if not part.get("thought"))
    return "\n".join(text for text in texts if text and not text.startswith(INJECTED_BY_HOST))
