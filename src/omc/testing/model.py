"""A model's API on loopback that answers from a script, so that real agent CLIs can be tested without a key."""

import json
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from omc.testing.moves import INPUT_TOKENS, Call, Move, Refuse, Say
from omc.testing.wires import wire_for

__all__ = ["Call", "Move", "Refuse", "Request", "Say", "ScriptedModel"]


@dataclass(frozen=True)
class Request:
    """One request that the scripted model received."""

    body: dict[str, Any]
    headers: dict[str, str]
    path: str = "/v1/messages"
    """The URL's path, which tells which API the client speaks."""

    @property
    def text(self) -> str:
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def model(self) -> str:
        return str(self.body.get("model") or self.path.rpartition("/")[2].partition(":")[0])

    @property
    def tools(self) -> list[str]:
        return wire_for(self.path).tools(self.body)


class ScriptedModel(ThreadingHTTPServer):
    """Use it in a `with` block. The script is called for each request that offers tools.

    It speaks Anthropic's Messages, OpenAI's Responses and Chat Completions, and Gemini's API, by the request's path.
    """

    daemon_threads = True

    def __init__(self, script: Callable[[Request], Move]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests: list[Request] = []
        self.side_requests: list[Request] = []
        """Those that offer no tools, such as for a conversation's title. The script does not see them."""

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
        request = Request(body, {name.lower(): value for name, value in self.headers.items()}, self.path.split("?")[0])
        if request.path.endswith(("count_tokens", ":countTokens")):
            return self._send(200, json.dumps({"input_tokens": INPUT_TOKENS, "totalTokens": INPUT_TOKENS}))
        move: Move = Say("A scripted conversation")
        if request.tools:
            self.server.requests.append(request)
            move = self.server.script(request)
        else:
            self.server.side_requests.append(request)
        if isinstance(move, Refuse):
            error = {"type": "api_error", "message": f"The script answers {move.status}.", **move.error}
            return self._send(move.status, json.dumps({"type": "error", "error": error}), move.headers)
        wire = wire_for(request.path)
        whole = wire.answer(move, body)
        if not (body.get("stream") or ":stream" in request.path):
            return self._send(200, json.dumps(whole))
        frames = map(_frame, wire.events(whole))
        return self._send(200, "".join(frames), {"Content-Type": "text/event-stream"})

    def do_GET(self) -> None:
        if not self.headers.get("Upgrade"):
            return self._send(404, "{}")
        # After this answer, a client that would rather have a WebSocket goes on with HTTP at once.
        self.protocol_version = "HTTP/1.1"
        return self._send(426, "{}", {"Connection": "close"})

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _send(self, status: int, text: str, headers: Mapping[str, str] | None = None) -> None:
        data = text.encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)


def _frame(event: dict[str, Any] | str) -> str:
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
