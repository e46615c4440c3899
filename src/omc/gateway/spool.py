"""Buffers a request's body: in memory, or in a temporary file if it is large or many requests are open."""

import os
from collections.abc import AsyncIterator
from tempfile import SpooledTemporaryFile

MAX_IN_MEMORY = 8
LARGEST_IN_MEMORY = 4 << 20
PIECE_BYTES = 1 << 16


class Spool:
    _open = 0

    def __init__(self, data: bytes = b"") -> None:
        Spool._open += 1
        self._file = SpooledTemporaryFile(LARGEST_IN_MEMORY if Spool._open <= MAX_IN_MEMORY else 1)  # noqa: SIM115
        self.size = 0
        self.add(data)

    def add(self, data: bytes) -> None:
        self._file.seek(0, os.SEEK_END)
        self.size += self._file.write(data)

    def read(self) -> bytes:
        self._file.seek(0)
        return self._file.read()

    async def pieces(self) -> AsyncIterator[bytes]:
        step = LARGEST_IN_MEMORY if Spool._open <= MAX_IN_MEMORY else PIECE_BYTES
        for start in range(0, self.size, step):
            if not self._file.closed:  # an upstream may answer before it has read all
                self._file.seek(start)
                yield self._file.read(step)

    def close(self) -> None:
        if not self._file.closed:
            Spool._open -= 1
        self._file.close()
