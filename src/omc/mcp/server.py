"""Serves the tools on stdio. Hooks that fire on every tool call come in here too, so that they start no process.

A conversation waits for this server to start, so the tools and their libraries are imported at the first call.
"""

import gc
import json
import os
from collections import OrderedDict
from functools import cached_property, partial

from omc.core.errors import OmcError, unknown_name
from omc.core.text import clip
from omc.hosts.compiled import is_switched_off
from omc.hosts.events import HOOK_TOOL
from omc.hosts.hooks import handle
from omc.hosts.hooks.event import Event, log_fault
from omc.hosts.hooks.routes import event_fields
from omc.mcp import protocol
from omc.mcp.caller import Caller
from omc.mcp.event_loop import EventLoop
from omc.mcp.stdio import Connection, Json
from omc.mcp.tool_list import described_tools

RESULT_LIMIT = 60_000
CALLS_REMEMBERED = 200


class Tools:
    """Lists and calls the tools that this server's agent may use."""

    def __init__(self, event_loop: EventLoop) -> None:
        self._event_loop = event_loop
        self._default = Caller(os.getcwd(), os.environ.get("CLAUDE_CODE_SESSION_ID") or os.urandom(16).hex())
        self._callers: OrderedDict[str, Caller] = OrderedDict()
        """By tool use id. A call does not name its conversation or agent, but the hook before it does."""

    def listed(self) -> list[Json]:
        return list(self._enabled.values())

    def call(self, name: str, arguments: Json, meta: Json) -> Json:
        if name == HOOK_TOOL:
            return _result(self._hook(Event(event_fields(arguments))))
        caller = self._callers.pop(str(meta.get("claudecode/toolUseId")), self._default)
        try:
            if name not in self._enabled:
                raise unknown_name("tool", name, self._enabled)
            from omc.mcp.registry import all_tools

            return _result(all_tools()[name].call(caller, arguments, self._event_loop))
        except Exception as error:
            from omc.core.redact import redact

            if not isinstance(error, OmcError | OSError):
                log_fault(f"tool {name}")
            return _result(redact(str(error) or repr(error)), is_error=True)

    def _hook(self, event: Event) -> Json:
        if event.name == "PreToolUse" and event.conversation:
            self._callers[event.text("tool_use_id")] = Caller(event.cwd, event.conversation, event.text("agent_id"))
            if len(self._callers) > CALLS_REMEMBERED:
                self._callers.popitem(last=False)
        return handle(event).as_json(event)

    @cached_property
    def _enabled(self) -> dict[str, Json]:
        """The tools that the settings and this agent's permission level allow, by name."""
        if is_switched_off():
            return {}
        disabled = self._default.settings["disabledTools"]
        level = os.environ.get("OMC_LEVEL")
        if level == "workspace":
            from omc.agents.rules import OUR_TOOLS

            disabled = [*disabled, *OUR_TOOLS["bash"]]  # they would run programs outside the worker's sandbox
        tools = [tool for tool in described_tools() if tool["name"] not in disabled]
        if level == "read-only":
            tools = [tool for tool in tools if tool["annotations"]["readOnlyHint"]]
        if allowed := os.environ.get("OMC_TOOLS", "").split():
            tools = [tool for tool in tools if tool["name"] in allowed]
        return {tool["name"]: tool for tool in tools}


def serve() -> None:
    gc.set_threshold(50_000)  # a quarter of a tool's first call would go to collections during its imports
    event_loop = EventLoop()
    Connection(partial(protocol.answer, Tools(event_loop))).serve()
    event_loop.close()
    os._exit(0)  # Python would wait for the threads of cancelled calls, and the host for Python


def _result(value: object, is_error: bool = False) -> Json:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    shown = clip(text, RESULT_LIMIT).encode(errors="replace").decode()
    return {"content": [{"type": "text", "text": shown}], "isError": is_error}
