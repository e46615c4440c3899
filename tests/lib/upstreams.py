"""Scripted providers on loopback. Each refuses what the real ones refuse, so a wrong translation gets a 400."""

import json
import re
import select
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROTOCOLS = ("anthropic", "openai-chat", "openai-responses")


@dataclass
class Turn:
    text: str = ""
    thinking: str | None = None
    calls: list = field(default_factory=list)
    """Each a tool's name and its arguments."""
    cut_off: bool = False
    phase: str | None = None
    reason: str | None = None
    """A stop reason in the provider's own words."""
    usage: tuple = (1000, 0, 100)
    """All input tokens, the cached ones among them, and the output."""


@dataclass
class Raw:
    """Bytes as they are. An Event among the chunks is set when the client hangs up, and is waited at until then."""

    chunks: list
    status: int = 200
    headers: dict = field(default_factory=lambda: {"Content-Type": "text/event-stream"})


def refusal(status, message="No.", **headers):
    return json_reply({"type": "error", "error": {"type": "error", "message": message}}, status, **headers)


def json_reply(body, status=200, **headers):
    return Raw([json.dumps(body).encode()], status, {"Content-Type": "application/json", **headers})


def sse(events):
    named = (
        f"event: {e.get('type')}\n" * ("type" in e) + f"data: {json.dumps(e, ensure_ascii=False)}\n\n" for e in events
    )
    return "".join(named).encode()


def pieces(text, size=5):
    return [text[start : start + size] for start in range(0, len(text), size)]


def arguments_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


def only(value, allowed):
    assert not (extra := set(value) - set(allowed.split())), f"unknown fields: {extra}"


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


@dataclass
class Seen:
    path: str
    headers: dict
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)


class Upstream(ThreadingHTTPServer):
    daemon_threads, request_queue_size = True, 512

    def output_limit(self, model):
        return 64_000

    def __init__(self, key):
        super().__init__(("127.0.0.1", 0), Handler)
        self.key, self.url = key, f"http://127.0.0.1:{self.server_port}"
        self.script, self.seen, self.refused, self.pages = [], [], [], {}
        self.signed = {}
        """What it has given out, and wants back unchanged."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def sign(self, value):
        signature = uuid.uuid4().hex
        self.signed[signature] = value
        return signature

    def answer(self, seen):
        self.seen.append(seen)
        if seen.path in self.pages:
            return json_reply(self.pages[seen.path])
        if seen.path.partition("?")[0] != self.path:
            return refusal(404)
        try:
            given = {seen.headers.get(name, "").removeprefix("Bearer ") for name in ("authorization", "x-api-key")}
            assert given - {""} == {self.key} - {""}, "wrong key"
            self.check(seen.body)
        except (AssertionError, KeyError) as error:
            self.refused.append(repr(error))
            return refusal(400, repr(error))
        move = self.script.pop(0) if self.script else Turn("Done.")
        move = move(seen) if callable(move) else move
        return move if isinstance(move, Raw) else Raw([self.stream(move, seen.body["model"])])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.answer(Seen(self.path, {k.lower(): v for k, v in self.headers.items()}, raw))
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        for chunk in reply.chunks:
            if isinstance(chunk, threading.Event):
                if select.select([self.connection], [], [], 60)[0]:
                    chunk.set()
                return
            self.wfile.write(chunk)

    do_GET = do_POST

    def log_message(self, *_):
        pass


class Anthropic(Upstream):
    """Anthropic itself."""

    protocol, path = "anthropic", "/v1/messages"

    def call_id(self, _):
        return f"toolu_{uuid.uuid4().hex}"

    def check(self, body):
        assert body["model"].startswith("claude"), "no such model"
        turns = [blocks(message["content"]) for message in body["messages"] if message["role"] != "system"]
        ids = [block["id"] for turn in turns for block in turn if block["type"] == "tool_use"]
        assert all(re.fullmatch(r"[a-zA-Z0-9_-]+", id) for id in ids), "tool_use.id should match the pattern"
        self.check_history(body, turns)
        if body.get("thinking", {}).get("type") == "enabled" and turns[-1][0]["type"] == "tool_result":
            assert turns[-2][0]["type"] == "thinking", "the final assistant message must start with thinking"

    def check_history(self, body, turns):
        everything = [*blocks(body.get("system", [])), *(block for turn in turns for block in turn)]
        assert all(turns), "empty content"
        assert all(block["text"].strip() for block in everything if block["type"] == "text"), "empty text"
        assert sum("cache_control" in block for block in everything) <= 4, "too many cache markers"
        ids = [block["id"] for block in everything if block["type"] == "tool_use"]
        assert len(ids) == len(set(ids)), "tool_use ids must be unique"
        for block in (block for block in everything if block["type"] == "thinking"):
            assert self.accepts(block), "invalid signature in thinking block"
        for turn, following in zip(turns, [*turns[1:], []], strict=True):
            calls = {block["id"] for block in turn if block["type"] == "tool_use"}
            assert calls == {block.get("tool_use_id") for block in following[: len(calls)]}, "results must follow calls"

    def accepts(self, thinking):
        return self.signed.get(thinking["signature"]) == thinking["thinking"]

    def stream(self, turn, model):
        whole, cached, output = turn.usage
        usage = {"input_tokens": whole - cached, "cache_read_input_tokens": cached, "output_tokens": 1}
        message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": model}
        made = []
        if turn.thinking is not None:
            deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(turn.thinking)]
            deltas.append({"type": "signature_delta", "signature": self.sign(turn.thinking)})
            made.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
        if turn.text:
            made.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": p} for p in pieces(turn.text)]))
        for number, (name, arguments) in enumerate(turn.calls):
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in pieces(arguments_text(arguments))]
            made.append(({"type": "tool_use", "id": self.call_id(number), "name": name, "input": {}}, deltas))
        events = [{"type": "message_start", "message": message | {"content": [], "usage": usage}}, {"type": "ping"}]
        for index, (block, deltas) in enumerate(made):
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events.append({"type": "content_block_stop", "index": index})
        reason = turn.reason or ("max_tokens" if turn.cut_off else "tool_use" if turn.calls else "end_turn")
        events.append({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": output}})
        return sse([*events, {"type": "message_stop"}])


class Compatible(Anthropic):
    """Another vendor's Messages endpoint, with DeepSeek's demand for reasoning and Kimi's tool ids."""

    def call_id(self, number):
        return f"functions.Bash:{number}"

    def accepts(self, thinking):
        return not thinking["signature"] or super().accepts(thinking)

    def check(self, body):
        only(body, "model max_tokens system messages tools tool_choice stream thinking output_config temperature")
        assert body["max_tokens"] <= self.output_limit(body["model"]), "max_tokens is too large"
        roles = [message["role"] for message in body["messages"]]
        assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"], "roles must alternate"
        for tool in body.get("tools", ()):
            only(tool, "name description input_schema")
            check_schema(tool["input_schema"])
        turns = [blocks(message["content"]) for message in body["messages"]]
        for turn in turns:
            inner = [each for block in turn for each in blocks(block.get("content", []))]
            kinds = [block["type"] for block in (*turn, *inner)]
            only(kinds, "text image thinking tool_use tool_result")
            assert "tool_use" not in kinds or "thinking" in kinds, "the thinking must be passed back"
        self.check_history(body, turns)


