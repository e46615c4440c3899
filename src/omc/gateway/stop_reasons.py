"""Translates the reasons that providers give for the end of a reply."""

import re

from omc.gateway.wire import Failure, Unsupported

CONTEXT_EXCEEDED = "model_context_window_exceeded"
KNOWN = {
    **{same: same for same in ("tool_use", "stop_sequence", "pause_turn", CONTEXT_EXCEEDED)},
    **dict.fromkeys(("end_turn", "stop", "tool_calls", "function_call", "eos", "eos_token"), "end_turn"),
    **dict.fromkeys(("max_tokens", "length", "model_length"), "max_tokens"),
}
BAD_CALL = re.compile(r"function_call_filter|malformed|unexpected_tool_call|too_many_tool_calls", re.I)
FILTERED = re.compile(r"refusal|content_filter|sensitive|safety|recitation|prohibited|blocklist|spii", re.I)
BROKEN = re.compile(r"error|abort|insufficient_system_resource", re.I)


def translate(reason: str, has_answer: bool) -> str:
    """Returns Anthropic's stop reason. Raises a Failure if the reason says that the reply is no answer."""
    message = f"it ended its reply with {reason}"
    if BAD_CALL.search(reason):
        raise Unsupported(502, message)
    if FILTERED.search(reason):
        return "refusal"
    known = KNOWN.get(reason.lower())
    if BROKEN.search(reason) or (not has_answer and known in (None, CONTEXT_EXCEEDED)):
        raise Failure(502, message)
    return known or "end_turn"
