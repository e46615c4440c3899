"""Finds and reads a project's .env files."""

import io
import json
import math
import os
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from omc.core.secret_files import is_dotenv_file
from omc.core.state import state_folder, state_path

MAX_FILE_BYTES = 1_000_000
QUICK_SEARCH_ENTRIES = 1000
SKIPPED_FOLDERS = frozenset(
    {".git", "node_modules", ".venv", "site-packages", "__pycache__", ".tox", ".mypy_cache", ".gradle", ".terraform"}
)


def all_dotenv_files(root: Path) -> list[Path]:
    """Searches all of a folder. The files that a quick search would miss are noted for `known_dotenv_files`."""
    files = list(find_dotenv_files(root, math.inf))
    near = set(find_dotenv_files(root, QUICK_SEARCH_ENTRIES)) if files else set()
    far = sorted(str(file) for file in files if file not in near)
    if far != _noted(root):
        from omc.core.files import write_atomically

        with suppress(OSError):
            write_atomically(Path(state_path(_list_name(root))), json.dumps(far))
    return files


def known_dotenv_files(root: Path) -> list[Path]:
    """The files that a quick search finds, and those that the last search of the whole folder found besides."""
    return [*find_dotenv_files(root, QUICK_SEARCH_ENTRIES), *map(Path, _noted(root))]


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


def _noted(root: Path) -> list[str]:
    with suppress(OSError, ValueError):
        return list(json.loads(Path(state_folder(), _list_name(root)).read_bytes()))
    return []


def _list_name(root: Path) -> str:
    return f"dotenv-files/{zlib.crc32(os.fsencode(root)):x}.json"
