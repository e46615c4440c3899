"""Moves between the folders of a commit, as `cd` does."""

import posixpath

from omc.toolchains.folder import Folder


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
    return not folder.path or bool(files_in(folder))


def nearest_in_commit(folder: Folder) -> str:
    """The folder's path, or for one that a build makes, that of the nearest one above it that the commit has."""
    return next((above.path for above in folder.with_parents if is_in_commit(above)), "")
