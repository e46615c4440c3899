"""Builds a stream of Anthropic Messages events from the reply of any protocol."""

import json
import uuid
from typing import Any

from omc.gateway import history, stop_reasons, think_tags
from omc.gateway.wire import Json, compact_json
from omc.models.providers import Target
from omc.models.spending import Tokens


def tokens_of(usage: Json) -> Tokens:
    return Tokens(
        usage.get("input_tokens") or 0,
        usage.get("output_tokens") or 0,
        usage.get("cache_read_input_tokens") or 0,
        usage.get("cache_creation_input_tokens") or 0,
        (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0,
    )


def merge_usage(usage: Json, update: Json | None) -> None:
    """Adds a later event's counts to `usage`. Such an event may give 0 or null for those that it does not know."""
    usage.update({name: value for name, value in (update or {}).items() if value or (name == "cost" and value == 0)})


class Reply:
    """One answer in the making. A protocol's Reader adds text, thinking and calls, and `take` gives the events."""

    def __init__(self, target: Target, input_bytes: int) -> None:
        self.id = f"msg_omc_{uuid.uuid4().hex}"
        self.target = target
        self.model = target.model
        self.usage: Json = {}
        """As the provider counted it, under Anthropic's names."""
        self.stop_reason: str | None = None
        self.stop_sequence: str | None = None
        self.ended = False
        self._input_bytes = input_bytes
        self._output_length = 0
        self._events: list[Json] = []
        self._started = self._has_calls = False
        self._index = -1
        self._open = ""
        """The type of the block that is being written, if any."""
        self._signature = ""
        self._think_tags = think_tags.ThinkTags()
        self._broken_calls: list[tuple[str, str, str]] = []

    @property
    def answered_by(self) -> str:
        return f"{self.target.provider.name}/{self.model}"

    def take(self) -> list[Json]:
        """Returns the events that were added since the last call."""
        events, self._events = self._events, []
        return events

    def start(self) -> None:
        if not self._started:
            self._started = True
            message = {"id": self.id, "type": "message", "role": "assistant", "model": self.answered_by, "content": []}
            rest = {"stop_reason": None, "stop_sequence": None, "usage": self._counts()}
            self._events.append({"type": "message_start", "message": message | rest})

    def text(self, text: str | None) -> None:
        """Adds to the answer. A `<think>` block at its start becomes thinking."""
        if text:
            self._add_split_text(*self._think_tags.feed(text))

    def thinking(self, text: str | None, signature: str | None = None) -> None:
        """Adds thinking. The signature is whatever the provider will want back in later requests."""
        if (text or signature) and self._open != "thinking":
            self._begin({"type": "thinking", "thinking": "", "signature": ""})
        if text:
            self._delta("thinking_delta", "thinking", text)
        self._signature = signature or self._signature

    def call(self, id: str, name: str, arguments: str) -> None:
        """Adds a whole tool call. If its arguments are no JSON object, `finish` decides by the stop reason."""
        try:
            is_whole = isinstance(json.loads(arguments.strip() or "{}"), dict)
        except ValueError:
            is_whole = False
        if not is_whole:
            self._broken_calls.append((id, name, arguments))
            return
        block = {"type": "tool_use", "id": history.client_id(self.target, id), "name": name, "input": {}}
        self.whole(block, arguments.strip() or "{}")
        self._has_calls = True
        self._output_length += len(arguments)

    def whole(self, block: Json, arguments: str = "") -> None:
        """Adds a complete block."""
        self.close()
        self._begin(block)
        if arguments:
            self._delta("input_json_delta", "partial_json", arguments)
        self.close()

    def close(self) -> None:
        """Ends the block that is being written."""
        self._add_split_text(*self._think_tags.flush())
        self._end_block()

    def stop(self, reason: str, has_pending_calls: bool = False) -> None:
        """Records the provider's reason for ending. Raises a Failure if that says that the reply is no answer."""
        has_calls = self._has_calls or has_pending_calls or bool(self._broken_calls)
        has_answer = has_calls or self._output_length > 0
        self.stop_reason = stop_reasons.translate(reason, has_answer)

    def finish(self) -> None:
        """Ends the message with its stop reason and usage."""
        reason = self.stop_reason or "end_turn"
        # The tool refuses such arguments, and that tells the model. A call that was cut short is not made at all.
        if reason not in ("max_tokens", stop_reasons.CONTEXT_EXCEEDED):
            for id, name, arguments in self._broken_calls:
                self.call(id, name, compact_json({"invalid_json": arguments}))
        self.start()
        self.close()
        if reason in ("end_turn", "tool_use"):
            reason = "tool_use" if self._has_calls else "end_turn"
        # The client compacts by these counts, so an estimate serves it better than 0. It is never recorded.
        estimate = (
            {} if self.usage else {"input_tokens": self._input_bytes // 4, "output_tokens": self._output_length // 4}
        )
        delta = {"stop_reason": reason, "stop_sequence": self.stop_sequence}
        self._events.append({"type": "message_delta", "delta": delta, "usage": self._counts() | estimate})
        self._events.append({"type": "message_stop"})
        self.ended = True

    def _counts(self) -> Json:
        names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        return {name: self.usage.get(name, 0) for name in names}

    def _add_split_text(self, thinking: str, answer: str) -> None:
        if thinking:
            self.thinking(thinking, think_tags.SIGNATURE)
        if answer:
            if self._open != "text":
                self._begin({"type": "text", "text": ""})
            self._output_length += len(answer)
            self._delta("text_delta", "text", answer)

    def _end_block(self) -> None:
        if self._open == "thinking":
            self._delta("signature_delta", "signature", history.tag_signature(self.target, self._signature))
        if self._open:
            self._events.append({"type": "content_block_stop", "index": self._index})
        self._open = self._signature = ""

    def _begin(self, block: Json) -> None:
        self.start()
        self._end_block()
        self._index += 1
        self._open = block["type"]
        self._events.append({"type": "content_block_start", "index": self._index, "content_block": block})

    def _delta(self, kind: str, field: str, piece: str) -> None:
        """Adds a delta event. Pieces that arrived together are merged into one event."""
        if self._events and field in (last := self._events[-1].get("delta", ())):
            last[field] += piece
        else:
            delta = {"type": kind, field: piece}
            self._events.append({"type": "content_block_delta", "index": self._index, "delta": delta})


def assemble(events: list[Json]) -> Json:
    """Joins stream events into one message, for a client that did not ask for a stream."""
    message: Json = events[0]["message"]
    parts: list[dict[str, list[Any]]] = []
    for event in events:
        if event["type"] == "content_block_start":
            message["content"].append(event["content_block"])
            parts.append({})
        elif event["type"] == "content_block_delta":
            _, (field, piece) = event["delta"].items()
            parts[-1].setdefault(field, []).append(piece)
        elif event["type"] == "message_delta":
            message |= event["delta"] | {"usage": event["usage"]}
    for block, fields in zip(message["content"], parts, strict=True):
        block.update({field: "".join(pieces) for field, pieces in fields.items()})
        if "partial_json" in block:
            block["input"] = json.loads(block.pop("partial_json"))
    return message
