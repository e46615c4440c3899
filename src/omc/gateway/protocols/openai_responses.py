"""OpenAI Responses. Nothing is stored with the provider, so its reasoning travels encrypted in the history."""

import json
from collections.abc import Iterator

from omc.gateway.history import text_of
from omc.gateway.protocols import openai
from omc.gateway.provider_errors import failure_from
from omc.gateway.reply import Reply
from omc.gateway.wire import Json, compact_json
from omc.models.providers import Target

PATH = "/responses"
FEWEST_OUTPUT_TOKENS = 16


def write(request: Json, target: Target) -> Json:
    """Builds the provider's request body from what `history.for_provider` gave."""
    effort = openai.effort_of(request)
    shape = {"type": "json_schema", "name": "answer", "schema": request["schema"], "strict": False}
    return {
        **openai.common_fields(request, lambda name: {"type": "function", "name": name}),
        **openai.sampling(request, target.takes_thinking),
        "instructions": text_of(request["system"]) or None,
        "input": [item for turn in request["messages"] for item in _items(turn)],
        # In strict mode, the default, OpenAI makes every optional argument a required one.
        "tools": [{"type": "function", **openai.function_of(tool), "strict": False} for tool in request["tools"]],
        "max_output_tokens": max(request["max_tokens"], FEWEST_OUTPUT_TOKENS),
        # To ask for a summary too gets a 400, unless the user's organization has been verified.
        "reasoning": effort and {"effort": effort},
        "include": ["reasoning.encrypted_content"] if target.takes_thinking else None,
        "text": request["schema"] and {"format": shape},
        "store": False,
    }


def _items(turn: Json) -> Iterator[Json]:
    phase: Json = {}
    for block in turn["content"]:
        if block["type"] == "tool_result":
            yield {"type": "function_call_output", "call_id": block["tool_use_id"], "output": openai.result_text(block)}
        elif block["type"] == "tool_use":
            yield {"type": "function_call", "call_id": block["id"], **openai.call_of(block)}
        elif block["type"] == "thinking" and block["signature"].startswith('{"phase"'):
            phase = json.loads(block["signature"])
        elif block["type"] == "thinking" and block["signature"].startswith("{"):
            summary = [{"type": "summary_text", "text": block["thinking"]}] if block["thinking"] else []
            yield {"type": "reasoning", "summary": summary, **json.loads(block["signature"])}
        elif block["type"] == "text" and turn["role"] == "assistant":
            yield {"role": "assistant", "content": block["text"], **phase}
            phase = {}
    if turn["role"] == "user" and (rest := openai.beside_results(turn["content"])):
        yield {"role": "user", "content": list(map(_part, rest))}


def _part(block: Json) -> Json:
    if block["type"] == "image":
        return {"type": "input_image", "image_url": openai.url_of(block), "detail": "auto"}
    if block["type"] == "document":
        return {"type": "input_file", "filename": "document.pdf", "file_data": openai.url_of(block)}
    return {"type": "input_text", "text": block["text"]}


class Reader:
    """Feeds the provider's stream events into a Reply."""

    def __init__(self, reply: Reply, request: Json) -> None:
        self._reply, self._names = reply, openai.real_names(request)

    def read(self, event: Json) -> None:
        reply = self._reply
        match str(event.get("type")).removeprefix("response."):
            case "output_text.delta" | "refusal.delta":
                reply.text(event["delta"])
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                reply.thinking(event["delta"])
            case "reasoning_summary_part.added" if event.get("summary_index"):
                reply.thinking("\n\n")
            case "created":
                reply.model = event["response"].get("model") or reply.model
            case "output_item.added":
                reply.start()  # not before: a refusal for quota or length comes after `created`
                if phase := event["item"].get("phase"):  # without it, the model takes its remarks for final answers
                    reply.thinking("", compact_json({"phase": phase}))
            case "output_item.done":
                self._item(event["item"])
            case "completed" | "incomplete":
                response = event["response"]
                if usage := response.get("usage"):
                    counts = usage["input_tokens"], usage["output_tokens"]
                    reply.usage = openai.usage_of(usage, *counts, usage.get("input_tokens_details"))
                if event["type"] == "response.incomplete":
                    is_filtered = (response.get("incomplete_details") or {}).get("reason") == "content_filter"
                    reply.stop_reason = "refusal" if is_filtered else "max_tokens"
                self.end()
            case "failed":
                raise failure_from(event["response"].get("error") or "the response failed")

    def end(self) -> None:
        self._reply.finish()

    def _item(self, item: Json) -> None:
        if item["type"] == "function_call" and item.get("status") != "incomplete":
            self._reply.call(item["call_id"], self._names.get(item["name"]) or item["name"], item["arguments"])
        elif item["type"] == "reasoning" and item.get("encrypted_content"):
            # Without its id: that would tie it to the id of the item after it, which the history does not keep.
            self._reply.thinking("", compact_json({"encrypted_content": item["encrypted_content"]}))
        self._reply.close()
