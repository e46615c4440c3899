"""Git LFS for users who have switched its smudge filter off. Nothing here downloads."""

import re
import shutil
from pathlib import Path

from omc.git.repository import Git

POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize \d+\n"
)
LARGEST_POINTER = 1024


def files_in(git: Git) -> list[str]:
    """Returns the files in the index that LFS manages."""
    return git.files_with_attribute("filter=lfs") if _is_used(git) else []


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
    stored = git.lfs_dir / "objects" / digest[:2] / digest[2:4] / digest
    if stored.is_file():
        shutil.copyfile(stored, file)
    return stored.is_file()


def fill_checkout(git: Git) -> None:
    """Does `fill` for every LFS file of a checkout, and refreshes the index so that they do not look changed."""
    filled = [path for path in files_in(git) if fill(git, git.root / path)]
    git.feed("update-index", "-z", "--stdin", names=filled)


def _is_used(git: Git) -> bool:
    return git.lfs_dir.is_dir()
