"""Moves between the folders of a commit, as `cd` does."""

import posixpath
from functools import lru_cache

from omc.toolchains.folder import CachedTree, Folder


def folder_at(folder: Folder, path: str) -> Folder:
    joined = posixpath.normpath(posixpath.join(folder.path, path))
    return Folder(folder.commit, "" if joined == "." else joined)


def root_of(folder: Folder) -> Folder:
    return Folder(folder.commit, "")


def files_in(folder: Folder) -> list[str]:
    """The paths of all files at or below the folder."""
    prefix = folder.join("")
    return [path for path in folder.commit.paths_containing(prefix) if path.startswith(prefix)]


def is_in_commit(folder: Folder) -> bool:
    return not folder.path or folder.path in _all_folders(folder.commit)


@lru_cache(maxsize=2)
def _all_folders(commit: CachedTree) -> set[str]:
    folders: set[str] = set()
    for path in commit.files:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders


def nearest_in_commit(folder: Folder) -> str:
    """The folder's path, or for one that a build makes, that of the nearest one above it that the commit has."""
    return next((above.path for above in folder.with_parents if is_in_commit(above)), "")
