"""A tool is a plain function: its docstring describes it, and its annotations give its schema.

Every module of tools is imported at the first call of any, so each imports what it needs inside its functions.
"""

import inspect
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from omc.core.errors import UsageError
from omc.mcp.caller import Caller
from omc.mcp.event_loop import EventLoop

MODULES = ("tasks", "interview", "delegation", "models", "code", "programs", "memory", "sessions")
SURROGATE = re.compile(r"[\ud800-\udfff]")

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Tool:
    name: str
    function: Callable[..., Any]
    """Gives text, or a value for JSON. It runs in a thread of its own, or if it is async, on the event loop."""
    read_only: bool
    destructive: bool
    reaches_out: bool

    @cached_property
    def arguments(self) -> type[BaseModel]:
        """A pydantic model of the function's parameters after the first."""
        _, *parameters = inspect.signature(self.function).parameters.values()
        fields: dict[str, Any] = {
            p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in parameters
        }
        return create_model(self.name, __config__=ConfigDict(extra="forbid", coerce_numbers_to_str=True), **fields)

    def described(self) -> dict[str, Any]:
        """The tool as MCP lists it."""
        schema = self.arguments.model_json_schema()
        for part in (schema, *schema["properties"].values()):
            part.pop("title", None)
        hints = {"readOnlyHint": self.read_only, "destructiveHint": self.destructive, "openWorldHint": self.reaches_out}
        description = inspect.getdoc(self.function)
        return {"name": self.name, "description": description, "inputSchema": schema, "annotations": hints}

    def call(self, caller: Caller, arguments: dict[str, Any], event_loop: EventLoop) -> object:
        """Calls the function. Raises UsageError if the arguments do not fit its schema."""
        if SURROGATE.search(json.dumps(arguments, ensure_ascii=False)):
            raise UsageError("An argument holds half of a surrogate pair, which is not text.")
        try:
            work = partial(self.function, caller, **dict(self.arguments.model_validate(arguments)))
            return event_loop.run(work) if inspect.iscoroutinefunction(self.function) else work()
        except ValidationError as error:
            from omc.config.validate import problems

            raise UsageError(" ".join(problems(error))) from None


_tools: dict[str, Tool] = {}


def tool(
    name: str = "", *, read_only: bool = False, destructive: bool = False, reaches_out: bool = False
) -> Callable[[Function], Function]:
    """Registers a function as a tool. The flags become MCP's read-only, destructive and open-world hints."""

    def register(function: Function) -> Function:
        _tools[name or function.__name__] = Tool(
            name or function.__name__, function, read_only, destructive, reaches_out
        )
        return function

    return register


def all_tools() -> dict[str, Tool]:
    for module in MODULES:
        import_module(f"omc.mcp.{module}")
    return _tools
