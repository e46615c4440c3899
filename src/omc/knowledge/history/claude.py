"""Claude Code's transcripts: a JSON line for each content block, and a file for each subagent."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from omc.core.paths import claude_home
from omc.knowledge.history import parsing
from omc.knowledge.history.reading import Kind, Message, Request, Transcript, TranscriptState
from omc.models.spending import Tokens

# Requests that are no turn of the conversation, such as those that compact it.
SIDE_CALLS = "calls.jsonl.record"
RELEVANT_LINE = re.compile(rb'"type": ?"(?:user|assistant|system|model_call|summary|custom-title|ai-title)"')
EDITING_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
COMMAND = re.compile(r"<command-name>(.*?)</command-name>(?:.*<command-args>(.*)</command-args>)?", re.S)
INJECTED_BY_HOST = ("<local-command", "<task-notification", "<system-reminder", "<bash-std")

opened = parsing.open_file


def transcripts() -> Iterator[Transcript]:
    top = str(claude_home() / "projects")
    for folder, _, names in os.walk(top):
        inside = folder[len(top) :].split(os.sep)[2:]
        for name in names:
            stem = name.removesuffix(".jsonl")
            if not inside and stem != name:
                yield Transcript(os.path.join(folder, name), stem, stem if stem.startswith("agent-") else "")
            elif inside[1:2] == ["subagents"] and (stem != name or name == SIDE_CALLS):
                yield Transcript(os.path.join(folder, name), inside[0], stem.removeprefix("agent-"))


def files_to_remove(transcript: Transcript) -> list[str]:
    return list(filter(os.path.exists, [transcript.path, transcript.path.removesuffix(".jsonl")]))


def read(transcript: Transcript, file: BinaryIO, facts: TranscriptState) -> Iterator[Message | Request]:
    is_side = transcript.agent == SIDE_CALLS
    if transcript.agent:
        facts.role = facts.role or ("housekeeping" if is_side else "subagent")
        with (
            suppress(OSError, *parsing.MALFORMED),
            open(transcript.path.removesuffix("jsonl") + "meta.json", "rb") as meta,
        ):
            about = json.load(meta)
            facts.role, facts.title = str(about["agentType"]).removeprefix("omc:"), str(about.get("description", ""))
    read_entry = _side_call if is_side else _entry
    return parsing.read_each(parsing.entries(file, RELEVANT_LINE), lambda entry: read_entry(entry, facts))


def _entry(entry: dict[str, Any], facts: TranscriptState) -> Iterator[Message | Request]:
    if entry.get("customTitle"):
        facts.title, facts.is_named_by_user = str(entry["customTitle"]), True
    elif not facts.is_named_by_user:
        facts.title = str(entry.get("aiTitle") or facts.title or entry.get("summary") or "")
    when = parsing.time_of(entry)
    facts.cwd = facts.cwd or str(entry.get("cwd") or "")
    if entry.get("subtype") == "compact_boundary":
        yield Message(when, "compaction")
    if entry["type"] not in ("user", "assistant") or entry.get("isMeta") or entry.get("isCompactSummary"):
        return
    message = entry["message"]
    if message.get("usage") and (model := message.get("model")) != "<synthetic>":
        name = message.get("id") or entry.get("requestId") or entry.get("uuid") or when
        yield Request(str(name), when, str(model or "unknown"), _tokens(message["usage"]))
    content = message["content"]
    blocks: list[Any] = [{"type": "text", "text": content}] if isinstance(content, str) else content
    for block in blocks:
        if block["type"] == "text":
            yield from _text_messages(entry, when, str(block["text"]).strip())
        elif block["type"] == "tool_use":
            given, tool = block["input"], str(block["name"])
            edited = tool in EDITING_TOOLS and (given.get("file_path") or given.get("notebook_path"))
            yield parsing.call(when, tool, given, edited)
        elif block["type"] == "tool_result":
            result = block.get("content") or ""
            text = result if isinstance(result, str) else "\n".join(part.get("text", "") for part in result)
            kind: Kind = "error" if block.get("is_error") else "result"
            if entry.get("toolDenialKind"):
                kind = "denial"
            yield parsing.outcome(when, kind, text)


def _text_messages(entry: dict[str, Any], when: float, text: str) -> Iterator[Message]:
    if entry["type"] == "assistant":
        yield Message(when, "api error" if entry.get("isApiErrorMessage") else "reply", text)
    elif text.startswith("[Request interrupted by user"):
        yield Message(when, "interruption")
    elif text.startswith("<command-") and (command := COMMAND.search(text)):
        yield Message(when, "prompt", f"{command[1]} {command[2] or ''}".strip())
    elif text and not text.startswith(INJECTED_BY_HOST):
        yield Message(when, "prompt", text)


def _side_call(entry: dict[str, Any], facts: TranscriptState) -> Iterator[Request]:
    call = entry["attachment"]
    facts.cwd = facts.cwd or str(entry.get("cwd") or "")
    if "sent" in call:
        facts.model = str(call["sent"]["model"])
    else:
        yield Request(
            str(entry["uuid"]), parsing.time_of(entry), facts.model, _tokens(call["came"]["usage"]), is_anonymous=True
        )


def _tokens(usage: dict[str, Any]) -> Tokens:
    names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    for_an_hour = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens")
    return parsing.token_counts(*map(usage.get, names), for_an_hour)
