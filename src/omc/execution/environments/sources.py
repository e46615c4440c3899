"""Finds out which tracked files a setup command reads, so that its result is used only while they stay the same."""

import hashlib
import os
import posixpath
import stat
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path

from omc.core.record import Record
from omc.git.repository import Git

MANY_FILES = 20


class CommitFiles:
    """The object ids of a commit's files, fetched when they are first needed."""

    def __init__(self, git: Git, commit: str, similar: "CommitFiles | None" = None) -> None:
        """In a large repository, the differences from a `similar` commit are much quicker to list than all files."""
        self._git, self._similar = git, similar
        self.commit = commit

    @cached_property
    def blobs(self) -> dict[str, str]:
        if self._similar:
            blobs = dict(self._similar.blobs)
            for path, (_, entry) in self._git.changed_entries(self._similar.commit, self.commit).items():
                if entry:
                    blobs[path] = entry.blob
                else:
                    del blobs[path]
            return blobs
        rows = (row.split("\t", 1) for row in self._git.names("ls-tree", "-r", "-z", self.commit))
        return {path: about.rpartition(" ")[2] for about, path in rows}

    def text(self, path: str) -> str:
        return self._git.raw("cat-file", "blob", self.blobs[path]).decode("utf-8-sig", errors="replace")


class Sources(Record):
    """Some files of a commit."""

    blobs: dict[str, str] = {}
    neighbours: str = ""
    """For a build, which would also take in a new file: a digest of the names of all files like these."""

    @classmethod
    def of(cls, files: CommitFiles, paths: Collection[str], with_neighbours: bool = False) -> "Sources":
        neighbours = _neighbours(files.blobs, paths) if with_neighbours and paths else ""
        return cls(blobs={path: files.blobs[path] for path in paths}, neighbours=neighbours)

    def are_in(self, files: CommitFiles) -> bool:
        if any(files.blobs.get(path) != blob for path, blob in self.blobs.items()):
            return False
        return not self.neighbours or self.neighbours == _neighbours(files.blobs, self.blobs)


def _neighbours(all_paths: Iterable[str], paths: Iterable[str]) -> str:
    kinds = set(map(_kind, paths))
    alike = sorted(path for path in all_paths if _kind(path) in kinds)
    return hashlib.sha256(os.fsencode("\0".join(alike))).hexdigest()


def _kind(path: str) -> tuple[str, str]:
    """The topmost folder and the suffix."""
    return path.partition("/")[0] if "/" in path else "", posixpath.splitext(path)[1]


class ReadWatch:
    """Tells which files were read since it was made, by their access times."""

    def __init__(self, root: Path, paths: Iterable[str]) -> None:
        self._root = root
        self._sizes: dict[str, int] = {}
        for path in paths:
            about = _lstat(f"{root}/{path}")
            if about and stat.S_ISREG(about.st_mode):
                self._sizes[path] = about.st_size
                os.utime(f"{root}/{path}", ns=(0, about.st_mtime_ns))

    @property
    def sizes(self) -> Mapping[str, int]:
        return self._sizes

    def read(self) -> list[str]:
        """The files that were read. All of them, if the file system does not record that."""
        unread = [path for path in self._sizes if self._is_unread(path)]
        if (probe := next((path for path in unread if self._sizes[path]), None)) is not None:
            with (self._root / probe).open("rb") as file:
                file.read(1)
            if self._is_unread(probe):
                return list(self._sizes)
        return sorted(self._sizes.keys() - unread)

    def is_nearly_all(self, read: Collection[str]) -> bool:
        """Whether so many were read that it says nothing, as when a build asks git whether the files have changed."""
        return len(read) > max(MANY_FILES, 0.9 * sum(map(bool, self._sizes.values())))

    def _is_unread(self, path: str) -> bool:
        about = _lstat(f"{self._root}/{path}")
        return bool(about and stat.S_ISREG(about.st_mode) and not about.st_atime_ns)


def _lstat(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None
