"""Codex's transcripts: a file of JSON lines for each thread, subagents included."""

import json
import re
from collections.abc import Iterator
from glob import escape, iglob
from itertools import chain
from typing import BinaryIO

from omc.core.paths import codex_home
from omc.knowledge.history import parsing
from omc.knowledge.history.parsing import Entry
from omc.knowledge.history.reading import Message, Request, Transcript, TranscriptState

RELEVANT_LINE = re.compile(rb'"(?:session_meta|turn_context|response_item|token_usage_record|token_count|compacted)"')
INJECTED_BY_HOST = re.compile(r"<[a-z_]+[ >]|# AGENTS\.md instructions")
PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.M)
FAILED = re.compile(r"^(?:Exit code:|Process exited with code) [1-9]", re.M)
ID_LENGTH = 36

opened = parsing.open_file


def transcripts() -> Iterator[Transcript]:
    top = escape(str(codex_home()))
    for path in chain(iglob(f"{top}/sessions/*/*/*/*.jsonl"), iglob(f"{top}/archived_sessions/*.jsonl")):
        thread = path.removesuffix(".jsonl")[-ID_LENGTH:]
        conversation = parsing.first_field(path, "session_id") or thread
        yield Transcript(path, conversation, "" if conversation == thread else thread)


def files_to_remove(transcript: Transcript) -> list[str]:
    return [each.path for each in transcripts() if each.conversation == transcript.conversation]


def read(transcript: Transcript, file: BinaryIO, facts: TranscriptState) -> Iterator[Message | Request]:
    return parsing.read_each(parsing.entries(file, RELEVANT_LINE), lambda entry: _entry(entry, transcript, facts))


def _entry(entry: Entry, transcript: Transcript, facts: TranscriptState) -> Iterator[Message | Request]:
    when, given = parsing.time_of(entry), entry["payload"]
    match entry["type"]:
        case "session_meta":
            facts.cwd = facts.cwd or str(given["cwd"])
            facts.role = transcript.agent and str(given.get("agent_role") or "subagent").removeprefix("omc-")
        case "turn_context":
            facts.model = str(given["model"])
        case "compacted":
            yield Message(when, "compaction")
        case "response_item":
            yield from _item(given, when)
        case "token_usage_record":
            facts.names_requests = True
            yield _request(given["response_id"], when, facts, given["usage"])
        case "event_msg" if given["type"] == "token_count" and not facts.names_requests:
            # The same count is repeated whenever the rate limits change.
            so_far = given["info"]["total_token_usage"]["total_tokens"]
            name = f"{transcript.agent or transcript.conversation} {so_far}"
            yield _request(name, when, facts, given["info"]["last_token_usage"])


def _item(item: Entry, when: float) -> Iterator[Message]:
    match item["type"]:
        case "message" if item["role"] in ("user", "assistant"):
            for text in filter(None, (part.get("text", "").strip() for part in item["content"])):
                if item["role"] == "assistant":
                    yield Message(when, "reply", text)
                elif text.startswith("<turn_aborted>"):
                    yield Message(when, "interruption")
                elif not INJECTED_BY_HOST.match(text):
                    yield Message(when, "prompt", text)
        case "function_call":
            yield parsing.call(when, item["name"], json.loads(item["arguments"]))
        case "custom_tool_call":
            for path in PATCHED.findall(item["input"]) or [None]:
                yield parsing.call(when, item["name"], {"input": item["input"]}, path)
        case "function_call_output" | "custom_tool_call_output":
            output = item["output"]
            text = output if isinstance(output, str) else "\n".join(part.get("text", "") for part in output)
            yield parsing.outcome(when, "error" if FAILED.search(text.partition("Output:")[0]) else "result", text)


def _request(name: str, when: float, facts: TranscriptState, usage: Entry) -> Request:
    read, written = usage.get("cached_input_tokens", 0), usage.get("cache_write_input_tokens", 0)
    tokens = parsing.token_counts(usage["input_tokens"] - read - written, usage["output_tokens"], read, written)
    return Request(str(name), when, facts.model or "unknown", tokens)
