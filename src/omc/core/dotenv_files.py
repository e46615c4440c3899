"""Finds and reads a project's .env files."""

import io
import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from omc.core.secret_files import is_dotenv_file

MAX_FILE_BYTES = 1_000_000
SKIPPED_FOLDERS = frozenset(
    {".git", "node_modules", ".venv", "site-packages", "__pycache__", ".tox", ".mypy_cache", ".gradle", ".terraform"}
)


def find_dotenv_files(root: Path, max_entries: float) -> Iterator[Path]:
    """Yields the .env files under `root`, nearest first, even ignored ones.

    Stops after looking at `max_entries` names.
    """
    folders, seen = deque([str(root)]), 0
    while folders and seen < max_entries:
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in entries:
                seen += 1
                if entry.is_dir(follow_symlinks=False):
                    if entry.name not in SKIPPED_FOLDERS:
                        folders.append(entry.path)
                elif ("env" in entry.name or "vars" in entry.name) and is_dotenv_file(entry.name):
                    yield Path(entry.path)


def read_dotenv(file: Path) -> list[tuple[str, str]]:
    """Returns the file's variables as (name, value). A file that cannot be read, or is a pipe, has none."""
    from dotenv.parser import parse_stream

    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= MAX_FILE_BYTES:
            bindings = parse_stream(io.StringIO(file.read_text("utf-8-sig", "replace")))
            return [(binding.key, binding.value) for binding in bindings if binding.key and binding.value]
    return []
