"""Makes a conversation that several models took part in acceptable to the next one.

The client keeps the history, so all that a provider will want back travels inside it: a thinking block's signature
and a tool call's id each say who made them, and hold the original.
"""

import hashlib
import re
import secrets
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterator
from fnmatch import fnmatch
from typing import Any

from omc.gateway import parameters, think_tags
from omc.gateway.tool_schemas import portable_tools
from omc.gateway.wire import Json, compact_json
from omc.models.providers import Target

SIGNATURE_PREFIX = "omc|"
OUR_ID = re.compile(r"omc_([0-9a-f]{4})[0-9a-f]{8}_([\w-]*)", re.ASCII)
PLAIN_ID = re.compile(r"[\w-]+", re.ASCII)
PORTABLE_ID = re.compile(r"[\w-]{1,40}", re.ASCII)  # the length is OpenAI's limit
MISTRAL_ID = re.compile(r"[A-Za-z0-9]{9}")
DIRECTIVE = re.compile(r"^[ \t]*\[omc-route:([^\]\s]+)\]", re.M)
CHANGING_HEADER = re.compile(r"\Ax-anthropic-billing-header:.*\n?")
SIGNED_FIELD = {"thinking": "signature", "redacted_thinking": "data"}
MAX_CACHE_MARKERS = 4
EMPTY_TEXT = "(empty)"


def tag_signature(target: Target, signature: str) -> str:
    """Prefixes a thinking block's signature with the model that made it, so that only that model gets it back."""
    return f"{SIGNATURE_PREFIX}{target}|{signature}"


def client_id(target: Target, original: str) -> str:
    """The id that the client sees for a provider's tool call. It encodes the provider and the original id.

    It is valid for Anthropic, and unique even if the provider numbers its calls from 0 in each reply.
    """
    encoded = urlsafe_b64encode(original.encode(errors="replace")).decode().rstrip("=")
    return f"omc_{digest(target.provider.name, 4)}{secrets.token_hex(4)}_{encoded}"


def digest(text: str, length: int) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]


def blocks_of(content: Any) -> list[Json]:
    """A message's content as a list of blocks, since it may also be a plain string."""
    return [text_block(content)] if isinstance(content, str) else content or []


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def text_of(blocks: list[Json]) -> str:
    return "\n\n".join(block["text"] for block in blocks if block["type"] == "text")


def directive_in(body: Json) -> str | None:
    """The target of an `[omc-route:...]` line in the system prompt.

    It counts only at the start of a line, since that prompt also quotes file names and commit subjects.
    """
    system = text_of(blocks_of(body.get("system")))
    found = DIRECTIVE.search(system) if "[omc-route:" in system else None
    return found[1] if found else None


def repair_for_claude(body: Json, is_anthropic: bool) -> bool:
    """Changes the body in place where Claude would refuse it. Returns whether anything changed.

    Unsigned thinking and odd ids come from a provider that was used without omc. They are repaired only for Anthropic
    itself, since another upstream may be that very provider.
    """
    changed = loop_is_foreign = False
    for message in body["messages"]:
        blocks = blocks_of(message["content"])
        kept = [block for block in blocks if not _is_foreign_thinking(block, is_anthropic)]
        if len(kept) < len(blocks):
            message["content"] = kept or [text_block(EMPTY_TEXT)]
            changed = True
        if is_anthropic and _repair_tool_ids(kept):
            changed = True
        if message["role"] == "assistant":
            calls = [block["id"] for block in kept if block["type"] == "tool_use"]
            loop_is_foreign = bool(calls) and (loop_is_foreign or bool(OUR_ID.fullmatch(calls[0])))
    # With a fixed budget, a turn that is under way must have begun with Claude's own thinking.
    if loop_is_foreign and (body.get("thinking") or {}).get("type") == "enabled":
        del body["thinking"]
        body.pop("context_management", None)
        changed = True
    return changed


