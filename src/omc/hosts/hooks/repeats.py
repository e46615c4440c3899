"""Stops a tool call that keeps failing in the same way. Any call that succeeds may have mended the cause."""

import json
import re
import zlib

from omc.hosts.hooks.event import Answer, Event

FAILURES_ALLOWED = 3


def count(event: Event, answer: Answer) -> None:
    """Counts how often in a row the same call has failed with the same error, apart from its numbers."""
    if event.fields.get("is_interrupt"):
        return
    failure = f"{_call(event)} {_digest(re.sub(r'[0-9.]+', '', event.text('error')))}"
    earlier, _, times = event.marks.get(_key(event)).rpartition(" ")
    number = int(times) + 1 if earlier == failure else 1
    event.marks.set(_key(event), f"{failure} {number}")
    if number == FAILURES_ALLOWED:
        answer.context.append(
            f"This call has now failed {number} times in the same way. Find the cause before you repeat it."
        )


def refuse(event: Event, answer: Answer) -> None:
    if mark := event.marks.get(_key(event)).split():
        call, _, times = mark
        if call == _call(event) and int(times) >= FAILURES_ALLOWED:
            answer.refusal = (
                f"This call failed {times} times in the same way, and nothing has changed since. Try another way."
            )


def reset(event: Event, _: Answer) -> None:
    event.marks.set(_key(event), "")


def forget(event: Event, _: Answer) -> None:
    """Resets all counts at a new prompt, since the user may have fixed the cause."""
    event.marks.clear("failing ")


def _key(event: Event) -> str:
    return f"failing {event.text('agent_id')}"


def _call(event: Event) -> str:
    """A digest of the tool and its arguments, without the description, which the model often rewords."""
    return _digest(
        json.dumps([event.tool, {k: v for k, v in event.arguments.items() if k != "description"}], sort_keys=True)
    )


def _digest(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):x}"
