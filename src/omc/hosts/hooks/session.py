"""The start of a conversation, and the agents at work in it."""

from omc.hosts.hooks.event import Answer, Event
from omc.hosts.marks import forget_old_conversations

DELEGATION = (
    "First tell what the user wants: an answer (read, change nothing), a plan, or a change. Do small things yourself. "
    "Hand wide searches, independent parts and second opinions to the omc: agent that fits, several at once if they "
    "are independent, each with the goal, the files and how to check the result. Agents come with a fitting model; "
    "pass haiku for mechanical work, and opus after a failed attempt."
)


def begin(event: Event, answer: Answer) -> None:
    if event.text("source") == "compact":
        event.marks.clear("told ")
        return
    event.marks.clear("agent ")
    forget_old_conversations()
    answer.messages += event.settings["warnings"]


def explain_delegation(event: Event, answer: Answer) -> None:
    if event.marks.first_time("delegation"):
        answer.context.append(DELEGATION)


def add_agent(event: Event, _: Answer) -> None:
    event.marks.set(f"agent {event.text('agent_id')}", event.text("agent_type").removeprefix("omc:"))


def remove_agent(event: Event, _: Answer) -> None:
    event.marks.set(f"agent {event.text('agent_id')}", "")


def count_agents(event: Event, _: Answer) -> None:
    """An agent that was killed never says that it stopped."""
    if not agents_at_work(event):
        event.marks.clear("agent ")


def agents_at_work(event: Event) -> bool:
    """A shell left in the background, such as a dev server, may never end, so nothing waits for it."""
    tasks = event.fields.get("background_tasks") or ()
    return any(
        task.get("status") in ("running", "pending") and task.get("type") not in ("shell", "bash", "monitor")
        for task in tasks
    )
