"""The memory pages: search, edit and remove notes, and propose and carry out tidying."""

import os
from pathlib import Path
from typing import cast

from omc.core.errors import OmcError, UsageError
from omc.core.text import count
from omc.knowledge import dates, documents, trash
from omc.knowledge.memory import tidy
from omc.knowledge.memory.notes import Note
from omc.knowledge.memory.store import Memory
from omc.web import background, drafting
from omc.web.routes import PAGE_SIZE, ActionResult, NotFound, Page, PageRequest, action, page

MAX_GROUPS = 20
MAX_IN_A_GROUP = 200


@page("/memory")
def listing(request: PageRequest) -> Page:
    memory = _memory(request)
    start = request.number("page") * PAGE_SIZE
    scope = request.choice("scope", ("all", "project", "global"))
    kind = request["type"] or None
    if query := request["q"].strip():
        found = [(hit.note, hit.snippet) for hit in memory.recall(query, PAGE_SIZE, scope, kind)]
    else:
        found = [(note, note.content) for note in memory.notes(scope, kind, limit=start + PAGE_SIZE + 1)[start:]]
    removed = trash.contents("memory", memory.roots())
    context = {"found": found, "key": _key, "tidying": tidy.PURPOSES, "removed": removed}
    # A search may ask an embedding model, which costs money, so its page does not reload itself.
    return Page("memory", context | {"warnings": memory.status()["problems"]}, 0 if query else 3)


@page("/memory/note/{key}")
def note(request: PageRequest) -> Page:
    return Page("note", {"note": _note(_memory(request), request["key"]), "key": request["key"]})


@action("/memory/add")
def add(request: PageRequest) -> ActionResult:
    tags = documents.tags(request["tags"])
    return ActionResult(
        str(_memory(request).remember(request["content"], request["title"], tags, scope=request["scope"] or None))
    )


@action("/memory/note/{key}/save")
def save(request: PageRequest) -> ActionResult:
    memory = _memory(request)
    note = _note(memory, request["key"])
    content = None if request["content"].strip() == note.content else request["content"]
    memory.edit(note.path, content, request["title"], documents.tags(request["tags"]), version=request["version"])
    return ActionResult("Saved.")


@action("/memory/note/{key}/remove")
def remove(request: PageRequest) -> ActionResult:
    memory = _memory(request)
    note = _note(memory, request["key"])
    return ActionResult(f"Removed {note.title}.", "/memory", f"/memory/restore?batch={memory.forget(note.path)}")


@action("/memory/restore")
def restore(request: PageRequest) -> ActionResult:
    return ActionResult(f"Undone: {trash.restore('memory', request['batch'])['label']}")


@page("/memory/tidy/{how}")
def propose(request: PageRequest) -> Page:
    how = _tidy_action(request)
    proposal = background.latest_result(
        _proposal, request.place.workspace, how, request.number("days") if request["days"] else None
    )
    context = {"how": how, "purpose": tidy.PURPOSES[how], "days": tidy.DAYS_LEFT_ALONE.get(how), "key": _key}
    return Page(
        "tidy", context | {"proposal": proposal, "models": drafting.models(request.place)}, 3 if proposal else 0.3
    )


def _proposal(workspace: Path, how: tidy.Action, days: int | None) -> tuple[list[tuple[str, list[Note]]], int]:
    """The proposed groups that fit in a form, and the number of notes that are left out."""
    memory = Memory.at(workspace)
    proposed = tidy.propose(memory, how, "all", days)
    notes = {name: note for note in memory.notes("all") for name in (note.id, note.path)}
    groups = [(group.title, [notes[name] for name in group.ids[:MAX_IN_A_GROUP]]) for group in proposed[:MAX_GROUPS]]
    return groups, sum(len(group.ids) for group in proposed) - sum(len(notes) for _, notes in groups)


@action("/memory/tidy/{how}/draft")
def draft(request: PageRequest) -> ActionResult:
    materials = {
        f"content-{group}": "\n\n".join(f"# {n.title} ({dates.iso_time(n.created)})\n\n{n.content}" for n in notes)
        for group, notes in _selected_groups(request, _memory(request)).items()
    }
    return drafting.draft(request, drafting.MERGE, materials)


@action("/memory/tidy/{how}/do")
def carry_out(request: PageRequest) -> ActionResult:
    memory, how = _memory(request), _tidy_action(request)
    groups = [
        tidy.Group(tuple(note.path for note in notes), request[f"title-{group}"], request[f"content-{group}"].strip())
        for group, notes in _selected_groups(request, memory).items()
    ]
    if not groups:
        raise UsageError("Nothing is ticked.")
    batch = tidy.carry_out(memory, how, groups)
    notes = count(sum(len(group.ids) for group in groups), "note")
    message = f"Removed {notes}." if how == "clear" else f"Merged {notes} into {len(groups)}."
    return ActionResult(message, "/memory", f"/memory/restore?batch={batch}")


def _memory(request: PageRequest) -> Memory:
    return Memory.at(request.place.workspace)


def _tidy_action(request: PageRequest) -> tidy.Action:
    return cast(tidy.Action, request.choice("how", list(tidy.PURPOSES)))


def _selected_groups(request: PageRequest, memory: Memory) -> dict[str, list[Note]]:
    """The ticked notes by group. Each checkbox's value is a group, a note's key, and the version shown."""
    groups: dict[str, list[Note]] = {}
    for box in request.all("note"):
        group, key, version, *_ = *box.split(), "", "", ""
        if (note := _note(memory, key)).version != version:
            raise OmcError(
                f"Nothing was changed: {note.title} was edited after this proposal. Discard it to get a new one."
            )
        groups.setdefault(group, []).append(note)
    return {group: sorted(notes, key=lambda note: note.created) for group, notes in groups.items()}


def _key(note: Note) -> str:
    """A note's name in URLs: its path in hex, since ids are not unique and a file's name may be any bytes.

    Only a path that is in the index can be opened by it.
    """
    return os.fsencode(note.path).hex()


def _note(memory: Memory, key: str) -> Note:
    try:
        return memory.get(os.fsdecode(bytes.fromhex(key)))
    except (ValueError, UsageError):
        raise NotFound("There is no such note. It may have been removed or merged.") from None
