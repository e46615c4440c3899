"""Anthropic Messages, as other providers serve it."""

from omc.gateway import history, parameters
from omc.gateway.reply import Reply, merge_usage
from omc.gateway.wire import Json, compact_json
from omc.models.providers import Target

PATH = "/v1/messages"
BUDGETS = {"low": 4000, "medium": 10_000}
HIGHEST_BUDGET, LOWEST_BUDGET = 24_000, 1024


def write(request: Json, target: Target) -> Json:
    """Builds the provider's request body from what `history.for_provider` gave."""
    schema, effort, thinking_off = request.pop("schema"), request.pop("effort"), request.pop("thinking_off")
    config: Json = {}
    if schema:
        # Most of these providers ignore the field, so the prompt asks too.
        config["format"] = {"type": "json_schema", "schema": schema}
        request["system"].append(
            history.text_block(f"Answer with only JSON that fits this schema: {compact_json(schema)}")
        )
    if effort and (thinking := _thinking(request, effort, target)):
        config["effort"] = "high" if effort == "xhigh" else effort
        request |= {"thinking": thinking, "temperature": None}
    elif thinking_off or (effort and target.traits.thinking == "switch"):
        request["thinking"] = {"type": "disabled"}
    history.limit_cache_markers(request)
    return request | {"output_config": config, "stream": True}


def _thinking(request: Json, effort: str, target: Target) -> Json | None:
    """The setting that turns thinking on, or None if a forced tool or a low output limit rules it out."""
    budget = min(BUDGETS.get(effort, HIGHEST_BUDGET), request["max_tokens"] * 3 // 4)
    is_ruled_out = budget < LOWEST_BUDGET or parameters.forces_tool(request)
    if is_ruled_out and target.traits.thinking != "required":
        return None
    if target.traits.adaptive_thinking:
        return {"type": "adaptive"}
    return {"type": "enabled", "budget_tokens": max(budget, 1)}


class Reader:
    """Feeds the provider's stream events into a Reply."""

    def __init__(self, reply: Reply, _: Json) -> None:
        self._reply = reply
        self._buffered: dict[int, tuple[Json, list[str]]] = {}
        """Blocks that are passed on whole, with the pieces of their input."""
        self._signature = ""

    def read(self, event: Json) -> None:
        reply = self._reply
        match event.get("type"):
            case "content_block_delta":
                self._read_delta(event["index"], event["delta"])
            case "message_start":
                reply.model = event["message"].get("model") or reply.model
                merge_usage(reply.usage, event["message"].get("usage"))
                reply.start()
            case "content_block_start" if event["content_block"]["type"] in ("text", "thinking"):
                self._signature = ""
                self._read_delta(event["index"], event["content_block"])
            case "content_block_start":
                self._buffered[event["index"]] = event["content_block"], []
            case "content_block_stop":
                self._end_block(event["index"])
            case "message_delta":
                if reason := event["delta"].get("stop_reason"):
                    reply.stop(reason, has_pending_calls=bool(self._buffered))
                reply.stop_sequence = event["delta"].get("stop_sequence")
                merge_usage(reply.usage, event.get("usage"))
            case "message_stop":
                self.end()

    def end(self) -> None:
        for index in list(self._buffered):
            self._end_block(index)
        self._reply.finish()

    def _read_delta(self, index: int, piece: Json) -> None:
        if "partial_json" in piece:
            self._buffered[index][1].append(piece["partial_json"])
        elif "text" in piece:
            self._reply.text(piece["text"])
        else:
            self._signature += piece.get("signature") or ""
            self._reply.thinking(piece.get("thinking"), self._signature)

    def _end_block(self, index: int) -> None:
        block, pieces = self._buffered.pop(index, ({}, []))
        if not block:
            self._reply.close()
        elif block["type"] == "tool_use":
            self._reply.call(
                block.get("id") or "", block["name"], "".join(pieces) or compact_json(block.get("input") or {})
            )
        elif block["type"] == "redacted_thinking":
            self._reply.whole(block | {"data": history.tag_signature(self._reply.target, block["data"])})
        else:
            self._reply.whole(block, "".join(pieces))
