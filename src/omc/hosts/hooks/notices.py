"""Queues what the user, or their OpenClaw gateway, should hear of a conversation. Nothing is sent from here."""

import os

from omc.core import db, loops, outbox
from omc.core.errors import OmcError
from omc.hosts.hooks.event import Answer, Event
from omc.hosts.hooks.loop import gates_a_turn
from omc.hosts.hooks.session import agents_at_work

QUESTION_TOOL = "AskUserQuestion"
OPENCLAW_EVENTS = {
    "SessionStart": "session-start",
    "SessionEnd": "session-end",
    "UserPromptSubmit": "keyword-detector",
    "Stop": "stop",
    "PreToolUse": "pre-tool-use",
    "PostToolUse": "post-tool-use",
    "PostToolUseFailure": "post-tool-use",
}


def check_outbox(event: Event, answer: Answer) -> None:
    """Starts sending any notices that wait, and tells the user if some have failed."""
    outbox.wake()
    if outbox.count("failed") and event.text("source") != "compact":
        answer.messages.append("Some notices could not be sent. `omc notify` says why.")


def notify_question(event: Event, _: Answer) -> None:
    if event.tool == QUESTION_TOOL:
        event.marks.set("asking", "1")
        _notify(event, "question", "A question", _questions(event), key=event.text("tool_use_id") or None)


def forget_question(event: Event, _: Answer) -> None:
    if event.tool in ("", QUESTION_TOOL):
        event.marks.set("asking", "")


def notify_prompt(event: Event, _: Answer) -> None:
    """Notifies of a permission prompt. The host reports a question's dialog as one too, which is skipped here."""
    if not event.marks.get("asking"):
        _notify(event, "question", "The agent waits for you", event.text("message"))


def notify_stop(event: Event, answer: Answer) -> None:
    """Notifies that the agent is idle, or that a hook paused the loop. A run's driver announces its own outcome."""
    if not event.settings["audience"]["events"]:
        return
    loop = loops.of_run(event.held_run)
    if loop and not gates_a_turn(loop):
        is_running = db.execute("SELECT 1 FROM runs WHERE id = ? AND status = 'running'", event.held_run)
        if loop.state == "suspended" and is_running:
            _notify(event, "paused", "A loop is paused", loop.note, run_id=loop.run_id)
    elif _is_idle(event, answer) and (loop or not event.fields.get("stop_hook_active")):
        _notify(event, "idle", "The agent has finished", event.text("last_assistant_message"))


def notify_failure(event: Event, _: Answer) -> None:
    if (loop := loops.find(event.conversation)) and loop.is_active:
        text = f"The model's API failed ({event.text('error')}).\n{event.text('last_assistant_message')}"
        key = f"{loop.run_id} {event.text('error')}"
        _notify(event, "paused", "A loop is paused", text, key, loop.run_id, "Type `omc continue` in the conversation.")


def forward(event: Event, answer: Answer) -> None:
    """Queues the event for the user's OpenClaw gateway, if OMC_OPENCLAW is 1."""
    if os.environ.get("OMC_OPENCLAW") != "1" or event.text("source") == "compact":
        return
    if event.name == "Stop" and not _is_idle(event, answer):
        return
    from omc.hosts.prompts import HOST_NOTICE
    from omc.notify import forwarding

    if HOST_NOTICE.match(event.prompt):
        return
    context = {"sessionId": event.conversation, "projectPath": event.settings["workspace"], "toolName": event.tool}
    context |= {"prompt": event.prompt, "reason": event.text("reason")}
    try:
        forwarding.queue(OPENCLAW_EVENTS[event.name], context)
        if (event.name, event.tool) == ("PreToolUse", QUESTION_TOOL):
            forwarding.queue("ask-user-question", context | {"question": _questions(event)})
    except OmcError as error:
        if event.name == "SessionStart":
            answer.messages.append(f"Nothing is forwarded to OpenClaw. {error}")


def _is_idle(event: Event, answer: Answer) -> bool:
    return not (answer.context or agents_at_work(event))


def _questions(event: Event) -> str:
    lines = []
    for asked in event.arguments.get("questions") or ():
        lines += [str(asked.get("question")), *(f"- {option.get('label')}" for option in asked.get("options") or ())]
    return "\n".join(lines)


def _notify(
    event: Event, kind: str, title: str, text: str, key: str | None = None, run_id: str = "", way_on: str = ""
) -> None:
    audience, project = event.settings["audience"], event.settings["project"]
    if kind in audience["events"]:
        from pathlib import Path

        from omc.core.redact import learn_dotenv

        learn_dotenv(Path(event.settings["workspace"]))
        facts = {"project": project, "conversation": event.conversation, "run_id": run_id, "way_on": way_on}
        title = f"{title} in {os.path.basename(project)}"
        outbox.announce(audience, kind, title, text, key, outbox.QUIET_SECONDS, **facts)
        outbox.wake()
