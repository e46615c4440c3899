"""Git LFS pointers, and the content that this machine has for them. Nothing here downloads."""

import hashlib
import os
import re
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from omc.git.repository import Entry, Git

POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize \d+\n"
)
LARGEST_POINTER = 1024


def files_in(git: Git) -> list[str]:
    """Returns the files in the index that LFS manages."""
    return git.files_with_attribute("filter=lfs") if is_used(git) else []


def digest_in(file: Path) -> str | None:
    """If the file is an LFS pointer, returns the SHA-256 of the content that it stands for."""
    if file.is_symlink() or not file.is_file() or file.stat().st_size > LARGEST_POINTER:
        return None
    pointer = POINTER.fullmatch(file.read_bytes())
    return pointer[1].decode() if pointer else None


def fill(git: Git, file: Path) -> bool:
    """Replaces an LFS pointer with its real content, if this machine has that. Returns whether it did."""
    if not (digest := digest_in(file)):
        return False
    stored = stored_file(git, digest)
    if stored.is_file():
        shutil.copyfile(stored, file)
    return stored.is_file()


def fill_checkout(git: Git) -> None:
    """Does `fill` for every LFS file of a checkout, and refreshes the index so that they do not look changed."""
    filled = [path for path in files_in(git) if fill(git, git.root / path)]
    git.feed("update-index", "-z", "--stdin", names=filled)


def is_used(git: Git) -> bool:
    return git.lfs_dir.is_dir()


def stored_file(git: Git, digest: str) -> Path:
    """Where the repository keeps the content with this SHA-256, if it has it."""
    return git.lfs_dir / "objects" / digest[:2] / digest[2:4] / digest


def store(git: Git, file: Path) -> None:
    """Copies a file that is named after its SHA-256 into the repository's LFS content, if that name is right."""
    stored = stored_file(git, file.name)
    with file.open("rb") as content:
        if stored.exists() or hashlib.file_digest(content, "sha256").hexdigest() != file.name:
            return
    stored.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=git.lfs_dir) as folder:
        os.replace(shutil.copy(file, folder), stored)


def added_pointers(git: Git, old: str, new: str) -> dict[str, Entry]:
    """The pointers of the LFS files that were added or changed between two trees, by their content's SHA-256."""
    changed = git.changed_entries(old, new).items()
    files = {path: entry for path, (_, entry) in changed if entry and entry.mode.startswith("100")}
    managed = [files[path] for path in _managed_in(git, new, list(files))]
    pointers = zip(map(POINTER.fullmatch, git.contents(managed)), managed, strict=True)
    return {pointer[1].decode(): entry for pointer, entry in pointers if pointer}


def _managed_in(git: Git, commit: str, paths: list[str]) -> list[str]:
    """Those of these paths that the commit's own attributes give to LFS."""
    if not paths:
        return []
    with tempfile.TemporaryDirectory() as folder:
        scratch = replace(git, index=Path(folder, "index"))
        scratch("read-tree", commit)
        listed = os.fsencode("".join(f"{path}\0" for path in paths))
        words = scratch("check-attr", "--cached", "-z", "--stdin", "filter", stdin=listed).split("\0")[:-1]
    return [path for path, value in zip(words[::3], words[2::3], strict=True) if value == "lfs"]
