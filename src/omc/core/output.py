"""Keeps a process's output within size limits, with secrets masked."""

import re
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from omc.core.paths import events_log
from omc.core.redact import redact
from omc.core.text import plain

LOG_HEAD_BYTES = 4_000_000
LOG_TAIL_BYTES = 1_000_000
LINE_LIMIT_BYTES = 1_000_000
SHORTEST_LINE_BYTES = 40
PRIVATE_KEY_BYTES = 16_000
UNFINISHED_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\r?\n(?:[A-Za-z0-9+/=]+\r?\n)*\Z")


def readable(data: bytes) -> str:
    """Decodes output, and removes terminal escapes and secrets."""
    return redact(plain(data.decode(errors="replace")))


def _weight(block: bytes) -> int:
    """The size that a block counts for. Short lines count extra, since each costs memory when read line by line."""
    return max(len(block), block.count(b"\n") * SHORTEST_LINE_BYTES)


class Lines:
    """Regroups a stream into whole lines, so that no secret or event is cut in two. Overlong lines are cut."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> Iterator[bytes]:
        """Adds data, and yields the lines that are now complete as one block.

        Empty `data` marks the end of the stream.
        """
        pending = self._rest + data
        end = pending.rfind(b"\n") + 1 if data else len(pending)
        if data and (key := UNFINISHED_PRIVATE_KEY.search(pending, max(0, end - PRIVATE_KEY_BYTES), end)):
            end = pending.rfind(b"\n", 0, key.start()) + 1  # its lines are recognised only together
        if len(pending) - end > LINE_LIMIT_BYTES:
            end = len(pending)
        self._rest = pending[end:]
        if end:
            yield pending[:end]


class Tail:
    """Keeps about the last `limit` bytes of a stream, in whole blocks."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._blocks: deque[bytes] = deque()
        self._weights: deque[int] = deque()
        self._size = 0
        self.dropped = 0

    def add(self, block: bytes) -> None:
        self._blocks.append(block)
        weight = _weight(block)
        self._size += weight
        self._weights.append(weight)
        while self._size - self._weights[0] >= self._limit:
            self._size -= self._weights.popleft()
            self.dropped += len(self._blocks.popleft())

    def text(self) -> str:
        return readable(b"".join(self._blocks))


class Log:
    """A log file with secrets masked. Of a long output it keeps the start, written as it comes, and the end."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        self._file = path.open("a", encoding="utf-8")
        self._room = LOG_HEAD_BYTES
        self._tail = Tail(LOG_TAIL_BYTES)

    @property
    def cut(self) -> bool:
        """Whether some of the output was left out."""
        return self._tail.dropped > 0

    def write(self, block: bytes) -> None:
        if self._room <= 0:
            self._tail.add(block)
            return
        self._room -= _weight(block)
        self._file.write(readable(block))
        self._file.flush()

    def restart(self) -> None:
        """Drops what an interrupted attempt wrote."""
        self._file.truncate(0)

    def line(self, text: str) -> None:
        self.write(text.encode(errors="replace") + b"\n")

    def __enter__(self) -> "Log":
        return self

    def __exit__(self, *_: object) -> None:
        with self._file:
            if self.cut:
                self._file.write(f"\n[omc left out {self._tail.dropped:,} bytes here]\n")
            self._file.write(self._tail.text())


def log_event(run_id: str, kind: str, text: str) -> None:
    """Adds a line to the run's log of events. A full disk does not stop the run."""
    with suppress(OSError), Log(events_log(run_id)) as log:
        log.line(f"{time.strftime('%H:%M:%S')} {kind:8} {text}")
