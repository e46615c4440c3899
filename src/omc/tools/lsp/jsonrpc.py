"""JSON-RPC with a language server's process."""

import itertools
import json
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any

from omc.core import lifeline, programs
from omc.core.errors import OmcError
from omc.core.output import Tail
from omc.core.process_tree import signal_group
from omc.core.text import one_line

TIMEOUT_SECONDS = 60


class ServerEnded(OmcError):
    """The server's process has ended, or has to be started again."""


class RequestFailed(OmcError):
    """The server answered a request with an error."""

    def __init__(self, name: str, error: Mapping[str, Any]) -> None:
        super().__init__(f"{name}: {one_line(str(error.get('message')), 500)}")
        self.is_temporary = error.get("code") in (-32800, -32801, -32802)  # it was busy with a change


class Connection:
    def __init__(
        self,
        name: str,
        command: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        on_message: Callable[[str, Any], Any],
    ) -> None:
        """Starts the server. `on_message` gets its notifications and requests, and returns the answers."""
        self._name = name
        self._on_message = on_message
        self._errors = Tail(1000)
        self._ids = itertools.count(1)
        self._waiting: dict[int, Future[Any]] = {}
        self._outgoing: SimpleQueue[bytes] = SimpleQueue()  # so a server that stops reading blocks no caller
        self.is_open = True
        self._command, self._started = command, programs.log_start(command)
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            command,
            cwd=cwd,
            env={**env, **lifeline.tag()},
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        )
        self._listener = _in_background(self._keep_errors, self._process.stderr)
        _in_background(self._write, self._process.stdin)
        _in_background(self._read, self._process.stdout)

    def request(self, method: str, params: object) -> Any:
        number, answer = next(self._ids), Future[Any]()
        self._waiting[number] = answer
        try:
            if not self.is_open:
                raise self._ended()
            self._send(id=number, method=method, params=params)
            return answer.result(TIMEOUT_SECONDS)
        except TimeoutError:
            self.close()
            raise OmcError(f"{self._name} did not answer within {TIMEOUT_SECONDS} s, and was stopped.") from None
        finally:
            del self._waiting[number]

    def notify(self, method: str, params: object) -> None:
        self._send(method=method, params=params)

    def close(self) -> None:
        self.is_open = False
        if self._process.returncode is None:
            signal_group(self._process.pid, signal.SIGKILL)

    def _send(self, **message: object) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode(errors="replace")
        self._outgoing.put(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def _write(self, stream: IO[bytes]) -> None:
        with suppress(OSError), stream:
            while data := self._outgoing.get():
                stream.write(data)
                stream.flush()

    def _keep_errors(self, stream: IO[bytes]) -> None:
        with stream:
            while data := stream.readline(1 << 16):
                self._errors.add(data)

    def _read(self, stream: IO[bytes]) -> None:
        try:
            with stream, suppress(ValueError):
                length = 0
                while header := stream.readline(1 << 16):
                    if header.lower().startswith(b"content-length:"):
                        length = int(header.partition(b":")[2])
                    elif length and not header.strip():
                        self._dispatch(json.loads(stream.read(length)))
                        length = 0
        finally:
            self.close()
            self._outgoing.put(b"")
            code = self._process.wait()
            programs.log_end(self._command, f"exit {code}", self._started)
            self._listener.join(1)
            for answer in list(self._waiting.values()):
                if not answer.done():
                    answer.set_exception(self._ended())

    def _dispatch(self, message: dict[str, Any]) -> None:
        if "method" in message:
            result = self._on_message(message["method"], message.get("params"))
            if "id" in message:
                self._send(id=message["id"], result=result)
        elif answer := self._waiting.get(message.get("id", 0)):
            if message.get("error"):
                answer.set_exception(RequestFailed(self._name, message["error"]))
            else:
                answer.set_result(message.get("result"))

    def _ended(self) -> ServerEnded:
        return ServerEnded(
            f"{self._name} ended (exit {self._process.returncode}). {one_line(self._errors.text(), 1000)}"
        )


def _in_background(work: Callable[[IO[bytes]], None], stream: IO[bytes] | None) -> threading.Thread:
    thread = threading.Thread(target=work, args=[stream], daemon=True)
    thread.start()
    return thread
