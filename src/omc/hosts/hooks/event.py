"""What a host tells a hook, and what the hook answers."""

import os
import time
from functools import cached_property

from omc.hosts.compiled import is_switched_off, settings_for
from omc.hosts.marks import Marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CONTEXT_LIMIT = 9_900  # above 10,000 characters, Claude Code passes on only a preview


class Event:
    """One hook event, with Claude Code's field names, which most hosts share."""

    def __init__(self, fields: "dict[str, Any]", host: str = "claude") -> None:
        self.fields, self.host = fields, host
        self.name = self.text("hook_event_name")
        self.conversation = self.text("session_id")
        self.cwd = self.text("cwd") or os.getcwd()
        self.tool = self.text("tool_name")
        self.marks = Marks(self.conversation)
        self.held_run = ""
        """The id of the run that this Stop event has advanced, if any."""

    def text(self, name: str) -> str:
        return str(self.fields.get(name) or "")

    @cached_property
    def prompt(self) -> str:
        """The prompt, without what an editor or a host puts around the user's words."""
        from omc.hosts.prompts import without_notes

        return without_notes(self.text("prompt"))

    @property
    def arguments(self) -> "dict[str, Any]":
        given = self.fields.get("tool_input")
        return given if isinstance(given, dict) else {}

    @property
    def is_silenced(self) -> bool:
        """Whether to ignore the event: omc is off, the host is a worker that omc drives, or it has no conversation."""
        return is_switched_off() or bool(os.environ.get("OMC_ROLE")) or not self.conversation

    @cached_property
    def settings(self) -> "dict[str, Any]":
        return settings_for(self.cwd)


class Answer:
    """What an event's handlers have to say. Each adds to it in turn."""

    def __init__(self) -> None:
        self.context: list[str] = []
        """For the model. At a stop, it sends the model back to work."""
        self.messages: list[str] = []
        """For the user."""
        self.refusal = ""
        """Why the prompt or the tool call does not go ahead."""
        self.asks = False
        """Whether the user is asked, and may allow the refused tool call after all."""
        self.allows = False
        """Whether the tool call needs no permission prompt. The user's own deny and ask rules still hold."""

    def as_json(self, event: Event) -> "dict[str, Any]":
        reply: dict[str, Any] = {"systemMessage": f"omc: {' '.join(self.messages)}"} if self.messages else {}
        specific = {}
        if self.refusal and event.name == "PreToolUse":
            specific = {"permissionDecision": "ask" if self.asks else "deny", "permissionDecisionReason": self.refusal}
        elif self.refusal:
            reply |= {"decision": "block", "reason": f"omc: {self.refusal}"}
        elif self.context:
            from omc.core.text import clip

            specific = {"additionalContext": clip("\n\n".join(self.context), CONTEXT_LIMIT)}
        if self.allows and not self.refusal:
            specific["permissionDecision"] = "allow"
        return reply | ({"hookSpecificOutput": {"hookEventName": event.name, **specific}} if specific else {})


def log_fault(where: str) -> None:
    """Appends the current exception to hooks.log, which `omc doctor` reads. A log that is too large starts anew."""
    import traceback
    from contextlib import suppress

    from omc.core.log_files import append_line
    from omc.core.redact import redact

    with suppress(OSError):
        append_line("hooks.log", f"{time.strftime('%F %T')} {where}\n{redact(traceback.format_exc())}")
