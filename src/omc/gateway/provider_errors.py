"""Reads an error in any of the forms that providers use, and recognises a full context."""

import json
import re
from contextlib import suppress
from typing import Any

from omc.gateway.wire import ERROR_TYPES, Failure, Json

UNKNOWN_STATUS = 502
STATUS_BY_NAME = {name: status for status, name in ERROR_TYPES.items()} | {"rate_limit_exceeded": 429}
STATUS_BY_MINIMAX_CODE = {1002: 429, 1004: 401, 1008: 402, 1039: 429, 2013: 400, 2049: 401, 2056: 429}
# The last is Z.ai's.
FULL_CONTEXT_CODES = (
    "context_length_exceeded",
    "model_max_prompt_tokens_exceeded",
    "exceed_context_size_error",
    "1261",
)
FULL_CONTEXT_STATUSES = (400, 413, 422, 500, 502)

TOO_LONG = re.compile(
    r"context[ _](length|window|size)|token limit|(prompt|input)( is)? too (long|large)"
    r"|(prompt|input) token count|(input|prompt|model) length(?! and)|prompt exceeds max"
    r"|length of the messages|too many (input )?tokens|tokens \+ \W?max_new_tokens|tokens in request more than",
    re.I,
)
RATE_LIMIT = re.compile(
    r"rate.?limit|too many requests|throttl|quota|per (min|hour|day)|\bTP[MD]\b|daily|monthly|please wait", re.I
)
OUTPUT_OR_INPUT = re.compile(
    r"(?P<output>max_?(completion_?|output_?)?tokens|(output|completion) token)|prompt|input|messages|context", re.I
)
# vLLM blames max_tokens whenever the two do not fit together.
OUTPUT_AND_INPUT_COUNTS = re.compile(r"is too large: (\d{1,9})\b.{0,200}? (\d{1,9}) input tokens")


def is_error(event: Json) -> bool:
    """Whether an event of a stream reports an error."""
    minimax_code = (event.get("base_resp") or {}).get("status_code")
    return bool(event.get("error") or minimax_code) or "error" in (event.get("type"), event.get("object"))


def failure_from(error: Any, status: int = UNKNOWN_STATUS) -> Failure:
    """The Failure for an error in an upstream's body or event. The error may name the status, if none is given."""
    error = _innermost(error)
    if not isinstance(error, dict):
        return Failure(status, str(error))
    text = str(error.get("message") or error.get("status_msg") or error.get("error") or error.get("detail") or error)
    if str(error.get("code")) in FULL_CONTEXT_CODES or error.get("type") in FULL_CONTEXT_CODES:
        text += " (context_length_exceeded)"
    if original := _original_error(error):
        text += f": {original}"
    return Failure(_status_in(error) if status == UNKNOWN_STATUS else status, text)


def is_full_context(failure: Failure) -> bool:
    """Whether a shorter conversation would cure the failure. It cures no rate limit, and no limit on output."""
    text = str(failure)
    if failure.status not in FULL_CONTEXT_STATUSES or not TOO_LONG.search(text) or RATE_LIMIT.search(text):
        return False
    if counts := OUTPUT_AND_INPUT_COUNTS.search(text):
        return int(counts[2]) > int(counts[1])
    subject = OUTPUT_OR_INPUT.search(text)
    return not (subject and subject["output"])


def _innermost(error: Any) -> Any:
    while isinstance(error, list | dict) and error:
        inner = error[0] if isinstance(error, list) else error.get("error") or error.get("base_resp")
        if not isinstance(inner, list | dict):
            break
        error = inner
    return error


def _original_error(error: Json) -> str:
    """The message of the provider behind OpenRouter, which passes its error on as text or as JSON in a string."""
    metadata = error.get("metadata")
    raw = metadata.get("raw") if isinstance(metadata, dict) else None
    if isinstance(raw, str):
        with suppress(ValueError):
            raw = json.loads(raw)
    return str(failure_from(raw)) if raw else ""


def _status_in(error: Json) -> int:
    code = error.get("code")
    if isinstance(code, int) and 400 <= code < 600:
        return code
    if isinstance(minimax_code := error.get("status_code"), int):
        return STATUS_BY_MINIMAX_CODE.get(minimax_code, UNKNOWN_STATUS)
    return STATUS_BY_NAME.get(str(error.get("type"))) or STATUS_BY_NAME.get(str(code)) or UNKNOWN_STATUS