def _repair_tool_ids(blocks: list[Json]) -> bool:
    """Replaces the tool call ids that Anthropic would refuse. Returns whether there were any."""
    changed = False
    for block in blocks:
        field = {"tool_use": "id", "tool_result": "tool_use_id"}.get(block["type"])
        if field and not PLAIN_ID.fullmatch(block[field]):
            block[field] = f"toolu_{digest(block[field], 24)}"
            changed = True
    return changed


def _is_foreign_thinking(block: Json, needs_signature: bool) -> bool:
    """Whether the block is thinking that a model other than Claude wrote."""
    field = SIGNED_FIELD.get(block["type"])
    if field is None:
        return False
    signature = block.get(field)
    return bool(signature.startswith(SIGNATURE_PREFIX)) if signature else needs_signature


def for_provider(body: Json, target: Target) -> Json:
    """Reduces a request to the part of the Messages format that every provider supports.

    That is user and assistant turns in alternation, each with a list of blocks.
    """
    config = body.get("output_config") or {}
    system = []
    for block in blocks_of(body.get("system")):
        text = _without_our_lines(block["text"])
        if text.strip():
            system.append(block | {"text": text})
    request = {
        "model": target.model,
        "max_tokens": parameters.output_limit(body, target),
        "system": system,
        "messages": _HistoryConverter(target).messages(body["messages"]),
        "tools": portable_tools(body.get("tools") or [], target),
        "schema": (config.get("format") or body.get("output_format") or {}).get("schema"),
        "stop_sequences": body.get("stop_sequences"),
        **parameters.sampling(body, target),
        **parameters.thinking(body, target),
    }
    request["tool_choice"] = body.get("tool_choice") if request["tools"] else None
    if parameters.forces_tool(request) and not target.traits.takes_forced_tool:
        system.append(text_block(parameters.tool_instruction(body["tool_choice"])))
        request["tool_choice"] = None
    return request


def _without_our_lines(text: str) -> str:
    """Removes route directives, and the billing header, which changes with each request."""
    text = CHANGING_HEADER.sub("", text)
    return DIRECTIVE.sub("", text) if "[omc-route:" in text else text


