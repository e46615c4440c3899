"""What a path holds at one moment, and a folder that keeps copies of such contents."""

import hashlib
import os
import shutil
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from unicodedata import normalize

from omc.git.spelling import folded
from omc.transaction.merge import MAX_MERGED_BYTES, merge_bytes


@dataclass(frozen=True)
class Version:
    """A file or a symbolic link. A link's content is its target, and its mode is 0."""

    kind: Literal["file", "link"]
    digest: str
    mode: int


class MergeConflict(Exception):
    """Two changes to one path cannot both be kept."""


def version_of(file: Path) -> Version | None:
    """Returns what is at a path now, or None if there is no file or link."""
    try:
        mode = file.lstat().st_mode
        if stat.S_ISLNK(mode):
            return Version("link", hashlib.sha256(os.readlink(bytes(file))).hexdigest(), 0)
        if stat.S_ISREG(mode):
            with file.open("rb") as stream:
                return Version("file", hashlib.file_digest(stream, "sha256").hexdigest(), stat.S_IMODE(mode))
    except (FileNotFoundError, NotADirectoryError):
        pass
    return None


def is_folder(path: Path) -> bool:
    """Whether the path is a real folder, and not a link to one."""
    return os.path.isdir(path) and not os.path.islink(path)


def parents_of(path: str) -> list[str]:
    """The folders above a relative path, outermost first."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


def is_reachable(root: Path, path: str) -> bool:
    """Whether the path names only itself. It may name another file through a link, or where case is ignored."""
    return all(is_folder(root / parent) for parent in parents_of(path)) and name_on_disk(root, path) == path


def name_on_disk(root: Path, path: str) -> str:
    """The path with its last part spelled as its folder lists it, which differs only where case is ignored."""
    folder, separator, name = path.rpartition("/")
    if name.swapcase() == name or not os.path.lexists(root / folder / name.swapcase()):
        return path
    listed = os.listdir(root / folder)
    alike = [name] if name in listed else [other for other in listed if folded(other) == folded(name)]
    differs_in_case = alike and normalize("NFC", alike[0]) != normalize("NFC", name)
    return f"{folder}{separator}{alike[0]}" if differs_in_case and os.path.lexists(root / path) else path


def existing_folders(root: Path, paths: Iterable[str]) -> dict[str, int]:
    """The real folders above these paths, with their modes."""
    parents = {parent for path in paths for parent in parents_of(path)}
    real = (parent for parent in parents if is_folder(root / parent) and is_reachable(root, parent))
    return {parent: stat.S_IMODE((root / parent).stat().st_mode) for parent in real}


def version_at(root: Path, path: str) -> Version | None:
    """Like `version_of`, but None if the path leads through a link."""
    return version_of(root / path) if is_reachable(root, path) else None


class Contents:
    """Copies of file contents, each named by its digest."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def file(self, version: Version) -> Path:
        return self.folder / version.digest

    def include(self, other: Path) -> None:
        """Adds the contents of another such folder on the same disk, by hard links."""
        for file in other.iterdir():
            if not (self.folder / file.name).exists():
                os.link(file, self.folder / file.name)

    def copy_in(self, source: Path) -> Version | None:
        """Stores a copy of a file and returns its version.

        The digest is the copy's, as the source may change any time.
        """
        draft = self.folder / "draft"
        try:
            mode = source.lstat().st_mode
            if stat.S_ISLNK(mode):
                return self.add_bytes(os.readlink(bytes(source)), "link", 0)
            if not stat.S_ISREG(mode):
                return None
            if (found := version_of(source)) and self.file(found).exists():
                return found
            shutil.copyfile(source, draft)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return self.move_in(draft, stat.S_IMODE(mode))

    def copy_in_from(self, root: Path, path: str) -> Version | None:
        return self.copy_in(root / path) if is_reachable(root, path) else None

    def move_in(self, source: Path, mode: int | None = None) -> Version:
        """Stores a file by moving it. It must be on the same disk, and nobody else may be writing it."""
        found = version_of(source)
        assert found
        if found.kind == "link":
            return self.add_bytes(os.readlink(bytes(source)), "link", 0)
        if self.file(found).exists():
            source.unlink()
        else:
            source.rename(self.file(found))
        return found if mode is None else Version("file", found.digest, mode)

    def add_bytes(self, data: bytes, kind: Literal["file", "link"], mode: int) -> Version:
        version = Version(kind, hashlib.sha256(data).hexdigest(), mode)
        if not self.file(version).exists():
            (draft := self.folder / "draft").write_bytes(data)
            draft.replace(self.file(version))
        return version

    def write_out(self, version: Version, target: Path) -> None:
        """Creates a new file or link at `target` with this version's content."""
        if version.kind == "link":
            os.symlink(self.file(version).read_bytes(), target)
            return
        with self.file(version).open("rb") as source, open(target, "xb", opener=_for_the_owner_alone) as stream:
            shutil.copyfileobj(source, stream, 1 << 20)
            stream.flush()
            os.fchmod(stream.fileno(), version.mode)

    def merge(self, base: Version | None, mine: Version | None, theirs: Version | None) -> Version | None:
        """Applies the change from `base` to `theirs` to the user's version, `mine`. Raises Clash on a conflict."""
        if mine == base:
            return theirs
        if theirs in (base, mine):
            return mine
        if not (base and mine and theirs) or {base.kind, mine.kind, theirs.kind} != {"file"}:
            raise MergeConflict
        mode = theirs.mode if mine.mode == base.mode else mine.mode
        if mine.digest == base.digest:
            return Version("file", theirs.digest, mode)
        if theirs.digest in (base.digest, mine.digest):
            return Version("file", mine.digest, mode)
        files = [self.file(version) for version in (base, mine, theirs)]
        if max(file.stat().st_size for file in files) > MAX_MERGED_BYTES:
            raise MergeConflict
        merged = merge_bytes(*(file.read_bytes() for file in files))
        if merged is None:
            raise MergeConflict
        return self.add_bytes(merged, "file", mode)


def _for_the_owner_alone(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
