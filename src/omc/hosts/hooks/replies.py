"""Handlers for `omc reply` in a conversation. It counts only as the user's own prompt, so no model can waive."""

import os

from omc.core import loops
from omc.core.errors import OmcError, UsageError
from omc.hosts.hooks.event import Answer, Event
from omc.hosts.hooks.loop import GOES_ON, WAIT, gates_a_turn, host_pid, start_driver
from omc.hosts.typed_replies import TypedReply, reply_in

# Their text comes back later as a prompt, which no field tells from the user's.
PROMPTING_TOOLS = ("ScheduleWakeup", "CronCreate", "SendMessage")


def take_reply(event: Event, reply: TypedReply, answer: Answer) -> None:
    """Goes on with the run: here if a conversation's model is its author, and else in the background."""
    try:
        _go_on(event, reply, answer)
    except OmcError as error:
        answer.refusal = f"The reply was not taken. {error}"


def refuse_scheduled_reply(event: Event, answer: Answer) -> None:
    if event.tool in PROMPTING_TOOLS:
        from omc.hosts.prompts import without_notes

        if any(reply_in(without_notes(str(value))) for value in event.arguments.values()):
            answer.refusal = "Only the user can reply to a run, or waive a finding."


def _go_on(event: Event, reply: TypedReply, answer: Answer) -> None:
    from omc.project.place import locate
    from omc.runs import detached, hosted_replies, store
    from omc.runs.request import ResumeRequest

    loop = loops.find(event.conversation)
    own_run = loop.run_id if loop and not gates_a_turn(loop) else None
    run_id = store.find(locate(event.cwd), reply.run or own_run)
    request = ResumeRequest(run_id=run_id, cwd=event.cwd, answer=reply.text, waive=reply.waived())
    if not request.is_reply:
        raise UsageError("It is empty.")
    if run_id != own_run:
        store.require_stopped(run_id)
    spec = store.spec_of(run_id)
    if not spec.host or spec.place.workspace != locate(event.cwd).workspace:
        detached.resume(request)
        answer.refusal = f"The run {run_id} goes on in the background. `omc show {run_id}` gives its result."
        return
    if loop and not loop.has_ended and loop.run_id != run_id:
        raise UsageError("This conversation has another loop. `cancelomc` stops that one.")
    hosted_replies.reply(run_id, request, event.conversation, host_pid())
    os.close(start_driver(run_id))
    event.marks.set("verdict", "")
    answer.messages.append(GOES_ON)
    answer.context.append(f"omc has taken this prompt itself, so do not run it. {WAIT}")
