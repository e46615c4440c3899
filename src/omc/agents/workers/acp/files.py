"""Reads and writes files for an ACP agent.

The paths are real ones that have been checked. The agent's commands run meanwhile and could put a link in their way,
so none is followed.
"""

import errno
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

MAX_BYTES = 10_000_000


def read_text(path: Path, first_line: int | None, limit: int | None) -> str:
    """The file's text as it is saved, or `limit` lines of it. The first line is number 1."""
    with _open(path, is_for_writing=False) as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
    lines = data.splitlines(keepends=True)[max((first_line or 1) - 1, 0) :]
    return b"".join(lines[:limit]).decode()


def write_text(path: Path, text: str) -> None:
    data = text.encode(errors="replace")
    with _open(path, is_for_writing=True) as file:
        file.truncate()
        file.write(data)


def _open(path: Path, is_for_writing: bool) -> BinaryIO:
    searching = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
    folder = os.open("/", searching)
    try:
        for name in path.parts[1:-1]:
            if is_for_writing:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            above, folder = folder, os.open(name, searching, dir_fd=folder)
            os.close(above)
        access = os.O_WRONLY | os.O_CREAT if is_for_writing else os.O_RDONLY
        # A named pipe would block the opening itself.
        file = os.open(path.name, access | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666, dir_fd=folder)
    finally:
        os.close(folder)
    if not stat.S_ISREG(os.fstat(file).st_mode):
        os.close(file)
        raise OSError(errno.EINVAL, "Not a plain file")
    return open(file, "wb") if is_for_writing else open(file, "rb")