class _HistoryConverter:
    """Rewrites a conversation's messages for one target, restoring its own signatures and tool call ids."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._signature_tag = tag_signature(target, "")
        self._provider_hash = digest(target.provider.name, 4)
        self._image_sources = _image_sources(target)
        self._needs_mistral_ids = target.traits.mistral_history
        self._ids: dict[str, str] = {}
        self._taken: set[str] = set()

    def messages(self, given: list[Json]) -> list[Json]:
        turns: list[Json] = []
        for message in given:
            role = "assistant" if message["role"] == "assistant" else "user"
            blocks = list(self._blocks(message["content"]))
            if message["role"] == "system":
                blocks = [_as_reminder(block) for block in blocks if block["type"] == "text"]
            if turns and turns[-1]["role"] == role:
                turns[-1]["content"] += blocks
            elif blocks or message["role"] != "system":
                turns.append({"role": role, "content": blocks})
        for turn in turns:
            blocks = turn["content"]
            kinds = {block["type"] for block in blocks}
            if not kinds - SIGNED_FIELD.keys():
                blocks.append(text_block(EMPTY_TEXT))
            if "tool_result" in kinds:
                blocks.sort(key=lambda block: block["type"] != "tool_result")
            if self._target.provider.needs_reasoning and "tool_use" in kinds and "thinking" not in kinds:
                blocks.insert(0, {"type": "thinking", "thinking": "I will use a tool.", "signature": ""})
        return turns

    def _blocks(self, content: Any) -> Iterator[Json]:
        for block in blocks_of(content):
            if converted := self._block(block):
                yield converted | {"cache_control": {"type": "ephemeral"}} if block.get("cache_control") else converted

    def _block(self, block: Json) -> Json | None:
        match block["type"]:
            case "text":
                return text_block(block["text"]) if block["text"].strip() else None
            case "thinking" | "redacted_thinking":
                return self._own_thinking(block)
            case "tool_use":
                return {"type": "tool_use", "id": self._id(block["id"]), "name": block["name"], "input": block["input"]}
            case "tool_result":
                content = [_without_cache_marker(inner) for inner in self._blocks(block.get("content"))] or [
                    text_block(EMPTY_TEXT)
                ]
                result = {"type": "tool_result", "tool_use_id": self._id(block["tool_use_id"]), "content": content}
                return result | {"is_error": True} if block.get("is_error") else result
            case "tool_reference":
                return text_block(f"The tool {block['tool_name']} can now be called.")
            case "image" if block["source"]["type"] in self._image_sources:
                return {"type": "image", "source": block["source"]}
            case "document" if block["source"]["type"] == "text":
                return text_block(block["source"]["data"])
            case "document" if self._target.provider.documents and block["source"]["type"] == "base64":
                return {"type": "document", "source": block["source"]}
            case "image" | "document":
                return text_block(f"[The {block['type']} here is left out: {self._target} cannot read it.]")
            case "search_result":
                return text_block(f"{block['title']} ({block['source']})\n{text_of(block['content'])}")
        return None

    def _own_thinking(self, block: Json) -> Json | None:
        """A thinking block as this model wrote it, or None if another model did."""
        field = SIGNED_FIELD[block["type"]]
        signed = block.get(field) or ""
        if not signed.startswith(self._signature_tag):
            return None
        signature = signed.removeprefix(self._signature_tag)
        if signature == think_tags.SIGNATURE:
            return text_block(f"{think_tags.OPENING}{block['thinking']}{think_tags.CLOSING}")
        return block | {field: signature}

    def _id(self, given: str) -> str:
        """The tool call id to send: the provider's original if it made the call, else one that it accepts."""
        if given not in self._ids:
            wanted, seed = self._acceptable_id(given), given
            while not wanted or wanted in self._taken:
                wanted = digest(seed, 9) if self._needs_mistral_ids else f"call_{digest(seed, 24)}"
                seed += wanted
            self._ids[given] = wanted
            self._taken.add(wanted)
        return self._ids[given]

    def _acceptable_id(self, given: str) -> str:
        """The call's original id if the model accepts that, else an empty string."""
        ours = OUR_ID.fullmatch(given)
        if ours and ours[1] == self._provider_hash:
            original = urlsafe_b64decode(f"{ours[2]}==").decode()
        else:
            original = given if PORTABLE_ID.fullmatch(given) else ""
        return "" if self._needs_mistral_ids and not MISTRAL_ID.fullmatch(original) else original


def _image_sources(target: Target) -> tuple[str, ...]:
    """The kinds of image source that the model can read."""
    if any(fnmatch(target.model.lower(), glob.lower()) for glob in target.provider.text_only):
        return ()
    return ("base64", "url") if target.traits.takes_image_urls else ("base64",)


def _as_reminder(block: Json) -> Json:
    is_wrapped = block["text"].startswith("<system-reminder>")
    return block if is_wrapped else block | {"text": f"<system-reminder>\n{block['text']}\n</system-reminder>"}


def _without_cache_marker(block: Json) -> Json:
    return {name: value for name, value in block.items() if name != "cache_control"}


def limit_cache_markers(request: Json) -> None:
    """Keeps only the last cache_control markers, as many as the API allows."""
    blocks = [*request["system"], *(block for turn in request["messages"] for block in turn["content"])]
    marked = [block for block in blocks if block.pop("cache_control", None) and block["type"] not in SIGNED_FIELD]
    for block in marked[-MAX_CACHE_MARKERS:]:
        block["cache_control"] = {"type": "ephemeral"}


def estimate_tokens(value: Any) -> int:
    """A rough token count: four bytes to a token, and a flat rate for an image or a PDF."""
    if isinstance(value, dict):
        return 1600 if value.get("type") == "base64" else sum(1 + estimate_tokens(inner) for inner in value.values())
    if isinstance(value, list):
        return sum(map(estimate_tokens, value))
    return (len((value if isinstance(value, str) else compact_json(value)).encode(errors="replace")) + 3) // 4
