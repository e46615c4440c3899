"""The tools' descriptions and schemas, from a cache, so that a conversation that calls none never imports them."""

import json
import os
from contextlib import suppress

from omc.hosts.compiled import cache_file
from omc.hosts.stamps import stamps
from omc.mcp.stdio import Json

FOLDER = os.path.dirname(__file__)


def described_tools() -> list[Json]:
    """Each tool as MCP lists it. The cache holds until a file of this package changes."""
    sources = stamps([os.path.join(FOLDER, name) for name in os.listdir(FOLDER) if name.endswith(".py")])
    with suppress(OSError, ValueError, LookupError, TypeError), open(cache_file(FOLDER, "tools"), "rb") as stream:
        cached = json.load(stream)
        if cached["stamps"] == sources:
            return list(cached["tools"])
    from pathlib import Path

    from omc.core.files import write_atomically
    from omc.mcp.registry import all_tools

    tools = [tool.described() for tool in all_tools().values()]
    with suppress(OSError):
        write_atomically(Path(cache_file(FOLDER, "tools")), json.dumps({"stamps": sources, "tools": tools}))
    return tools
