"""The SDK's transport to an agent that a `Supervisor` runs. Unlike the SDK's own, it gives up on garbage and floods."""

import asyncio
import json
import time
from contextlib import suppress
from typing import Any

from omc.agents.workers.acp.turn import AcpTurn
from omc.core.output import readable
from omc.core.text import one_line

MAX_LINE_BYTES = 50_000_000
MAX_BYTES = 1_000_000_000
MAX_MESSAGES = 1_000_000
MAX_OPEN_REQUESTS = 20_000
MAX_STRAY_LINES = 200
"""In a row. Programs print a banner or a line of their log now and then."""
MAX_SILENCE_SECONDS = 120
"""After such a line, which may have been a message."""


class Stream:
    """Notifications go straight to the turn, so that a flood of them cannot pile up. Use it only in the event loop."""

    def __init__(self, turn: AcpTurn, stdin: asyncio.WriteTransport) -> None:
        self._turn, self._stdin = turn, stdin
        self._waiting: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()
        self._unfinished = bytearray()
        self._bytes = self._messages = self._open_requests = self._stray_lines = 0
        self._last_stray: tuple[float, str] | None = None

    async def send(self, message: dict[str, Any]) -> None:
        if "method" not in message:
            self._open_requests -= 1
        if self._stdin.get_write_buffer_size() > MAX_LINE_BYTES:
            self._give_up("does not read the answers to its requests")
        elif not self._stdin.is_closing():
            self._stdin.write(json.dumps(message, ensure_ascii=False).encode(errors="replace") + b"\n")

    async def receive(self) -> dict[str, Any] | None:
        return await self._waiting.get()

    async def close(self) -> None:
        if not self._stdin.is_closing():
            self._stdin.abort()

    def feed(self, block: bytes) -> None:
        """Takes the next part of the agent's stdout."""
        self._bytes += len(block)
        *ends, rest = block.split(b"\n")
        for end in ends:
            line, self._unfinished = bytes(self._unfinished) + end, bytearray()
            if not self._turn.is_broken:
                self._on_line(line.strip())
        if not self._turn.is_broken:
            self._unfinished += rest
        if len(self._unfinished) > MAX_LINE_BYTES:
            self._give_up(f"sent a line of over {MAX_LINE_BYTES // 1_000_000} MB")
        if self._bytes > MAX_BYTES or self._messages > MAX_MESSAGES or self._open_requests > MAX_OPEN_REQUESTS:
            self._give_up("flooded omc with messages")

    def check_silence(self) -> None:
        """Gives up if a stray line was the last sign of the agent, long ago."""
        if self._last_stray and not self._turn.has_open_calls:
            printed_at, text = self._last_stray
            if time.monotonic() - printed_at > MAX_SILENCE_SECONDS:
                self._give_up(f"fell silent after a line that is not ACP: {text}")

    def end(self) -> None:
        """Notes that the agent has ended."""
        self.feed(b"\n")
        self._waiting.put_nowait(None)

    def _on_line(self, line: bytes) -> None:
        self._messages += 1
        if not line:
            return
        message, self._last_stray = None, None
        with suppress(ValueError, RecursionError):
            message = json.loads(line)
        if not (isinstance(message, dict) and "jsonrpc" in message and isinstance(message.get("method", ""), str)):
            self._on_other_line(line)
            return
        self._stray_lines = 0
        if "id" in message:
            self._open_requests += "method" in message
            self._waiting.put_nowait(message)
        else:
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                self._turn.on_event(message)

    def _on_other_line(self, line: bytes) -> None:
        self._stray_lines += 1
        text = one_line(readable(line[:4000]), 200)
        if b'"jsonrpc"' in line or b"\0" in line:  # it may have been the answer that omc waits for
            self._give_up(f"sent a broken message: {text}")
        elif self._stray_lines > MAX_STRAY_LINES:
            self._give_up(f"prints text that is not ACP: {text}")
        else:
            self._last_stray = time.monotonic(), text
            self._turn.on_stderr_line(text)

    def _give_up(self, what: str) -> None:
        self._turn.give_up("crash", f"{self._turn.worker} {what}")
