"""How each of Claude Code's events reaches omc: as a process, or as a call to the MCP server that is running anyway."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from omc.hosts.hooks import HANDLERS
from omc.hosts.hooks.loop import STOP_TIMEOUT_SECONDS

SERVER = "plugin:omc:omc"
HOOK_TOOL = "hook"  # not listed, so the model can neither see nor call it
COMMON_FIELDS = ("hook_event_name", "session_id", "cwd", "transcript_path", "agent_id", "agent_type")
TOOL_FIELDS = ("tool_name", "tool_input", "tool_use_id")
THROUGH_THE_SERVER = {
    "PreToolUse": TOOL_FIELDS,
    "PostToolUse": TOOL_FIELDS,
    "PostToolUseFailure": (*TOOL_FIELDS, "error", "is_interrupt"),
    "Notification": ("notification_type", "message"),
    "SubagentStart": (),
    "SubagentStop": (),
}
MATCHERS = {"Notification": "permission_prompt|elicitation_dialog"}
TIMEOUTS = {"Stop": STOP_TIMEOUT_SECONDS}
USUAL_TIMEOUT_SECONDS = 120


def claude_hooks(command: Sequence[str]) -> dict[str, Any]:
    hooks = {}
    for event in HANDLERS:
        hook: dict[str, Any] = {"type": "command", "command": command[0], "args": command[1:]}
        if event in THROUGH_THE_SERVER:
            fields = {name: f"${{{name}}}" for name in (*COMMON_FIELDS, *THROUGH_THE_SERVER[event])}
            fields |= {"original": "${tool_response.originalFile}"} if event == "PostToolUse" else {}
            hook = {"type": "mcp_tool", "server": SERVER, "tool": HOOK_TOOL, "input": fields}
        hook["timeout"] = TIMEOUTS.get(event, USUAL_TIMEOUT_SECONDS)
        hook |= {"statusMessage": "omc is checking the work"} if event == "Stop" else {}
        hooks[event] = [{"matcher": MATCHERS.get(event, ""), "hooks": [hook]}]
    return {"hooks": hooks}


def event_fields(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The server gets every field as text."""
    fields = dict(arguments)
    for name in ("tool_input", "is_interrupt"):
        with suppress(KeyError, ValueError, TypeError):
            fields[name] = json.loads(fields[name])
    return fields if fields.get("hook_event_name") in THROUGH_THE_SERVER else {}
