"""Lists the files that a language server covers. Servers rely on their client to say which have changed."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from omc.core.errors import UsageError
from omc.core.globs import matcher

MAX_ENTRIES = 300_000
SKIPPED_FOLDERS = ("node_modules", "__pycache__", "site-packages")

Stamps = dict[str, tuple[int, int, int]]
Ignores = Sequence[tuple[int, Callable[[str], bool]]]


def stamps(root: Path, endings: tuple[str, ...]) -> Stamps:
    """Maps each file with one of these endings to its change time, size and inode."""
    found = {}
    for number, entry in enumerate(_walk(str(root), endings, ())):
        if number > MAX_ENTRIES:
            raise UsageError(f"{root} holds over {MAX_ENTRIES:,} files. Start the agent in a smaller folder.")
        if entry:
            with suppress(OSError):
                about = entry.stat()
                found[entry.path] = (about.st_ctime_ns, about.st_size, about.st_ino)
    return found


def _walk(folder: str, endings: tuple[str, ...], ignores: Ignores) -> Iterator[os.DirEntry[str] | None]:
    """Yields each wanted file, and None for each other entry so that the caller can count them.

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
            if (
                not matters
                or entry.name.startswith(".")
                or any(is_ignored(entry.path[start:] + slash) for start, is_ignored in ignores)
            ):
                yield None
            elif is_folder:
                yield from _walk(entry.path, endings, ignores)
            else:
                yield entry


@lru_cache(maxsize=256)
def _rules(text: str) -> Callable[[str], bool]:
    return lru_cache(maxsize=MAX_ENTRIES)(matcher(text.splitlines()))
