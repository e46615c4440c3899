"""The entry point of hook and status line commands. Installed launchers import `main` from here, so it cannot move."""

import json
import os
import select
import sys

INPUT_TIMEOUT_SECONDS = 2.0
INPUT_LIMIT_BYTES = 64_000_000
# A host that is exiting does not wait for these. Claude Code sends SIGTERM after 0.1 s, and SIGKILL 1.5 s later.
ENDING_EVENTS = ("StopFailure", "Interrupt", "SessionEnd")


def main(job: str, host: str = "claude") -> None:
    """Reads the host's JSON from stdin and prints the answer. `job` is `hud` or `hook`."""
    if job == "hud":
        from omc.hosts.hud import render

        output = render(_read_input())
    else:
        output = _answer_hook(host)
    sys.stdout.buffer.write(f"{output}\n".encode(errors="replace") if output else b"")


def _answer_hook(host: str) -> str:
    """Handles one event. SIGTERM is held back until the event is known, and does not stop one of `ENDING_EVENTS`."""
    import signal

    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    from omc.hosts import dialects

    fields = dialects.translate_input(_read_input(), host)
    if fields.get("hook_event_name") in ENDING_EVENTS:
        signal.signal(signal.SIGTERM, lambda *_: None)  # programs that it starts would inherit SIG_IGN
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])

    from omc.hosts.hooks import handle
    from omc.hosts.hooks.event import Event

    event = Event(fields, host)
    reply = dialects.translate_output(handle(event).as_json(event), event.name, host)
    return json.dumps(reply) if reply else ""


def _read_input() -> dict[str, object]:
    """Reads one JSON object from stdin, without waiting for the end of a stream that the host may never close."""
    data = bytearray()
    while len(data) < INPUT_LIMIT_BYTES and select.select([0], [], [], INPUT_TIMEOUT_SECONDS)[0]:
        block = os.read(0, 1 << 20)
        data += block
        if block and not block.rstrip().endswith(b"}"):
            continue
        try:
            fields = json.loads(data.decode("utf-8-sig", errors="replace"))
        except ValueError:
            if not block:
                break
        else:
            return fields if isinstance(fields, dict) else {}
    return {}
