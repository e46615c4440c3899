"""Lists the files that a language server covers. Servers rely on their client to say which have changed."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from omc.core.errors import UsageError
from omc.core.globs import matcher

MAX_ENTRIES = 300_000
MAX_IGNORED_ENTRIES = 5_000
"""For each ignored folder. A larger one holds build output or data."""
SKIPPED_FOLDERS = ("node_modules", "__pycache__", "site-packages")

Stamps = dict[str, tuple[int, int, int]]
Ignores = Sequence[tuple[int, Callable[[str], bool]]]


class Scan(NamedTuple):
    """The change time, size and inode of each file that a server may read."""

    own: Stamps
    ignored: Stamps
    """Files that git ignores, such as generated code."""


def scan(root: Path, endings: tuple[str, ...]) -> Scan:
    """Stamps the files with these endings. Installed packages are left to installs.py."""
    wanted: list[os.DirEntry[str]] = []
    ignored: list[os.DirEntry[str]] = []
    for number, entry in enumerate(_walk(str(root), endings, (), ignored)):
        if number > MAX_ENTRIES:
            raise UsageError(f"{root} holds over {MAX_ENTRIES:,} files. Start the agent in a smaller folder.")
        if entry:
            wanted.append(entry)
    below = (each for top in ignored for each in islice(_breadth_first(top), MAX_IGNORED_ENTRIES))
    return Scan(_stamps(wanted), _stamps(each for each in below if each.name.endswith(endings)))


def _stamps(entries: Iterable[os.DirEntry[str]]) -> Stamps:
    found = {}
    for entry in entries:
        with suppress(OSError):
            about = entry.stat()
            found[entry.path] = (about.st_ctime_ns, about.st_size, about.st_ino)
    return found


def _breadth_first(top: os.DirEntry[str]) -> Iterator[os.DirEntry[str]]:
    """Yields the entry and all below it, except what is in caches and in folders of installed packages."""
    waiting = deque([top])
    while waiting:
        yield (entry := waiting.popleft())
        if entry.is_dir(follow_symlinks=False) and not entry.name.endswith(("cache", ".git", *SKIPPED_FOLDERS)):
            with suppress(OSError):
                waiting += os.scandir(entry.path)


def _walk(
    folder: str, endings: tuple[str, ...], ignores: Ignores, ignored: list[os.DirEntry[str]]
) -> Iterator[os.DirEntry[str] | None]:
    """Yields each wanted file, and None for each other entry so that the caller can count them.

    The files and folders that git ignores are added to `ignored`.
    It reads .gitignore files itself, because git would run programs that a repository's settings name.
    """
    with suppress(OSError):
        entries = list(os.scandir(folder))
        if any(entry.name == ".gitignore" and entry.is_file() for entry in entries):
            with suppress(UsageError):
                ignores = [*ignores, (len(folder) + 1, _rules(Path(folder, ".gitignore").read_text(errors="replace")))]
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            matters = entry.name not in SKIPPED_FOLDERS if is_folder else entry.name.endswith(endings)
            slash = "/" if is_folder else ""
            if matters and any(is_ignored(entry.path[start:] + slash) for start, is_ignored in ignores):
                ignored.append(entry)
                yield None
            elif not matters or entry.name.startswith("."):
                yield None
            elif is_folder:
                yield from _walk(entry.path, endings, ignores, ignored)
            else:
                yield entry


@lru_cache(maxsize=256)
def _rules(text: str) -> Callable[[str], bool]:
    return lru_cache(maxsize=MAX_ENTRIES)(matcher(text.splitlines()))