def check_schema(schema):
    assert not re.search(r'"pattern": "', json.dumps(schema)), "the pattern is not a regex"


def check_function(function):
    check_schema(function["parameters"])
    assert re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", function["name"]), "bad function name"
    assert "properties" in function["parameters"], "object schema missing properties"


class Chat(Upstream):
    """Chat Completions, with DeepSeek's demand for reasoning."""

    protocol, path = "openai-chat", "/chat/completions"

    fields = (
        "model messages tools tool_choice parallel_tool_calls stream stream_options max_tokens temperature stop "
        "reasoning_effort response_format"
    )
    message_fields = "role content tool_calls tool_call_id reasoning_content"
    part_fields = "type text image_url"

    def check(self, body):
        only(body, self.fields)
        assert body["max_tokens"] <= self.output_limit(body["model"]), "max_tokens is too large"
        assert body.get("tools") != [] and ("tools" in body or "tool_choice" not in body), "no tools"
        assert body.get("reasoning_effort") in (None, "low", "medium", "high")
        for tool in body.get("tools", ()):
            check_function(tool["function"])
        waiting = set()
        for place, message in enumerate(body["messages"]):
            only(message, self.message_fields)
            assert message["role"] != "system" or not place, "the system message must come first"
            if message["role"] == "tool":
                assert isinstance(message["content"], str), "images are only allowed for the role user"
                waiting.remove(message["tool_call_id"])
                continue
            assert not waiting, "tool_calls must be followed by tool messages"
            for part in blocks(message["content"] or []):
                only(part, self.part_fields)
            if calls := message.get("tool_calls"):
                waiting = {call["id"] for call in calls}
                assert len(waiting) == len(calls) and all(0 < len(id) <= 40 for id in waiting), "bad call id"
                assert all(isinstance(json.loads(call["function"]["arguments"]), dict) for call in calls)
                self.check_calls(message)
        assert not waiting

    def check_calls(self, message):
        assert message.get("reasoning_content"), "reasoning_content must be passed back"

    def call_deltas(self, calls):
        """Those of parallel calls interleave."""
        texts = [pieces(arguments_text(arguments)) for _, arguments in calls]
        for index, (name, _) in enumerate(calls):
            yield {"index": index, "id": f"functions.call:{index}", "function": {"name": name, "arguments": ""}}
        for step in range(max(map(len, texts), default=0)):
            for index, text in enumerate(texts):
                yield from ({"index": index, "function": {"arguments": piece}} for piece in text[step : step + 1])

    def content_deltas(self, turn):
        yield from ({"reasoning_content": piece, "content": None} for piece in pieces(turn.thinking or ""))
        yield from ({"content": piece} for piece in pieces(turn.text))

    def stream(self, turn, model):
        deltas = [{"role": "assistant", "content": ""}, *self.content_deltas(turn)]
        deltas += [{"tool_calls": [delta]} for delta in self.call_deltas(turn.calls)]
        reason = "length" if turn.cut_off else "tool_calls" if turn.calls and type(self) is Chat else "stop"
        choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
        choices.append({"index": 0, "delta": {}, "finish_reason": turn.reason or reason})
        whole, cached, output = turn.usage
        usage = {
            "prompt_tokens": whole,
            "completion_tokens": output,
            "prompt_tokens_details": {"cached_tokens": cached},
        }
        about = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": model}
        chunks = [*(about | {"choices": [choice]} for choice in choices), about | {"choices": [], "usage": usage}]
        return b": keep-alive\n\n" + sse(chunks) + b"data: [DONE]\n\n"


