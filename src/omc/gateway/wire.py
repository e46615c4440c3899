"""JSON bodies, and errors in Anthropic's form."""

import json
from typing import Any

from pydantic_core import PydanticSerializationError, from_json, to_json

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

compact_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def parse_json(data: bytes | str) -> Any:
    """As `json.loads`, in half the time."""
    try:
        return from_json(data)
    except ValueError:  # such as half a surrogate pair, which a client that cuts text can send
        return json.loads(data)


def json_bytes(value: Json) -> bytes:
    """A body as compact JSON, in a third of the time that `json.dumps` takes."""
    try:
        return to_json(value)
    except PydanticSerializationError:
        return compact_json(value).encode()


class Failure(Exception):
    """An error to answer the client with: an HTTP status, a message, and perhaps seconds to wait."""

    def __init__(self, status: int, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after

    def event(self) -> Json:
        return {"type": "error", "error": {"type": ERROR_TYPES.get(self.status, "api_error"), "message": str(self)}}


class Unsupported(Failure):
    """The provider cannot serve this one request, but works otherwise, so it gets no cooldown."""
