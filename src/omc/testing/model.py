"""A model's API on loopback that answers from a script, so that real agent CLIs can be tested without a key."""

import json
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

USAGE = {"input_tokens": 1000, "output_tokens": 100}


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Refuse:
    status: int
    headers: Mapping[str, str] = field(default_factory=dict)


Move = Say | Call | Refuse


@dataclass(frozen=True)
class Request:
    body: dict[str, Any]
    headers: dict[str, str]

    @property
    def text(self) -> str:
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def tools(self) -> list[str]:
        return [tool["name"] for tool in self.body.get("tools", ())]


class ScriptedModel(ThreadingHTTPServer):
    """Use it in a `with` block. The script is called for each request that offers tools."""

    daemon_threads = True

    def __init__(self, script: Callable[[Request], Move]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests: list[Request] = []

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(body, {name.lower(): value for name, value in self.headers.items()})
        if "count_tokens" in self.path:
            return self._send(200, json.dumps({"input_tokens": USAGE["input_tokens"]}))
        move: Move = Say("A scripted conversation")
        if request.tools:
            self.server.requests.append(request)
            move = self.server.script(request)
        if isinstance(move, Refuse):
            error = {"type": "api_error", "message": f"The script answers {move.status}."}
            return self._send(move.status, json.dumps({"type": "error", "error": error}), move.headers)
        message = _message(move, request.model)
        if not body.get("stream"):
            return self._send(200, json.dumps(message))
        frames = (f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n" for kind, data in _events(message))
        return self._send(200, "".join(frames), {"Content-Type": "text/event-stream"})

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _send(self, status: int, text: str, headers: Mapping[str, str] | None = None) -> None:
        data = text.encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)


def _message(move: Say | Call, model: str) -> dict[str, Any]:
    unique = uuid.uuid4().hex
    block: dict[str, Any]
    if isinstance(move, Say):
        block, reason = {"type": "text", "text": move.text}, "end_turn"
    else:
        block, reason = (
            {"type": "tool_use", "id": f"toolu_{unique}", "name": move.tool, "input": move.arguments},
            "tool_use",
        )
    about = {"id": f"msg_{unique}", "type": "message", "role": "assistant", "model": model}
    return {**about, "content": [block], "stop_reason": reason, "usage": USAGE}


def _events(message: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    (block,) = message["content"]
    if block["type"] == "text":
        opening, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        opening, delta = block | {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    yield "message_start", {"message": message | {"content": [], "stop_reason": None}}
    yield "content_block_start", {"index": 0, "content_block": opening}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": message["stop_reason"]}, "usage": USAGE}
    yield "message_stop", {}
