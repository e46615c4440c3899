"""Tools that read past conversations. A model sees those of its own project, and no others."""

from pathlib import Path
from typing import Any

from omc.mcp.caller import Caller
from omc.mcp.memory import Limit
from omc.mcp.registry import tool

PAGE_CHARACTERS = 40_000


@tool(read_only=True)
def session_list(caller: Caller, limit: Limit = 20, since: str = "") -> object:
    """List this project's conversations, latest first. since is a date, or a span such as 7d."""
    from omc.knowledge import dates
    from omc.knowledge.history import conversations

    return conversations.listing(_project(caller), dates.parse_since(since), limit)


@tool(read_only=True)
def session_read(caller: Caller, session_id: str, offset: int = 0, limit: Limit = 50, tools: bool = False) -> str:
    """Read a conversation's messages. A negative offset counts from the end; tools adds calls and errors."""
    from omc.core.text import clip
    from omc.knowledge.history import conversations

    page = _require_same_project(caller, conversations.read(session_id, offset, limit, tools))
    room = PAGE_CHARACTERS // (len(page["messages"]) or 1)
    lines = [f"{each['tool'] or each['role']}: {clip(each['text'], room)}" for each in page["messages"]]
    return "\n\n".join([f"{page['title']} ({len(lines)} of {page['total']} messages, from {page['offset']})", *lines])


@tool(read_only=True)
def session_search(caller: Caller, query: str, session_id: str = "", limit: Limit = 10) -> object:
    """Search what was said and run in this project's conversations."""
    from omc.knowledge.history import conversations

    return conversations.search(query, _project(caller), limit=limit, name=session_id)


@tool(read_only=True)
def session_info(caller: Caller, session_id: str) -> object:
    """Summarise a conversation: its prompts, files, tools, tokens and subagents."""
    from omc.knowledge.history import conversations

    return _require_same_project(caller, conversations.info(session_id))


def _project(caller: Caller) -> Path:
    return Path(caller.settings["project"])


def _require_same_project(caller: Caller, about: dict[str, Any]) -> dict[str, Any]:
    from omc.core.errors import UsageError

    if about["project"] != caller.settings["project"]:
        raise UsageError("That conversation belongs to another project. The user can read it with `omc session show`.")
    return about
