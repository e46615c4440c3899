"""Notes: search, edit, remove, and tidy in two steps."""

import os
from pathlib import Path
from typing import cast

from omc.core.errors import OmcError, UsageError
from omc.core.text import count
from omc.knowledge import documents, trash
from omc.knowledge.memory import tidy
from omc.knowledge.memory.notes import Note
from omc.knowledge.memory.store import Memory
from omc.web import drafting, latest
from omc.web.routes import PAGE_SIZE, Done, Missing, Page, Visit, action, page

MAX_GROUPS = 20
MAX_IN_A_GROUP = 200


@page("/memory")
def listing(visit: Visit) -> Page:
    memory, start = _memory(visit), visit.number("page") * PAGE_SIZE
    scope, kind = visit.choice("scope", ("all", "project", "global")), visit["type"] or None
    if query := visit["q"].strip():
        found = [(hit.note, hit.snippet) for hit in memory.recall(query, PAGE_SIZE, scope, kind)]
    else:
        found = [(note, note.content) for note in memory.notes(scope, kind, limit=start + PAGE_SIZE + 1)[start:]]
    context = {"found": found, "key": _key, "tidying": tidy.PURPOSES, "removed": trash.contents("memory")}
    # A search may ask an embedding model, which is not to be paid every few seconds.
    return Page("memory", context | {"warnings": memory.status()["problems"]}, 0 if query else 3)


@page("/memory/note/{key}")
def note(visit: Visit) -> Page:
    return Page("note", {"note": _note(_memory(visit), visit["key"]), "key": visit["key"]})


@action("/memory/add")
def add(visit: Visit) -> Done:
    tags = documents.tags(visit["tags"])
    return Done(str(_memory(visit).remember(visit["content"], visit["title"], tags, scope=visit["scope"] or None)))


@action("/memory/note/{key}/save")
def save(visit: Visit) -> Done:
    memory = _memory(visit)
    note = _note(memory, visit["key"])
    content = None if visit["content"].strip() == note.content else visit["content"]
    memory.edit(note.path, content, visit["title"], documents.tags(visit["tags"]), version=visit["version"])
    return Done("Saved.")


@action("/memory/note/{key}/remove")
def remove(visit: Visit) -> Done:
    memory = _memory(visit)
    note = _note(memory, visit["key"])
    return Done(f"Removed {note.title}.", "/memory", f"/memory/restore?batch={memory.forget(note.path)}")


@action("/memory/restore")
def restore(visit: Visit) -> Done:
    return Done(f"Undone: {trash.restore('memory', visit['batch'])['label']}")


@page("/memory/tidy/{how}")
def propose(visit: Visit) -> Page:
    how = _how(visit)
    proposal = latest.result_of(_proposal, visit.place.workspace, how, visit.number("days") if visit["days"] else None)
    context = {"how": how, "purpose": tidy.PURPOSES[how], "days": tidy.DAYS_LEFT_ALONE.get(how), "key": _key}
    return Page(
        "tidy", context | {"proposal": proposal, "models": drafting.models(visit.place)}, 3 if proposal else 0.3
    )


def _proposal(workspace: Path, how: tidy.Action, days: int | None) -> tuple[list[tuple[str, list[Note]]], int]:
    """The groups that fit in a form, and how many notes that leaves."""
    memory = Memory.at(workspace)
    proposed = tidy.propose(memory, how, "all", days)
    notes = {name: note for note in memory.notes("all") for name in (note.id, note.path)}
    groups = [(group.title, [notes[name] for name in group.ids[:MAX_IN_A_GROUP]]) for group in proposed[:MAX_GROUPS]]
    return groups, sum(len(group.ids) for group in proposed) - sum(len(notes) for _, notes in groups)


@action("/memory/tidy/{how}/draft")
def draft(visit: Visit) -> Done:
    materials = {
        f"content-{group}": "\n\n".join(f"# {n.title} ({documents.stamp(n.created)})\n\n{n.content}" for n in notes)
        for group, notes in _ticked(visit, _memory(visit)).items()
    }
    return drafting.draft(visit, drafting.MERGE, materials)


@action("/memory/tidy/{how}/do")
def carry_out(visit: Visit) -> Done:
    memory, how = _memory(visit), _how(visit)
    groups = [
        tidy.Group(tuple(note.path for note in notes), visit[f"title-{group}"], visit[f"content-{group}"].strip())
        for group, notes in _ticked(visit, memory).items()
    ]
    if not groups:
        raise UsageError("Nothing is ticked.")
    batch, notes = tidy.carry_out(memory, how, groups), count(sum(len(group.ids) for group in groups), "note")
    told = f"Removed {notes}." if how == "clear" else f"Merged {notes} into {len(groups)}."
    return Done(told, "/memory", f"/memory/restore?batch={batch}")


def _memory(visit: Visit) -> Memory:
    return Memory.at(visit.place.workspace)


def _how(visit: Visit) -> tidy.Action:
    return cast(tidy.Action, visit.choice("how", list(tidy.PURPOSES)))


def _ticked(visit: Visit, memory: Memory) -> dict[str, list[Note]]:
    """Each box holds its group, its note, and the version that the user saw."""
    groups: dict[str, list[Note]] = {}
    for box in visit.all("note"):
        group, key, version, *_ = *box.split(), "", "", ""
        if (note := _note(memory, key)).version != version:
            raise OmcError(
                f"Nothing was changed: {note.title} was edited after this proposal. Discard it to get a new one."
            )
        groups.setdefault(group, []).append(note)
    return {group: sorted(notes, key=lambda note: note.created) for group, notes in groups.items()}


def _key(note: Note) -> str:
    """Ids are not unique, and a file's name may be any bytes. Only a path that is in the index leads anywhere."""
    return os.fsencode(note.path).hex()


def _note(memory: Memory, key: str) -> Note:
    try:
        return memory.get(os.fsdecode(bytes.fromhex(key)))
    except (ValueError, UsageError):
        raise Missing("There is no such note. It may have been removed or merged.") from None
