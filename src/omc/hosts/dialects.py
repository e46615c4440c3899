"""Where other hosts' hooks differ from Claude Code's, which omc takes as its own terms."""

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

GEMINI_EVENTS = {"BeforeAgent": "UserPromptSubmit", "AfterAgent": "Stop", "SessionEnd": "SessionEnd"}
HOSTS_BLOCK_CAP = 8
DCODE_SKILL = r"I'm invoking the skill `([\w-]+)`\.(?:\s+\*\*User request:\*\*)?"


def block_cap(host: str) -> int:
    """Stops that a hook may block in a row, or 0. Claude Code counts anew after a tool call."""
    if host == "claude":
        return int(os.environ.get("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP") or HOSTS_BLOCK_CAP)
    return HOSTS_BLOCK_CAP if host == "dcode" else 0


def in_plain_names(text: str) -> str:
    """Only Claude Code takes a colon in an agent's name."""
    return re.sub(r"\bomc:(?=[a-z]| agent)", "omc-", text)


def heard(fields: "dict[str, Any]", host: str) -> "dict[str, Any]":
    if host == "dcode":
        return fields | {
            "prompt": _with_command(str(fields.get("prompt") or "")),
            "last_assistant_message": _text_of(str(fields.get("last_assistant_message") or "")),
        }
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


def _with_command(prompt: str) -> str:
    """dcode spells out `/skill:NAME`. A name that is not plainly omc's may be the user's own skill."""
    from omc.hosts.keywords import COMMANDS, KEYWORDS

    found = re.match(DCODE_SKILL, prompt)
    if not (found and (found[1] in KEYWORDS or found[1].startswith("omc-"))):
        return prompt
    return f"${found[1] if found[1] in COMMANDS else found[1].removeprefix('omc-')}{prompt[found.end() :]}"


def _text_of(message: str) -> str:
    """dcode gives an answer of several blocks as Python prints a list."""
    import ast

    try:
        return "".join(block.get("text", "") for block in ast.literal_eval(message)) if message[:2] == "[{" else message
    except (ValueError, SyntaxError, AttributeError, TypeError, MemoryError, RecursionError):
        return message
