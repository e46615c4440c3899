"""Translates other hosts' hook input and output to and from Claude Code's format, which omc's handlers use."""

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

GEMINI_EVENTS = {"BeforeAgent": "UserPromptSubmit", "AfterAgent": "Stop", "SessionEnd": "SessionEnd"}
DEFAULT_BLOCK_CAP = 8
DCODE_SKILL = r"I'm invoking the skill `([\w-]+)`\.(?:\s+\*\*User request:\*\*)?"


def block_cap(host: str) -> int:
    """How many stops in a row a hook may block, or 0 for no limit. Claude Code counts anew after a tool call."""
    if host == "claude":
        return int(os.environ.get("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP") or DEFAULT_BLOCK_CAP)
    return DEFAULT_BLOCK_CAP if host == "dcode" else 0


def in_plain_names(text: str) -> str:
    """Rewrites `omc:NAME` as `omc-NAME`, since only Claude Code allows a colon in an agent's name."""
    return re.sub(r"\bomc:(?=[a-z]| agent)", "omc-", text)


def translate_input(fields: "dict[str, Any]", host: str) -> "dict[str, Any]":
    """A host's event with Claude Code's names and values."""
    if host == "dcode":
        return fields | {
            "prompt": _with_command(str(fields.get("prompt") or "")),
            "last_assistant_message": _text_of(str(fields.get("last_assistant_message") or "")),
        }
    if host != "gemini":
        return fields
    name = GEMINI_EVENTS.get(fields.get("hook_event_name", ""))
    return fields | {"hook_event_name": name, "last_assistant_message": fields.get("prompt_response")}


def translate_output(reply: "dict[str, Any]", event: str, host: str) -> "dict[str, Any]":
    """A reply as the host expects it. Only Claude Code goes on after a stop for added context; others need a block."""
    context = reply.get("hookSpecificOutput", {}).get("additionalContext")
    if host == "claude" or not context:
        return reply
    context = in_plain_names(context)
    if event == "Stop":
        return {key: reply[key] for key in reply if key == "systemMessage"} | {"decision": "block", "reason": context}
    if host == "gemini":
        event = {ours: theirs for theirs, ours in GEMINI_EVENTS.items()}.get(event, event)
    return reply | {"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}}


def _with_command(prompt: str) -> str:
    """Turns dcode's wording of `/skill:NAME` into `$NAME`, if the name is plainly omc's and not the user's own."""
    from omc.hosts.keywords import COMMANDS, KEYWORDS

    found = re.match(DCODE_SKILL, prompt)
    if not (found and (found[1] in KEYWORDS or found[1].startswith("omc-"))):
        return prompt
    return f"${found[1] if found[1] in COMMANDS else found[1].removeprefix('omc-')}{prompt[found.end() :]}"


def _text_of(message: str) -> str:
    """The text of an answer from dcode, which prints one of several blocks as a Python list."""
    import ast

    try:
        return "".join(block.get("text", "") for block in ast.literal_eval(message)) if message[:2] == "[{" else message
    except (ValueError, SyntaxError, AttributeError, TypeError, MemoryError, RecursionError):
        return message
