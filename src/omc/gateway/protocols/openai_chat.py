"""OpenAI Chat Completions."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from omc.gateway import stop_reasons
from omc.gateway.history import text_block, text_of
from omc.gateway.protocols import openai
from omc.gateway.provider_errors import failure_from
from omc.gateway.reply import Reply
from omc.gateway.wire import Json, compact_json
from omc.models.providers import Target

PATH = "/chat/completions"
REASONING_FIELDS = ("reasoning_content", "reasoning")
THINKING_PART = "thinking-part"
"""The signature of thinking that came as a part of `content`, and so goes back as one."""
VENDORS_WITH_THINKING_FIELD = ("deepseek", "zhipu", "zai", "kimi", "minimax", "minimax-cn")
# What Gemini documents for a call that another model made.
UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def write(request: Json, target: Target) -> Json:
    """Builds the provider's request body from what `history.for_provider` gave."""
    vendor = target.provider.vendor
    system = [{"role": "system", "content": text_of(request["system"])}] if request["system"] else []
    disables_thinking = request["thinking_off"] and vendor in VENDORS_WITH_THINKING_FIELD
    is_openai = target.provider.origin.endswith(("api.openai.com", ".openai.azure.com"))
    schema = request["schema"] and {"name": "answer", "schema": request["schema"]}
    return {
        **openai.common_fields(request, lambda name: {"type": "function", "function": {"name": name}}),
        **openai.sampling(request, target.takes_thinking),
        "messages": system + [message for turn in request["messages"] for message in _messages(turn, target)],
        "tools": [{"type": "function", "function": openai.function_of(tool)} for tool in request["tools"]],
        "max_completion_tokens" if is_openai else "max_tokens": request["max_tokens"],
        "stop": (request["stop_sequences"] or [])[:4],
        "reasoning_effort": openai.effort_of(request),
        "response_format": schema and {"type": "json_schema", "json_schema": schema},
        "thinking": {"type": "disabled"} if disables_thinking else None,
        # Mistral reports usage unasked, and refuses fields that it does not know.
        "stream_options": None if vendor == "mistral" else {"include_usage": True},
    }


def _messages(turn: Json, target: Target) -> Iterator[Json]:
    blocks = turn["content"]
    if turn["role"] == "assistant":
        yield _assistant(blocks, target)
        return
    results = [block for block in blocks if block["type"] == "tool_result"]
    for result in results:
        yield {"role": "tool", "tool_call_id": result["tool_use_id"], "content": openai.result_text(result)}
    if rest := openai.beside_results(blocks):
        if results and target.traits.mistral_history:
            yield {"role": "assistant", "content": "I have the results."}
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
    extras = [UNSIGNED] if target.provider.vendor == "gemini" else []
    parts: list[Json] = []
    for block in (block for block in blocks if block["type"] == "thinking"):
        signature = block["signature"]
        if signature.startswith("["):
            extras = json.loads(signature)
        elif signature.startswith('{"reasoning_details"'):
            message |= json.loads(signature)
        elif signature == THINKING_PART and not target.provider.needs_reasoning:
            parts.append({"type": "thinking", "thinking": [text_block(block["thinking"])]})
        else:
            name = signature if signature in REASONING_FIELDS else REASONING_FIELDS[0]
            message[name] = message.get(name, "") + block["thinking"]
    if parts:
        message["content"] = [*parts, text_block(message["content"])] if message["content"] else parts
    uses = (block for block in blocks if block["type"] == "tool_use")
    calls = [{"id": use["id"], "type": "function", "function": openai.call_of(use)} for use in uses]
    for call, extra in zip(calls, extras, strict=False):
        if extra:
            call["extra_content"] = extra
    return message | {"content": message["content"] or None, "tool_calls": calls} if calls else message


def _plain_text(content: Any) -> str:
    """The text in a string, a part or a list of them. A part without text, such as a reference, gives none."""
    if isinstance(content, list):
        return "".join(map(_plain_text, content))
    if isinstance(content, dict):
        return _plain_text(content.get("text") or content.get("refusal"))
    return "" if content is None else str(content)


def _finish_reason(choice: Json) -> str:
    """Why a choice ended, if it did. OpenRouter may call a malformed call `stop`, and give the true reason apart."""
    native = str(choice.get("native_finish_reason"))
    return native if stop_reasons.BAD_CALL.search(native) else choice.get("finish_reason") or ""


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
        self._reasoning_details: list[Json] = []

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
            self._read_content(delta.get("content") or delta.get("refusal"))
            for detail in delta.get("reasoning_details") or ():
                self._add_reasoning_detail(detail)
            for piece in delta.get("tool_calls") or ():
                self._add(piece)
            if choice.get("error"):
                raise failure_from(choice)
            if reason := _finish_reason(choice):
                reply.stop(reason, has_pending_calls=bool(self._calls))

    def end(self) -> None:
        if self._calls and any(each.get("signature") or each.get("data") for each in self._reasoning_details):
            self._reply.close()
            self._reply.thinking("", compact_json({"reasoning_details": self._reasoning_details}))
        if any(call.extra for call in self._calls):
            self._reply.close()
            self._reply.thinking("", compact_json([call.extra for call in self._calls]))
        for call in self._calls:
            self._reply.call(call.id, self._names.get(call.name, call.name), "".join(call.pieces))
        self._reply.finish()

    def _read_content(self, content: Any) -> None:
        """Reads a string, or a list of parts of which some may be thinking."""
        for part in content if isinstance(content, list) else [content]:
            if isinstance(part, dict) and part.get("type") in ("thinking", "reasoning"):
                thinking = part.get("thinking") or part.get("summary") or part.get("text")
                if text := _plain_text(thinking):
                    self._reply.thinking(text, THINKING_PART)
            else:
                self._reply.text(_plain_text(part))

    def _add_reasoning_detail(self, detail: Json) -> None:
        """Collects OpenRouter's signed reasoning, which it wants back beside the calls. A text comes in pieces."""
        last = self._reasoning_details[-1] if self._reasoning_details else {}
        is_same = all(last.get(key) == detail.get(key) for key in ("type", "index"))
        if last and is_same and "data" not in detail and not last.get("signature"):
            joined = {key: (last.get(key) or "") + detail[key] for key in ("text", "summary") if detail.get(key)}
            last |= {key: value for key, value in detail.items() if value} | joined
        else:
            self._reasoning_details.append(detail)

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
