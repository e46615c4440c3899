"""The entry point of hook and status line commands. Installed launchers import `main` from here, so it cannot move."""

import json
import os
import select
import sys

INPUT_TIMEOUT_SECONDS = 2.0
INPUT_LIMIT_BYTES = 64_000_000


def main(job: str, host: str = "claude") -> None:
    """Reads the host's JSON from stdin and prints the answer. `job` is `hud` or `hook`."""
    fields = _read_input()
    if job == "hud":
        from omc.hosts.hud import render

        output = render(fields)
    else:
        from omc.hosts import dialects
        from omc.hosts.hooks import handle
        from omc.hosts.hooks.event import Event

        event = Event(dialects.translate_input(fields, host), host)
        reply = dialects.translate_output(handle(event).as_json(event), event.name, host)
        output = json.dumps(reply) if reply else ""
    sys.stdout.buffer.write(f"{output}\n".encode(errors="replace") if output else b"")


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
