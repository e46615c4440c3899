"""Server-sent events. A line may end in LF, CRLF or CR."""

import re
from typing import Any

from omc.gateway.wire import BODY_LIMIT, Failure, Json, compact_json, parse_json

EVENT_ENDS = (b"\n\n", b"\n\r\n", b"\n\r", b"\r\r")
DATA_OR_BLANK_LINE = re.compile(r"\n(?:data:(.+)|(?=\n))")


def frame(event: Json) -> str:
    """An event in the wire format."""
    return f"event: {event['type']}\ndata: {compact_json(event)}\n\n"


class Frames:
    """Cuts a stream at the ends of events, wherever its chunks end."""

    def __init__(self) -> None:
        self._rest = bytearray()

    def feed(self, chunk: bytes) -> bytes:
        """Adds a chunk, and returns the bytes of the events that are now complete."""
        searched = max(len(self._rest) - 2, 0)
        self._rest += chunk
        ends = [at + len(gap) for gap in EVENT_ENDS if (at := self._rest.rfind(gap, searched)) >= 0]
        whole = bytes(self._rest[: max(ends, default=0)])
        del self._rest[: len(whole)]
        if len(self._rest) > BODY_LIMIT:
            raise Failure(502, f"an event is over the limit of {BODY_LIMIT >> 20} MB")
        return whole

    @property
    def rest(self) -> bytes:
        return bytes(self._rest)


def decode(frames: bytes) -> str:
    """The text of some events, with its line endings turned into LF."""
    text = frames.decode("utf-8-sig", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def parse(events: str) -> list[Any]:
    """The JSON data of the events that have any, parsed in one call for speed. None stands for OpenAI's `[DONE]`."""
    only_data = "\n".join(DATA_OR_BLANK_LINE.findall(f"\n{events}"))
    texts = ["null" if text == "[DONE]" else text for text in map(str.strip, only_data.split("\n\n")) if text]
    return list(parse_json(f"[{','.join(texts)}]"))
