"""Merges or removes notes in two steps: `propose` changes nothing, and `carry_out` takes the groups the user chose."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Literal

from omc.core.errors import UsageError
from omc.knowledge import trash, words
from omc.knowledge.memory.notes import Note
from omc.knowledge.memory.store import Memory

Action = Literal["compact", "summarize", "daily", "clear"]
PURPOSES: dict[Action, str] = {
    "compact": "Merge notes that say much the same.",
    "summarize": "Merge session summaries over a week old into one for each month.",
    "daily": "Merge each day's session summaries into one.",
    "clear": "Remove exact duplicates, and session summaries over 90 days old.",
}
RELATED_OVERLAP = 0.4
MAX_IN_A_GROUP = 30
MAX_COMPARED = 2000
DAYS_LEFT_ALONE = {"summarize": 7, "clear": 90}


@dataclass(frozen=True)
class Group:
    """Notes to be merged into one, or removed together."""

    ids: tuple[str, ...]
    """The notes' ids, or their paths where two notes have the same id."""
    title: str = ""
    """The title of the merged note, or for `clear` the reason for removing them."""
    content: str = ""
    """The new note's text. If left out, it is all of theirs, with no paragraph twice."""

    def about(self) -> dict[str, object]:
        """The proposal as JSON."""
        return {"ids": self.ids, "title": self.title}


def propose(memory: Memory, action: Action, scope: str | None = None, days: int | None = None) -> list[Group]:
    """The groups that the action would work on. Session summaries of the last `days` are left alone."""
    everything = Counter(note.id for note in memory.notes("all"))
    notes = [replace(note, id=note.path) if everything[note.id] > 1 else note for note in memory.notes(scope)]
    limit = time.time() - 86_400 * (DAYS_LEFT_ALONE.get(action, 0) if days is None else days)
    sessions = [note for note in notes if note.type == "session" and note.created <= limit]
    if action == "compact":
        return _groups_of_related([note for note in notes if note.type == "note"][:MAX_COMPARED])
    if action == "clear":
        same = attrgetter("scope", "type", "title", "digest")
        first = {same(note): note for note in notes}
        repeats = [note for note in notes if first[same(note)] is not note]
        reasons = {"Exact duplicates": repeats, "Old session summaries": [n for n in sessions if n not in repeats]}
        return [Group(tuple(note.id for note in found), reason) for reason, found in reasons.items() if found]
    period = "%F" if action == "daily" else "%B %Y"
    return _grouped_by(sessions, lambda note: f"Sessions of {time.strftime(period, time.localtime(note.created))}")


def carry_out(memory: Memory, action: Action, groups: Sequence[Group]) -> str:
    """Merges each group, or for `clear` only removes it. Returns the id that restores the originals."""
    members = [[memory.get(note_id) for note_id in group.ids] for group in groups]
    paths = [Path(note.path) for notes in members for note in notes]
    if not (members and all(members)) or len(set(paths)) < len(paths):
        raise UsageError("Give at least one group, each with its ids, and name no note twice.")
    if action != "clear" and any(len({note.scope for note in notes}) > 1 for notes in members):
        raise UsageError("A project's notes and global ones cannot be merged.")
    made: list[Path] = []
    try:
        if action != "clear":
            for group, notes in zip(groups, members, strict=True):
                made.append(Path(_merge(memory, group, sorted(notes, key=lambda note: note.created)).path))
    except BaseException:
        for path in made:
            path.unlink()
        raise
    return trash.discard("memory", f"{action} {len(paths)} notes", paths, made)


def _merge(memory: Memory, group: Group, notes: list[Note]) -> Note:
    seen: set[str] = set()
    parts = []
    for note in notes:
        # A block of code is one paragraph, so that none loses a line that another has too.
        paragraphs = re.findall(r"(?s)(?:```.*?```|(?!\n\s*\n).)+", note.content)
        new = [text.strip("\n") for text in paragraphs if text.strip() and text.strip() not in seen]
        if new or note.title not in seen:
            parts += [f"## {note.title} ({time.strftime('%F', time.localtime(note.created))})", *new]
        seen.update(map(str.strip, paragraphs), [note.title])
    tags = [tag for note in notes for tag in note.tags if tag != "near-duplicate"]
    last = notes[-1]
    kind = "session" if any(note.type == "session" for note in notes) else "note"
    content = group.content or "\n\n".join(parts)
    return memory.write(content, group.title or last.title, tags, last.category, kind, last.scope, last.created)


def _grouped_by(notes: list[Note], title: Callable[[Note], str]) -> list[Group]:
    found = defaultdict(list)
    for note in notes:
        found[note.scope, title(note)].append(note.id)
    return [Group(tuple(ids[:MAX_IN_A_GROUP]), name) for (_, name), ids in found.items() if len(ids) > 1]


def _groups_of_related(notes: list[Note]) -> list[Group]:
    terms = {note.path: set(words.terms(f"{note.title} {note.content}").split()) - words.STOP_WORDS for note in notes}
    groups = []
    while notes:
        leader, *notes = notes
        ours = terms[leader.path]
        related = (note for note in notes if note.scope == leader.scope and _are_related(ours, terms[note.path]))
        if near := {note.path: note.id for note in islice(related, MAX_IN_A_GROUP - 1)}:
            groups.append(Group((leader.id, *near.values()), leader.title))
            notes = [note for note in notes if note.path not in near]
    return groups


def _are_related(terms: set[str], other_terms: set[str]) -> bool:
    shared = len(terms & other_terms)
    return shared > RELATED_OVERLAP * (len(terms) + len(other_terms) - shared)
