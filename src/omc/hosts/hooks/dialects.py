"""Where other hosts' hooks differ from Claude Code's, which omc takes as its own terms."""

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

GEMINI_EVENTS = {"BeforeAgent": "UserPromptSubmit", "AfterAgent": "Stop", "SessionEnd": "SessionEnd"}
BLOCK_CAPS = {"claude": 8}
"""Stops that a hook may block in a row, in the hosts that count them."""


def in_plain_names(text: str) -> str:
    """Only Claude Code takes a colon in an agent's name."""
    return re.sub(r"\bomc:(?=[a-z]| agent)", "omc-", text)


def heard(fields: "dict[str, Any]", host: str) -> "dict[str, Any]":
    if host != "gemini":
        return fields
    name = GEMINI_EVENTS.get(fields.get("hook_event_name", ""))
    return fields | {"hook_event_name": name, "last_assistant_message": fields.get("prompt_response")}


def said(reply: "dict[str, Any]", event: str, host: str) -> "dict[str, Any]":
    """Only Claude Code goes on after a stop for the sake of added context."""
    if host == "claude" or not (specific := reply.get("hookSpecificOutput", {})).get("additionalContext"):
        return reply
    context = in_plain_names(specific["additionalContext"])
    if event == "Stop":
        return {key: reply[key] for key in reply if key == "systemMessage"} | {"decision": "block", "reason": context}
    name = next((theirs for theirs, ours in GEMINI_EVENTS.items() if ours == event and host == "gemini"), event)
    return reply | {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}}
