"""JSON-RPC on stdin and stdout as MCP has it: one message on each line, and requests that the client may cancel.

The SDK's server is not used, because it takes 0.6 s to import and every conversation would wait for that.
"""

import json
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, BinaryIO

from omc.hosts.hooks.event import log_fault
from omc.tools.cancellation import begin_call

PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS, INTERNAL_ERROR = -32700, -32600, -32601, -32602, -32603
MAX_THREADS = 256  # a call that waits for a task holds one, and hooks must still find theirs
CLEAN_UP_SECONDS = 2

Json = dict[str, Any]
Handler = Callable[[str, Json], Json]
"""Gets a request's method and params, and returns its result or raises RpcError."""


class RpcError(Exception):
    def __init__(self, code: int, message: str, data: Json | None = None) -> None:
        super().__init__(message)
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})


class Connection:
    """Answers one client. Each tool call gets a thread, and all other requests are answered at once and in order."""

    def __init__(self, handler: Handler) -> None:
        self._handler = handler
        self._input, self._output = _take_standard_streams()
        self._writing = threading.Lock()
        self._threads = ThreadPoolExecutor(MAX_THREADS)
        self._calls: dict[Future[None], tuple[str | int, threading.Event]] = {}
        """The request id of each call under way, and the event that cancels it."""

    def serve(self) -> None:
        """Returns when the client has closed stdin or sent SIGINT, and the calls under way have been cancelled."""
        with suppress(KeyboardInterrupt):
            for line in self._input:
                if line.strip():
                    self._receive(line)
        calls = self._calls.copy()
        for _, cancelled in calls.values():
            cancelled.set()
        wait(calls, CLEAN_UP_SECONDS)

    def _receive(self, line: bytes) -> None:
        try:
            message = json.loads(line.decode("utf-8-sig", errors="replace"))
        except (ValueError, RecursionError):
            self._send(None, {"error": RpcError(PARSE_ERROR, "The line is not JSON.").error})
            return
        if not isinstance(message, dict):
            self._send(None, {"error": RpcError(INVALID_REQUEST, "A message is one JSON object.").error})
            return
        request_id, method, params = message.get("id"), message.get("method"), message.get("params") or {}
        if method == "notifications/cancelled" and isinstance(params, dict):
            self._cancel(params.get("requestId"))
        elif request_id is None or "result" in message or "error" in message:
            return  # neither a notification nor a response is answered
        elif type(request_id) not in (str, int):
            self._send(None, {"error": RpcError(INVALID_REQUEST, "An id is a string or an integer.").error})
        elif not (isinstance(method, str) and isinstance(params, dict)):
            error = RpcError(INVALID_REQUEST, "A request has a method, and an object as its params.")
            self._send(request_id, {"error": error.error})
        elif method == "tools/call":
            self._start(request_id, method, params)
        else:
            self._send(request_id, self._outcome(method, params))

    def _start(self, request_id: str | int, method: str, params: Json) -> None:
        cancelled = threading.Event()

        def answer() -> None:
            begin_call(cancelled)
            outcome = self._outcome(method, params)
            if not cancelled.is_set():
                self._send(request_id, outcome)

        call = self._threads.submit(answer)
        self._calls[call] = request_id, cancelled
        call.add_done_callback(self._calls.pop)

    def _cancel(self, request_id: object) -> None:
        for call, (its_id, cancelled) in self._calls.copy().items():
            if its_id == request_id:
                cancelled.set()
                call.cancel()

    def _outcome(self, method: str, params: Json) -> Json:
        """The `result` or the `error` of a request."""
        try:
            return {"result": self._handler(method, params)}
        except RpcError as error:
            return {"error": error.error}
        except Exception:
            log_fault(method)
            return {"error": RpcError(INTERNAL_ERROR, "omc failed. See `omc doctor`.").error}

    def _send(self, request_id: str | int | None, outcome: Json) -> None:
        line = json.dumps({"jsonrpc": "2.0", "id": request_id, **outcome}, separators=(",", ":"))
        with self._writing, suppress(BrokenPipeError):
            self._output.write(f"{line}\n".encode())
            self._output.flush()


def _take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Moves stdin and stdout to private descriptors, so that no `print` or child process can disturb the protocol."""
    streams = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return streams