class Gemini(Chat):
    """Each call comes whole, with no index or id, and the first of a step must come back with its signature."""

    def check_calls(self, message):
        call = message["tool_calls"][0]
        signature = call["extra_content"]["google"]["thought_signature"]
        assert signature == "skip_thought_signature_validator" or self.signed[signature] == call["function"]["name"]

    def call_deltas(self, calls):
        for index, (name, arguments) in enumerate(calls):
            signed = {} if index else {"extra_content": {"google": {"thought_signature": self.sign(name)}}}
            yield {"id": "", "function": {"name": name, "arguments": arguments_text(arguments)}, **signed}


class Mistral(Chat):
    """Thinking is a part of the content, call ids have one form, and the user may not speak after a tool."""

    message_fields = "role content tool_calls tool_call_id"
    part_fields = "type text image_url thinking"

    def check(self, body):
        super().check(body)
        assert body.get("reasoning_effort") in (None, "high"), "this reasoning_effort is not supported"
        roles = " ".join(message["role"] for message in body["messages"])
        assert "tool user" not in roles, "unexpected role 'user' after role 'tool'"
        ids = [call["id"] for message in body["messages"] for call in message.get("tool_calls", ())]
        assert len(ids) == len(set(ids)), "duplicate tool call id"

    def check_calls(self, message):
        assert all(re.fullmatch(r"[a-zA-Z0-9]{9}", call["id"]) for call in message["tool_calls"]), "bad call id"

    def content_deltas(self, turn):
        for piece in pieces(turn.thinking or ""):
            yield {"content": [{"type": "thinking", "thinking": blocks(piece)}]}
        for number, piece in enumerate(pieces(turn.text)):
            yield {"content": piece if number % 2 else blocks(piece)}

    def call_deltas(self, calls):
        for index, (name, arguments) in enumerate(calls):
            yield {"index": index, "id": f"Ab3dEf7h{index}", "function": {"name": name, "arguments": arguments}}


class Tagged(Chat):
    """A server with no reasoning parser: thinking stays in the content, between tags."""

    message_fields = "role content tool_calls tool_call_id"

    def check_calls(self, message):
        pass

    def content_deltas(self, turn):
        thinking = "" if turn.thinking is None else f"<think>{turn.thinking}</think>\n\n"
        return ({"content": piece} for piece in pieces(thinking + turn.text))


class OpenRouter(Chat):
    """Signed reasoning comes in pieces, and has to come back whole beside the calls."""

    message_fields = "role content tool_calls tool_call_id reasoning reasoning_details"

    def check_calls(self, message):
        [detail] = message["reasoning_details"]
        assert self.signed[detail["signature"]] == detail["text"], "invalid signature"

    def content_deltas(self, turn):
        detail = {"type": "reasoning.text", "index": 0}
        for piece in pieces(turn.thinking or ""):
            yield {"reasoning": piece, "reasoning_details": [detail | {"text": piece}]}
        if turn.thinking:
            yield {"reasoning_details": [detail | {"text": "", "signature": self.sign(turn.thinking)}]}
        yield from ({"content": piece} for piece in pieces(turn.text))


