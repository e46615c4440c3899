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
    """The provider cannot serve this one request, but works otherwise, so it gets no cooldown."""
