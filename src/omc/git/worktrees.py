"""Reads git's own files about worktrees, with no git process. The status line imports this."""

import os

from omc.core.state import state_path


def named_git_dir(folder: str) -> str | None:
    """Returns the git folder that the folder's `.git` file points to, or None if `.git` is not a file."""
    link = os.path.join(folder, ".git")
    return _path_in(link, "gitdir:") if os.path.isfile(link) else None


def linked_worktrees(git_dir: str) -> list[str]:
    """Returns the folders of the user's linked worktrees, without omc's own."""
    parent = os.path.join(git_dir, "worktrees")
    if not os.path.isdir(parent):
        return []
    files = [os.path.join(parent, name, "gitdir") for name in sorted(os.listdir(parent))]
    folders = [os.path.dirname(_path_in(file)) for file in files if os.path.isfile(file)]
    return [folder for folder in folders if not folder.startswith(state_path(""))]


def _path_in(file: str, prefix: str = "") -> str:
    with open(file, "rb") as stream:
        path = os.fsdecode(stream.read()).removeprefix(prefix).strip()
    return os.path.realpath(os.path.join(os.path.dirname(file), path))
