"""Keeps a note of a conversation whose context is about to be compacted."""

import re
from pathlib import Path

from omc.core.errors import UsageError
from omc.core.text import clip
from omc.knowledge.history import conversations
from omc.knowledge.memory.notes import digest_of
from omc.knowledge.memory.store import Memory

HOSTS_SUMMARY_LIMIT = 20_000


def save(memory: Memory, conversation: str, hosts_summary: str, earlier: str) -> str:
    """Saves a conversation's summary as a note, and returns what to pass as `earlier` next time.

    A summary takes the place of the one before, unless that was edited or holds what the host's model wrote.
    """
    try:
        about = conversations.info(conversation, only_this=True)
    except UsageError:  # the host keeps no transcript of it
        return earlier
    written = clip(re.sub(r"(?s)<analysis>.*?</analysis>|</?summary>", "", hosts_summary).strip(), HOSTS_SUMMARY_LIMIT)
    source = f"`omc session show {conversation}` has the whole conversation."
    content = "\n\n".join(filter(None, [conversations.summary(about), written, source]))
    note = memory.write(content, about["title"], ["auto-capture"], "session", "session")
    digest, _, path = earlier.partition(" ")
    old = Path(path)
    if path != note.path and old.is_file() and digest_of(old.read_text(errors="replace")) == digest:
        old.unlink()
    return "" if written else f"{digest_of(Path(note.path).read_text(errors='replace'))} {note.path}"
