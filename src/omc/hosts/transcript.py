"""Reads what was said just before a mode started, so that a reviewer can understand a goal such as "do that"."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress

from omc.core.redact import redact
from omc.core.text import clip, plain

READ_BYTES = 1_000_000
MESSAGES = 4
MESSAGE_LIMIT = 2500


def recent_exchange(transcript: str) -> str:
    """The last few messages in a Claude Code transcript, with secrets masked. Empty if it cannot be read."""
    try:
        with open(transcript, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - READ_BYTES))
            lines = file.read(READ_BYTES).splitlines()
    except OSError:
        return ""
    return redact("\n\n".join(list(_messages(lines))[-MESSAGES:]))


def _messages(lines: list[bytes]) -> Iterator[str]:
    for line in lines:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            entry = json.loads(line)
            content = entry["message"]["content"]
            text = content if isinstance(content, str) else "\n".join(b["text"] for b in content if b["type"] == "text")
            if text.strip() and not (entry.get("isMeta") or entry.get("isSidechain") or text.startswith("<")):
                # Indented, so that no line of the model's can pass for a message of the user's.
                indented = "\n  ".join(clip(plain(text), MESSAGE_LIMIT).splitlines())
                yield f"{entry['type']}: {indented}"
