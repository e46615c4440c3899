"""Serves the tools on stdio. Hooks that fire on every tool call come in here too, so that they start no process."""

import inspect
import json
import os
import uuid
from collections import OrderedDict
from functools import partial
from typing import Any

import anyio
import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import ValidationError

from omc.agents.rules import OUR_TOOLS
from omc.core.errors import OmcError, unknown_name
from omc.core.text import clip
from omc.hosts.compiled import is_switched_off
from omc.hosts.events import HOOK_TOOL
from omc.hosts.hooks import handle
from omc.hosts.hooks.event import Event, log_fault
from omc.hosts.hooks.routes import event_fields
from omc.mcp.registry import Caller, Tool, all_tools
from omc.tools.cancellation import awaited_call

RESULT_LIMIT = 60_000
CALLS_REMEMBERED = 200


class Tools:
    """The server's handlers for listing and calling tools."""

    def __init__(self) -> None:
        self._default = Caller(conversation=os.environ.get("CLAUDE_CODE_SESSION_ID") or uuid.uuid4().hex)
        self._callers: OrderedDict[str, Caller] = OrderedDict()
        """By tool use id. A call does not name its conversation or agent, but the hook before it does."""

    async def list_tools(self, _context: Any, _params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(tool) for tool in self._enabled().values()])

    async def call_tool(self, _context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        arguments = params.arguments or {}
        if params.name == HOOK_TOOL:
            return _result(await self._hook(Event(event_fields(arguments))))
        caller = self._callers.pop(str((params.meta or {}).get("claudecode/toolUseId")), self._default)
        try:
            if not (tool := self._enabled().get(params.name)):
                raise unknown_name("tool", params.name, self._enabled())
            call = partial(tool.function, caller, **dict(tool.arguments.model_validate(arguments)))
            is_async = inspect.iscoroutinefunction(tool.function)
            with awaited_call():
                return _result(await (call() if is_async else anyio.to_thread.run_sync(call, abandon_on_cancel=True)))
        except ValidationError as error:
            from omc.config.validate import problems

            return _result(" ".join(problems(error)), is_error=True)
        except Exception as error:
            from omc.core.redact import redact

            if not isinstance(error, OmcError | OSError):
                log_fault(f"tool {params.name}")
            return _result(redact(str(error) or repr(error)), is_error=True)

    async def _hook(self, event: Event) -> dict[str, Any]:
        if event.name == "PreToolUse" and event.conversation:
            self._callers[event.text("tool_use_id")] = Caller(event.cwd, event.conversation, event.text("agent_id"))
            if len(self._callers) > CALLS_REMEMBERED:
                self._callers.popitem(last=False)
        return (await anyio.to_thread.run_sync(handle, event)).as_json(event)

    def _enabled(self) -> dict[str, Tool]:
        """The tools that the settings and this agent's permission level allow."""
        if is_switched_off():
            return {}
        disabled = self._default.settings["disabledTools"]
        level = os.environ.get("OMC_LEVEL")
        allowed = os.environ.get("OMC_TOOLS", "").split()
        only_reads = level == "read-only"
        if level == "workspace":  # they would run programs outside the worker's sandbox
            disabled = [*disabled, *OUR_TOOLS["bash"]]
        return {
            name: tool
            for name, tool in all_tools().items()
            if name not in disabled and (tool.read_only or not only_reads) and (name in allowed or not allowed)
        }


def serve() -> None:
    tools = Tools()
    server = Server("omc", on_list_tools=tools.list_tools, on_call_tool=tools.call_tool)

    async def run() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(run)


def _described(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=tool.read_only, destructive_hint=tool.destructive, open_world_hint=tool.reaches_out
    )
    schema = tool.arguments.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    return types.Tool(name=tool.name, description=inspect.getdoc(tool.function), input_schema=schema, annotations=hints)


def _result(value: object, is_error: bool = False) -> types.CallToolResult:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    shown = clip(text, RESULT_LIMIT).encode(errors="replace").decode()
    return types.CallToolResult(content=[types.TextContent(type="text", text=shown)], is_error=is_error)