class Vendor(Compatible):
    """The Messages endpoint of a built-in provider, with the rules of each of its models."""

    LIMITS = (
        ("deepseek", "deepseek-flash", 393_216),
        ("aliyun", "glm-5", 16_384),
        ("aliyun", "MiniMax-M2.5", 24_576),
        ("zai", "glm-5", 131_072),
        ("kimi", "kimi-for-coding", 32_768),
    )
    ALWAYS_THINK = ("glm-5.3", "glm-5.4", "kimi-k2.7-code", "MiniMax-M2.5", "MiniMax-M3.1-Flash")

    def __init__(self, key, name):
        super().__init__(key)
        self.name = name

    def output_limit(self, model):
        return next((limit for *whose, limit in self.LIMITS if whose == [self.name, model]), 64_000)

    def check(self, body):
        super().check(body)
        model, thinking = body["model"], body.get("thinking", {}).get("type")
        is_forced = body.get("tool_choice", {}).get("type") in ("any", "tool")
        assert thinking != "disabled" or model not in self.ALWAYS_THINK, "thinking cannot be disabled"
        assert not thinking or not model.startswith("qwen3-coder"), "thinking is not supported"
        assert thinking == "enabled" or model != "kimi-k2.7-code", "only type=enabled is allowed"
        if self.name in ("deepseek", "kimi"):
            assert thinking == "disabled" or not is_forced, "thinking does not support this tool_choice"
        if self.name == "kimi":
            assert "temperature" not in body, "invalid temperature"
        if self.name == "minimax":
            assert thinking != "enabled" and body.get("temperature", 1) > 0, "invalid params"
        if self.name == "ollama":
            assert '"type": "url"' not in json.dumps(body), "only base64 images are supported"
        if model in ("glm-5.3", "glm-5.4"):
            assert body.get("output_config", {}).get("effort") in (None, "low", "high", "max"), "use low, high or max"


class Responses(Upstream):
    protocol, path = "openai-responses", "/responses"

    def check(self, body):
        only(body, "model instructions input tools tool_choice stream store include reasoning text max_output_tokens")
        assert body["max_output_tokens"] >= 16 and body["store"] is False
        if body["model"].startswith("gpt-4"):
            assert not {"reasoning", "include"} & set(body), "reasoning is not supported with this model"
        assert "summary" not in body.get("reasoning", {}), "your organization must be verified"
        for tool in body.get("tools", ()):
            check_function(tool)
            assert tool["strict"] is False, "every property must be required"
        waiting = set()
        for item, following in zip(body["input"], [*body["input"][1:], {}], strict=True):
            assert "id" not in item, "items are not persisted when store is false"
            if item.get("type") == "reasoning":
                assert item["encrypted_content"] in self.signed and "summary" in item, "it could not be verified"
                assert following.get("role") != "user", "reasoning was given without its following item"
            elif item.get("type") == "function_call":
                assert 0 < len(item["call_id"]) <= 64 and isinstance(json.loads(item["arguments"]), dict)
                waiting.add(item["call_id"])
            elif item.get("type") == "function_call_output":
                waiting.remove(item["call_id"])
            elif not isinstance(item["content"], str):
                only([part["type"] for part in item["content"]], "input_text input_image" * (item["role"] == "user"))
        assert not waiting, "no tool output found for a function call"

    def stream(self, turn, model):
        made = []
        if turn.thinking is not None:
            item = {"type": "reasoning", "id": "rs_1", "encrypted_content": self.sign(turn.thinking)}
            made.append((item, "reasoning_summary_text", turn.thinking))
        if turn.text:
            made.append(({"type": "message", "id": "msg_1", "phase": turn.phase}, "output_text", turn.text))
        for name, arguments in turn.calls:
            text = arguments_text(arguments)
            item = {
                "type": "function_call",
                "call_id": f"call_{uuid.uuid4().hex[:24]}",
                "name": name,
                "arguments": text,
            }
            made.append((item, "function_call_arguments", text))
        events = [{"type": "response.created", "response": {"model": model}}]
        for item, kind, text in made:
            events.append(
                {"type": "response.output_item.added", "item": {"type": item["type"], "phase": item.get("phase")}}
            )
            events += [{"type": f"response.{kind}.delta", "delta": piece} for piece in pieces(text)]
            events.append({"type": "response.output_item.done", "item": item})
        whole, cached, output = turn.usage
        usage = {"input_tokens": whole, "output_tokens": output, "input_tokens_details": {"cached_tokens": cached}}
        response = {"usage": usage, "incomplete_details": {"reason": "max_output_tokens"} if turn.cut_off else None}
        return sse(
            [*events, {"type": f"response.{'incomplete' if turn.cut_off else 'completed'}", "response": response}]
        )
