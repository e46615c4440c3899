"""Tells the agent of the errors that its edit brought in."""

from omc.hosts.hooks.event import Answer, Event
from omc.hosts.marks import Marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from omc.tools.lsp.after_edit import Check
    from omc.tools.sources import Change

SWITCH = "diagnostics"
WAIT_SECONDS = 3.0

# A server that is starting may take longer than an agent is made to wait. Its findings go with a later tool call.
_late: "dict[tuple[str, str], list[Check]]" = {}


def report(event: Event, answer: Answer) -> None:
    agent, changes = (event.conversation, event.text("agent_id")), _changes(event)
    if (changes or agent in _late) and (text := news(event.settings, agent, changes)):
        answer.context.append(text)


def news(
    settings: "dict[str, Any]", agent: tuple[str, str], changes: "Sequence[Change]", known_by: str = "message"
) -> str:
    """The new errors from these changes and from earlier checks that have finished since.

    `agent` is a conversation's id and the id of an agent in it.
    """
    from omc.tools.lsp.after_edit import Check
    from omc.tools.scope import Scope

    checks = _late.pop(agent, [])
    if SWITCH in settings["disabledHooks"] or Marks(agent[0]).get("no diagnostics"):
        return ""
    if changes:
        # Compare with the file as it was before any edit that has not been reported yet.
        unreported = {old.path: old for check in reversed(checks) for old, _ in check.changes}
        is_behind = not all(check.is_done() for check in checks)
        checks.append(
            Check(Scope.of(settings), [(unreported.get(old.path, old), new) for old, new in changes], known_by)
        )
        checks[-1].is_done(0 if is_behind else WAIT_SECONDS)
    done = [check for check in checks if check.is_done()]
    if late := [check for check in checks if check not in done]:
        _late.setdefault(agent, []).extend(late)
    return "\n".join(filter(None, (check.report() for check in done)))


def _changes(event: Event) -> "list[Change]":
    original = event.text("original")
    if event.tool not in ("Edit", "Write") or (event.arguments.get("old_string") and not original):
        return []
    from omc.tools import sources
    from omc.tools.scope import Scope

    edited = sources.readable(Scope.of(event.settings), [event.arguments.get("file_path", "")])
    return [(sources.Source(new.path, original.encode(errors="replace")), new) for new in edited]
