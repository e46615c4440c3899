"""OpenAI Chat Completions."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

from omc.gateway.history import text_of
from omc.gateway.protocols import openai
from omc.gateway.reply import Reply
from omc.gateway.wire import Failure, Json, compact_json
from omc.models.providers import Target

PATH = "/chat/completions"
STOP_REASONS = {"length": "max_tokens", "content_filter": "refusal"}
REASONING_FIELDS = ("reasoning_content", "reasoning")
# What Gemini documents for a call that another model made.
UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def write(request: Json, target: Target) -> Json:
    """Builds the provider's request body from what `history.for_provider` gave."""
    system = [{"role": "system", "content": text_of(request["system"])}] if request["system"] else []
    is_openai = target.provider.origin.endswith(("api.openai.com", ".openai.azure.com"))
    schema = request["schema"] and {"name": "answer", "schema": request["schema"]}
    return {
        **openai.common_fields(request, lambda name: {"type": "function", "function": {"name": name}}),
        **openai.sampling(request, target.provider.thinking),
        "messages": system + [message for turn in request["messages"] for message in _messages(turn, target)],
        "tools": [{"type": "function", "function": openai.function_of(tool)} for tool in request["tools"]],
        "max_completion_tokens" if is_openai else "max_tokens": request["max_tokens"],
        "stop": (request["stop_sequences"] or [])[:4],
        "reasoning_effort": openai.effort_of(request),
        "response_format": schema and {"type": "json_schema", "json_schema": schema},
        "stream_options": {"include_usage": True},
    }


def _messages(turn: Json, target: Target) -> Iterator[Json]:
    blocks = turn["content"]
    if turn["role"] == "assistant":
        yield _assistant(blocks, target)
        return
    for result in (block for block in blocks if block["type"] == "tool_result"):
        yield {"role": "tool", "tool_call_id": result["tool_use_id"], "content": openai.result_text(result)}
    if rest := openai.beside_results(blocks):
        only_text = all(block["type"] == "text" for block in rest)
        yield {"role": "user", "content": text_of(rest) if only_text else list(map(_part, rest))}


def _part(block: Json) -> Json:
    if block["type"] == "image":
        return {"type": "image_url", "image_url": {"url": openai.url_of(block)}}
    if block["type"] == "document":
        return {"type": "file", "file": {"filename": "document.pdf", "file_data": openai.url_of(block)}}
    return {"type": "text", "text": block["text"]}


def _assistant(blocks: list[Json], target: Target) -> Json:
    message: Json = {"role": "assistant", "content": text_of(blocks)}
    extras = [UNSIGNED] if target.provider.name == "gemini" or "googleapis.com" in target.provider.origin else []
    for block in (block for block in blocks if block["type"] == "thinking"):
        if block["signature"].startswith("["):
            extras = json.loads(block["signature"])
        else:
            name = block["signature"] if block["signature"] in REASONING_FIELDS else REASONING_FIELDS[0]
            message[name] = message.get(name, "") + block["thinking"]
    uses = (block for block in blocks if block["type"] == "tool_use")
    calls = [{"id": use["id"], "type": "function", "function": openai.call_of(use)} for use in uses]
    for call, extra in zip(calls, extras, strict=False):
        if extra:
            call["extra_content"] = extra
    return message | {"content": message["content"] or None, "tool_calls": calls} if calls else message


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    extra: Json | None = None
    pieces: list[str] = field(default_factory=list)


class Reader:
    """Feeds stream events into a Reply. Tool calls may interleave, so they are passed on when the reply ends."""

    def __init__(self, reply: Reply, request: Json) -> None:
        self._reply, self._names = reply, openai.real_names(request)
        self._calls: list[_Call] = []
        self._by_index: dict[int | None, _Call] = {}

    def read(self, event: Json) -> None:
        reply = self._reply
        reply.model = event.get("model") or reply.model
        if usage := event.get("usage"):
            counts = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
            reply.usage = openai.usage_of(usage, *counts, usage.get("prompt_tokens_details"))
        for choice in event.get("choices") or ():
            reply.start()
            delta = choice.get("delta") or {}
            if name := next((name for name in REASONING_FIELDS if delta.get(name)), None):
                reply.thinking(delta[name], name)
            reply.text(delta.get("content") or delta.get("refusal"))
            for piece in delta.get("tool_calls") or ():
                self._add(piece)
            if (reason := choice.get("finish_reason")) in ("error", "insufficient_system_resource"):
                raise Failure(502, f"it ended its reply with {reason}")
            if reason:
                reply.stop_reason = STOP_REASONS.get(reason, "end_turn")

    def end(self) -> None:
        if any(call.extra for call in self._calls):
            self._reply.close()
            self._reply.thinking("", compact_json([call.extra for call in self._calls]))
        for call in self._calls:
            self._reply.call(call.id, self._names.get(call.name, call.name), "".join(call.pieces))
        self._reply.finish()

    def _add(self, piece: Json) -> None:
        function, index, id = piece.get("function") or {}, piece.get("index"), piece.get("id") or ""
        call, name = self._by_index.get(index), function.get("name")
        # Gemini gives every call the same index or none, and at times no id.
        if not call or (name and call.name and (id != call.id if id else not call.id)):
            call = self._by_index[index] = _Call()
            self._calls.append(call)
        call.id, call.name = call.id or id, call.name or name or ""
        call.extra = piece.get("extra_content") or call.extra
        arguments = function.get("arguments") or ""
        call.pieces.append(arguments if isinstance(arguments, str) else compact_json(arguments))
