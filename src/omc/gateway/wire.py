"""Server-sent events, and errors in Anthropic's form."""

import json
import re
from typing import Any

Json = dict[str, Any]

BODY_LIMIT = 64 * 1024 * 1024
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
DATA = re.compile(r"\ndata: *(.*(?:\ndata:.*)*)")

compact = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Failure(Exception):
    def __init__(self, status: int, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after

    def event(self) -> Json:
        return {"type": "error", "error": {"type": ERROR_TYPES.get(self.status, "api_error"), "message": str(self)}}


class Unsupported(Failure):
    """This provider cannot serve this request, and is well otherwise."""


def reported(error: Any, status: int = 502) -> Failure:
    """An error that an upstream put into a body or an event, in any of the forms in use."""
    while isinstance(error, list | dict) and error:
        inner = error[0] if isinstance(error, list) else error.get("error") or error.get("base_resp")
        if not isinstance(inner, list | dict):
            break
        error = inner
    if not isinstance(error, dict):
        return Failure(status, str(error))
    text = str(error.get("message") or error.get("status_msg") or error.get("error") or error.get("detail") or error)
    if status == 502:
        by_type = {name: code for code, name in ERROR_TYPES.items()} | {"rate_limit_exceeded": 429}
        status = by_type.get(str(error.get("type"))) or by_type.get(str(error.get("code"))) or status
    return Failure(status, text)


def frame(event: Json) -> str:
    return f"event: {event['type']}\ndata: {compact(event)}\n\n"


class Frames:
    """Cuts a stream at the ends of events, wherever its chunks end."""

    def __init__(self) -> None:
        self._rest = bytearray()

    def feed(self, chunk: bytes) -> bytes:
        """The events that are now whole, unchanged."""
        searched = max(len(self._rest) - 2, 0)
        self._rest += chunk
        ends = [at + len(gap) for gap in (b"\n\n", b"\n\r\n") if (at := self._rest.rfind(gap, searched)) >= 0]
        whole = bytes(self._rest[: max(ends, default=0)])
        del self._rest[: len(whole)]
        if len(self._rest) > BODY_LIMIT:
            raise Failure(502, f"an event is over the limit of {BODY_LIMIT >> 20} MB")
        return whole

    @property
    def rest(self) -> bytes:
        return bytes(self._rest)


def events_in(frames: bytes) -> list[Any]:
    """Each event's JSON, read in one go. None stands for OpenAI's `[DONE]`."""
    found = DATA.findall(("\n" + frames.decode(errors="replace")).replace("\r\n", "\n"))
    texts = ["null" if text == "[DONE]" else text for text in found if text]
    return list(json.loads(f"[{','.join(texts)}]".replace("\ndata:", " ")))
