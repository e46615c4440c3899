"""Reads the hook events that reach omc as calls to its MCP server."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from omc.hosts.events import SERVER_EVENT_FIELDS


def event_fields(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The event in a call to the hook tool, whose arguments are all text. Empty if it may not arrive this way."""
    fields = dict(arguments)
    for name in ("tool_input", "is_interrupt"):
        with suppress(KeyError, ValueError, TypeError):
            fields[name] = json.loads(fields[name])
    return fields if fields.get("hook_event_name") in SERVER_EVENT_FIELDS else {}
