"""Reads what was said just before a run started, so that a reviewer can understand a goal such as "do that".

Claude Code stores much else as messages too: hook output, local commands, reminders, summaries and errors.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from omc.core.redact import redact
from omc.core.text import clip, plain
from omc.hosts.prompts import HOST_NOTICE, LIMIT_HAS_RESET, without_notes
from omc.knowledge.history.claude import COMMAND

READ_BYTES = 1_000_000
MESSAGES = 4
MESSAGE_LIMIT = 2500
HOSTS_OWN_FLAGS = ("isMeta", "isSidechain", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage")
HOSTS_OWN_SOURCES = ("harness", "hook", "local")
HOSTS_OWN_TEXT = re.compile(r"\[Request interrupted by user|\w+ hook feedback:")
"""For versions that do not say where a message came from."""


def recent_exchange(transcript: str, end: int | None = None) -> str:
    """The last few messages of the user and the model, with secrets masked. Empty if the file cannot be read.

    With `end`, only those in that many bytes from the file's start.
    """
    try:
        with open(transcript, "rb") as file:
            end = os.fstat(file.fileno()).st_size if end is None else end
            start = file.seek(max(0, end - READ_BYTES))
            lines = file.read(end - start).splitlines()
    except OSError:
        return ""
    return "\n\n".join(_shown(speaker, text) for speaker, text in list(_messages(lines))[-MESSAGES:])


def _shown(speaker: str, text: str) -> str:
    """Masked before it is cut, since half a key is not recognised. Indented, so that no line passes for a message."""
    indented = "\n  ".join(clip(redact(plain(text)), MESSAGE_LIMIT).splitlines())
    return f"{speaker}: {indented}"


def _messages(lines: list[bytes]) -> Iterator[tuple[str, str]]:
    for line in lines:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            speaker, text = _said(json.loads(line))
            if text:
                yield speaker, text


def _said(entry: dict[str, Any]) -> tuple[str, str]:
    """Who speaks in an entry, and their own words. Those are empty if it is the host."""
    if entry["type"] == "attachment" and entry["attachment"]["type"] == "queued_command":  # typed during a turn
        queued = entry["attachment"]
        is_a_prompt = queued.get("commandMode", "prompt") == "prompt" and not _is_from_host(queued)
        return "user", _users_words(queued["prompt"]) if is_a_prompt else ""
    message = entry["message"]
    if _is_from_host(entry) or message.get("model") == "<synthetic>":
        return "", ""
    if entry["type"] == "assistant":
        return "assistant", "\n".join(_texts(message["content"])).strip()
    return "user", _users_words(message["content"]) if entry["type"] == "user" else ""


def _is_from_host(entry: dict[str, Any]) -> bool:
    origin = (entry.get("origin") or {}).get("kind", "human")
    return origin != "human" or entry.get("rowSource") in HOSTS_OWN_SOURCES or any(map(entry.get, HOSTS_OWN_FLAGS))


def _users_words(content: str | list[dict[str, Any]]) -> str:
    words = []
    for text in map(without_notes, _texts(content)):
        if text.startswith("<command-") and (command := COMMAND.search(text)):
            words.append(f"{command[1]} {without_notes(command[2] or '')}")
        elif not any(form.match(text) for form in (HOST_NOTICE, HOSTS_OWN_TEXT, LIMIT_HAS_RESET)):
            words.append(text)
    return "\n".join(words).strip()


def _texts(content: str | list[dict[str, Any]]) -> list[str]:
    return [content] if isinstance(content, str) else [block["text"] for block in content if block["type"] == "text"]
