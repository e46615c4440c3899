"""Handlers for the start of a conversation, and for keeping track of its running subagents."""

from omc.hosts.events import DELEGATION_ADVICE
from omc.hosts.hooks.event import Answer, Event
from omc.hosts.marks import forget_old_conversations


def begin(event: Event, answer: Answer) -> None:
    """Resets the conversation's marks and shows config warnings. After a compaction, lets context be given again."""
    if event.text("source") == "compact":
        event.marks.clear("told ")
        return
    event.marks.clear("agent ")
    forget_old_conversations()
    answer.messages += event.settings["warnings"]


def explain_delegation(event: Event, answer: Answer) -> None:
    if event.marks.first_time("delegation"):
        answer.context.append(DELEGATION_ADVICE)


def add_agent(event: Event, _: Answer) -> None:
    event.marks.set(f"agent {event.text('agent_id')}", event.text("agent_type").removeprefix("omc:"))


def remove_agent(event: Event, _: Answer) -> None:
    event.marks.set(f"agent {event.text('agent_id')}", "")


def forget_finished_agents(event: Event, _: Answer) -> None:
    """Forgets all subagents once the host reports none, because one that was killed sends no SubagentStop."""
    if not agents_at_work(event):
        event.marks.clear("agent ")


def agents_at_work(event: Event) -> bool:
    """Whether a background agent is running. Background shells do not count, since a dev server may never end."""
    tasks = event.fields.get("background_tasks") or ()
    return any(
        task.get("status") in ("running", "pending") and task.get("type") not in ("shell", "bash", "monitor")
        for task in tasks
    )
