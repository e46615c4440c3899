"""Tells the agent of the errors that its edit brought in."""

from omc.hosts.hooks.event import Answer, Event
from omc.hosts.marks import Marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from omc.tools.lsp.after_edit import Check
    from omc.tools.scope import Scope
    from omc.tools.sources import Change

SWITCH = "diagnostics"

# A server that is starting may take longer than an agent is made to wait. Its news goes with a later tool call.
_late: "dict[tuple[str, str], list[tuple[Scope, Check]]]" = {}


def tell(event: Event, answer: Answer) -> None:
    agent, changes = (event.conversation, event.text("agent_id")), _changes(event)
    if (changes or agent in _late) and (text := news(event.settings, agent, changes)):
        answer.context.append(text)


def news(
    settings: "dict[str, Any]", agent: tuple[str, str], changes: "Sequence[Change]", known_by: str = "message"
) -> str:
    """`agent` is a conversation, and an agent in it."""
    from omc.tools.lsp import after_edit
    from omc.tools.scope import Scope

    checks = _late.pop(agent, [])
    if SWITCH in settings["disabledHooks"] or Marks(agent[0]).get("no diagnostics"):
        return ""
    if changes:
        checks.append((scope := Scope.of(settings), after_edit.begin(scope, changes, known_by)))
    reports = []
    for scope, check in checks:
        if check.done():
            reports.append(after_edit.report(scope, check))
        else:
            _late.setdefault(agent, []).append((scope, check))
    return "\n".join(filter(None, reports))


def _changes(event: Event) -> "list[Change]":
    original = event.text("original")
    if event.tool not in ("Edit", "Write") or (event.arguments.get("old_string") and not original):
        return []
    from omc.tools import sources
    from omc.tools.scope import Scope

    edited = sources.readable(Scope.of(event.settings), [event.arguments.get("file_path", "")])
    return [(sources.Source(new.path, original.encode(errors="replace")), new) for new in edited]
