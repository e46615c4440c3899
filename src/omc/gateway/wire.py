"""JSON bodies, and errors in Anthropic's form."""

import json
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

compact_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Failure(Exception):
    """An error to answer the client with: an HTTP status, a message, and perhaps seconds to wait."""

    def __init__(self, status: int, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after

    def event(self) -> Json:
        return {"type": "error", "error": {"type": ERROR_TYPES.get(self.status, "api_error"), "message": str(self)}}


class Unsupported(Failure):
    """The provider cannot serve this request, but works otherwise, so it gets no cooldown."""


def failure_from(error: Any, status: int = 502) -> Failure:
    """The Failure for an error in an upstream's body or event, in any of the forms that providers use."""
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
