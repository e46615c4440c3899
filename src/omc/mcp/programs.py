"""Tools that drive other programs: a private tmux server, and the MCP servers that skills bring."""

from typing import Annotated, Any

from pydantic import Field

from omc.mcp.caller import Caller
from omc.mcp.code import scope_of
from omc.mcp.registry import tool


@tool(destructive=True, reaches_out=True)
def interactive_bash(caller: Caller, tmux_command: Annotated[str, Field(max_length=15_000)]) -> str:
    """Run a tmux command on a private server, to drive a REPL, debugger or TUI. Its sessions end with this one.

    Such as `new-session -d -s app`, `send-keys -t app 'python -m pdb x.py' Enter`, `capture-pane -p -t app`.
    """
    from omc.tools import terminal

    return terminal.run(scope_of(caller), tmux_command)


@tool(destructive=True, reaches_out=True)
async def skill_mcp(
    caller: Caller,
    mcp_name: str = "",
    tool_name: str = "",
    resource_name: str = "",
    prompt_name: str = "",
    arguments: dict[str, Any] | None = None,
) -> str:
    """Use an MCP server that a skill brings: call a tool, read a resource by its URI, or get a prompt.

    With mcp_name alone, lists what that server offers. With no arguments, lists the servers.
    """
    from omc.tools.servers import calls

    return await calls.use(scope_of(caller), mcp_name, tool_name, resource_name, prompt_name, arguments or {})
