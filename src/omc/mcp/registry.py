"""A tool is a plain function: its docstring describes it, and its annotations give its schema.

Every module of tools is imported when the server starts, so each imports what it needs inside its functions.
"""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, create_model

from omc.hosts.compiled import settings_for

MODULES = ("tasks", "interview", "delegation", "models", "code", "programs", "memory", "sessions")

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Caller:
    """Who calls a tool, and from which folder. It is every tool's first argument."""

    cwd: str = field(default_factory=os.getcwd)
    conversation: str = ""
    agent: str = ""
    """Empty for the conversation's main thread."""

    @cached_property
    def settings(self) -> dict[str, Any]:
        return settings_for(self.cwd)

    @property
    def workspace(self) -> Path:
        return Path(self.settings["workspace"])


@dataclass(frozen=True)
class Tool:
    name: str
    function: Callable[..., Any]
    """Gives text, or a value for JSON. It may be async; otherwise it runs in a thread."""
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
