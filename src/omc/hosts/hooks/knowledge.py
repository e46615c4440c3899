"""Handlers that give a conversation preferences, memory and skills once each, and save a summary before it forgets."""

import json
import os
import zlib

from omc.hosts.hooks.event import CONTEXT_LIMIT, Answer, Event
from omc.knowledge.folders import note_folders

TAIL_BYTES = 400_000
DEFAULT_WINDOW = 200_000


def give_preferences(event: Event, answer: Answer) -> None:
    """Gives each agent the user's preferences once, and again when they have changed."""
    text = event.settings["preferences"]
    key = f"told preferences {event.text('agent_id')}"
    given_before = event.marks.get(key)
    digest = str(zlib.crc32(text.encode())) if text else ""
    if given_before == digest:
        return
    event.marks.set(key, digest)
    if given_before:
        answer.context.append("The preferences that you were given earlier no longer hold.")
    if text:
        answer.context.append(text)


def give_timeline(event: Event, answer: Answer) -> None:
    """Gives the list of recent notes once: at the start, or at the first prompt in a host without a start event."""
    if note_folders(event.settings["project"]) and event.marks.first_time("timeline"):
        from omc.knowledge.memory.store import Memory
        from omc.knowledge.memory.timeline import timeline

        answer.context += filter(None, [timeline(Memory.of(event.settings))])


def give_skills(event: Event, answer: Answer) -> None:
    """Gives the learned skills whose triggers the prompt matches, as far as they fit."""
    prompt = event.prompt
    enabled = [skill for skill in event.settings["skills"] if skill["name"] not in event.settings["disabledSkills"]]
    if not enabled:
        return
    from omc.hosts.prompts import HOST_NOTICE
    from omc.knowledge.triggers import triggered

    if HOST_NOTICE.match(prompt):
        return
    not_given = [skill for skill in enabled if not event.marks.get(f"told {skill['path']}")]
    for skill in triggered(prompt, not_given):
        from omc.knowledge.skills import as_brief

        brief = as_brief(skill["path"])
        fits = sum(len(text) + 2 for text in (*answer.context, brief)) < CONTEXT_LIMIT
        if fits and event.marks.first_time(skill["path"]):
            answer.context.append(brief)


def save_when_full(event: Event, answer: Answer) -> None:
    """Saves a summary once the context window is fuller than `memory.autoSaveThreshold` percent."""
    threshold = event.settings["memory"]["autoSaveThreshold"]
    window = (event.fields.get("context_window") or {}).get("context_window_size") or DEFAULT_WINDOW
    is_full = threshold and 100 * _tokens_in_context(event.text("transcript_path")) >= threshold * window
    if is_full and event.marks.first_time("summary"):
        save_summary(event, answer)


def save_summary(event: Event, _: Answer) -> None:
    if not event.text("agent_id"):
        from omc.knowledge.memory.store import Memory
        from omc.knowledge.summaries import save

        memory, earlier = Memory.of(event.settings), event.marks.get("summary note")
        event.marks.set("summary note", save(memory, event.conversation, event.text("compact_summary"), earlier))


def _tokens_in_context(transcript: str) -> int:
    """The input tokens of the transcript's last request, or 0 if there was none since the last compaction."""
    if not os.path.isfile(transcript):
        return 0
    with open(transcript, "rb") as file:
        file.seek(max(0, os.path.getsize(transcript) - TAIL_BYTES))
        lines = file.read(TAIL_BYTES).split(b"\n")
    for line in reversed(lines):
        if b'"compact_boundary"' in line:
            break
        if b'"usage"' in line:
            try:
                usage = json.loads(line)["message"]["usage"]
                return int(sum(tokens or 0 for name, tokens in usage.items() if "input_tokens" in name))
            except (ValueError, LookupError, TypeError, AttributeError):
                continue
    return 0
