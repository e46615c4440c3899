"""Gives a conversation what earlier ones learned, each thing once, and saves what it is about to forget."""

import json
import os
import zlib

from omc.hosts.hooks.event import CONTEXT_LIMIT, Answer, Event
from omc.knowledge.folders import note_folders

TAIL_BYTES = 400_000
USUAL_WINDOW = 200_000


def give_preferences(event: Event, answer: Answer) -> None:
    """And again when they have changed."""
    text, key = event.settings["preferences"], f"told preferences {event.text('agent_id')}"
    told, digest = event.marks.get(key), text and str(zlib.crc32(text.encode()))
    if told != digest:
        event.marks.set(key, digest)
        answer.context += filter(None, [told and "The preferences that you were given earlier no longer hold.", text])


def give_timeline(event: Event, answer: Answer) -> None:
    """At the first prompt, in a host that tells of no start."""
    if note_folders(event.settings["project"]) and event.marks.first_time("timeline"):
        from omc.knowledge.memory.store import Memory
        from omc.knowledge.memory.timeline import timeline

        answer.context += filter(None, [timeline(Memory.of(event.settings))])


def give_skills(event: Event, answer: Answer) -> None:
    prompt = event.text("prompt")
    waiting = [skill for skill in event.settings["skills"] if skill["name"] not in event.settings["disabledSkills"]]
    if not waiting:
        return
    from omc.hosts.hooks.modes import NOT_THE_USERS
    from omc.knowledge.triggers import triggered

    untold = [skill for skill in waiting if not event.marks.get(f"told {skill['path']}")]
    for skill in () if NOT_THE_USERS.match(prompt) else triggered(prompt, untold):
        from omc.knowledge.skills import as_brief

        brief = as_brief(skill["path"])
        fits = sum(len(text) + 2 for text in (*answer.context, brief)) < CONTEXT_LIMIT
        if fits and event.marks.first_time(skill["path"]):
            answer.context.append(brief)


def save_when_full(event: Event, answer: Answer) -> None:
    threshold = event.settings["memory"]["autoSaveThreshold"]
    window = (event.fields.get("context_window") or {}).get("context_window_size") or USUAL_WINDOW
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
    """As of the last request since the last compaction."""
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
                return int(sum(n or 0 for k, n in json.loads(line)["message"]["usage"].items() if "input_tokens" in k))
            except (ValueError, LookupError, TypeError, AttributeError):
                continue
    return 0
