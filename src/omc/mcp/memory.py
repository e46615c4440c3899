"""Tools for notes, preferences and learned skills."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from omc.mcp.caller import Caller
from omc.mcp.registry import tool

if TYPE_CHECKING:
    from omc.knowledge.memory.store import Memory

Words = Annotated[tuple[str, ...], BeforeValidator(lambda given: given.split(",") if isinstance(given, str) else given)]
Limit = Annotated[int, Field(ge=1, le=200)]
Kind = Literal["note", "session"]
ReadScope = Literal["project", "global", "all"]


class Merge(BaseModel):
    ids: tuple[str, ...]
    title: str = ""
    content: str = ""


@tool()
def remember(
    caller: Caller,
    content: str,
    title: str = "",
    tags: Words = (),
    category: str = "",
    type: Kind = "note",
    scope: Literal["project", "global"] | None = None,
) -> str:
    """Save what a later conversation should know and could not read from the code: a decision, a convention, a cause.

    category: architecture, convention, decision, debugging, workflow, pattern or reference.
    """
    return str(_memory(caller).remember(content, title, tags, category, type, scope))


@tool(read_only=True)
def recall(
    caller: Caller, query: str, limit: Limit = 5, type: Kind | None = None, scope: ReadScope | None = None
) -> str:
    """Search the notes of earlier work. Gives snippets, best first; get_memory reads a whole note."""
    memory = _memory(caller)
    hits = [hit.about() for hit in memory.recall(query, limit, scope, type)]
    lines = [
        f"{hit['title']} (id {hit['id']}, {hit['created'][:10]}, score {hit['score']:.2f})\n{hit['snippet']}"
        for hit in hits
    ]
    return "\n\n".join([*(lines or ["No note matches."]), *memory.warnings])


@tool(read_only=True)
def get_memory(caller: Caller, id: str) -> dict[str, Any]:
    """Read one note."""
    return _memory(caller).get(id).with_content()


@tool(destructive=True)
def forget(caller: Caller, id: str) -> str:
    """Remove one note."""
    return f"Removed. `omc memory restore {_memory(caller).forget(id)}` brings it back."


@tool(read_only=True)
def list_memories(
    caller: Caller,
    type: Kind | None = None,
    scope: ReadScope | None = None,
    after: str = "",
    before: str = "",
    limit: Limit = 20,
) -> str:
    """List notes, newest first. after and before are dates, or spans such as 7d."""
    from omc.knowledge.dates import parse_since

    notes = _memory(caller).notes(scope, type, parse_since(after), parse_since(before), limit)
    lines = (
        f"{n.title} (id {n.id}, {n.scope} {n.type}, {n.about()['created'][:10]}) {', '.join(n.tags)}" for n in notes
    )
    return "\n".join(map(str.strip, lines)) or "There are no such notes."


@tool(read_only=True)
def memory_status(caller: Caller) -> dict[str, Any]:
    """Count the notes, and say how they are searched and which files cannot be read."""
    return _memory(caller).status()


@tool(destructive=True)
def compact_memories(
    caller: Caller,
    mode: Literal["analyze", "execute"] = "analyze",
    action: Literal["compact", "summarize", "daily", "clear"] = "compact",
    scope: ReadScope | None = None,
    groups: tuple[Merge, ...] = (),
) -> object:
    """Tidy memory. analyze proposes groups and changes nothing. execute takes the groups that the user agreed to.

    Each group becomes one note, with your content or else all of their text; clear only removes.
    """
    from omc.knowledge.memory import tidy

    if mode == "analyze":
        return {"groups": [group.about() for group in tidy.propose(_memory(caller), action, scope)]}
    batch = tidy.carry_out(_memory(caller), action, [tidy.Group(**dict(group)) for group in groups])
    return f"Done. `omc memory restore {batch}` brings the originals back."


@tool()
def add_preference(caller: Caller, rule: str, scope: Literal["global", "project"] = "global") -> str:
    """Save an always or never rule that the user stated. Every later conversation is given it."""
    from omc.knowledge import preferences

    return f"Saved as {preferences.add(_memory(caller).project, rule, scope).id}."


@tool(read_only=True)
def list_preferences(caller: Caller) -> object:
    """List the user's rules, with their ids."""
    from omc.knowledge import preferences

    return list(map(vars, preferences.all_of(_memory(caller).project)))


@tool(destructive=True)
def delete_preference(caller: Caller, id: str) -> str:
    """Remove one of the user's rules."""
    from omc.knowledge import preferences

    return f"Removed: {preferences.remove(_memory(caller).project, id).preference.rule}"


@tool()
def add_skill(
    caller: Caller,
    name: str,
    description: str,
    triggers: Words,
    body: str,
    scope: Literal["project", "user"] = "project",
) -> str:
    """Save a hard-won procedure, to be given to any later prompt that holds a trigger. Vague ones are refused."""
    from omc.knowledge import skills
    from omc.project.place import locate

    return f"Saved {skills.add(locate(caller.cwd), name, description, triggers, body, scope, 'extracted').path}"


def _memory(caller: Caller) -> "Memory":
    from omc.hosts.compiled import settings_for
    from omc.knowledge.memory.store import Memory

    return Memory.of(settings_for(caller.cwd))
