"""Enforces a role's level and rules on a Deep Agents agent, whose own permissions cannot be used with a shell."""

import os
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import ToolMessage

from omc.agents.rules import decide
from omc.core.shell import commands

READING_TOOLS = frozenset({"ls", "read_file", "glob", "grep"})
EDITING_TOOLS = frozenset({"write_file", "edit_file", "delete"})
CLAUDE_TOOL_NAMES = {"execute": "Bash", **dict.fromkeys(EDITING_TOOLS, "Edit")}
"""A role's rules are written in terms of Claude Code's tools."""
REFUSAL = "Not allowed:"


class Limits(AgentMiddleware[Any, Any, Any]):
    """Middleware that hides the tools which a role may not use, and refuses the calls that it may not make."""

    def __init__(
        self,
        root: str,
        *,
        only_reads: bool,
        rules: Mapping[str, Any],
        allowed_commands: Sequence[str] | None = None,
        hidden: Sequence[str] = (),
        read_only_folders: Sequence[str] = (),
    ) -> None:
        self._root = root
        self._only_reads = only_reads
        self._rules = rules
        self._allowed = allowed_commands
        self._hidden = hidden
        self._read_only_folders = tuple(read_only_folders)

    def wrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        return handler(request.override(tools=[tool for tool in request.tools if self._has(getattr(tool, "name", ""))]))

    async def awrap_model_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        return await self.wrap_model_call(request, handler)

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        try:
            return self._refusal(request.tool_call) or handler(self._with_virtual_paths(request))
        except (ValueError, OSError) as error:
            return _answer_to_failed(request.tool_call, error)

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        try:
            return self._refusal(request.tool_call) or await handler(self._with_virtual_paths(request))
        except (ValueError, OSError) as error:
            return _answer_to_failed(request.tool_call, error)

    def _has(self, tool: str) -> bool:
        return tool in READING_TOOLS if self._only_reads else tool not in self._hidden

    def _refusal(self, call: Mapping[str, Any]) -> ToolMessage | None:
        tool, arguments = call["name"], call["args"]
        claude_tool = CLAUDE_TOOL_NAMES.get(tool, "")
        is_outside = os.path.normpath(str(arguments.get("file_path"))).startswith(self._read_only_folders)
        why = ""
        if (
            not self._has(tool)
            or decide(self._rules, claude_tool, arguments) != "allow"
            or (claude_tool == "Edit" and is_outside)
        ):
            why = "this role may not do that."
        elif tool == "execute" and self._allowed is not None and not self._is_listed(str(arguments.get("command"))):
            why = f"a command has to begin with one of: {', '.join(self._allowed)}; and may not redirect to a file."
        return ToolMessage(f"{REFUSAL} {why}", tool_call_id=call["id"], name=tool, status="error") if why else None

    def _is_listed(self, line: str) -> bool:
        """Whether every command in the line is an allowed one, and none writes its output to a file."""
        listed = [words for command in self._allowed or () for words in commands(command)[:1]]
        try:
            run = commands(line)
        except TimeoutError:
            return False
        is_listed = all(any(words[: len(start)] == start for start in listed) for words in run)
        return bool(run) and is_listed and not re.search(r">(?!&\d)|--output", line)

    def _with_virtual_paths(self, request: Any) -> Any:
        """Rewrites real paths in a call.

        The tools take `/` for the project's root, and would nest a real path inside it.
        """
        arguments = dict(request.tool_call["args"])
        for name in arguments.keys() & {"file_path", "path"}:
            if f"{arguments[name]}/".startswith(f"{self._root}/"):
                arguments[name] = arguments[name].removeprefix(self._root) or "/"
        return request.override(tool_call={**request.tool_call, "args": arguments})


def _answer_to_failed(call: Mapping[str, Any], error: Exception) -> ToolMessage:
    """Tells the model of a file tool's error, such as for a link that leads out of the project, so its turn goes on."""
    if call["name"] not in READING_TOOLS | EDITING_TOOLS:
        raise error
    return ToolMessage(f"Error: {error}", tool_call_id=call["id"], name=call["name"], status="error")
