"""Where notes and preferences are kept. The status line imports this."""

import os

NOTE_FOLDERS = {"note": "notes", "session": "sessions"}


def memory_roots(project: str) -> dict[str, str]:
    """The memory folder of each scope. In the home folder there is only the global one."""
    own, shared = (os.path.join(parent, ".omc", "memory") for parent in (os.path.expanduser("~"), project))
    return {"global": own} if os.path.realpath(own) == os.path.realpath(shared) else {"project": shared, "global": own}


def project_folders(project: str) -> list[str]:
    """The folders whose `.omc/memory` is the project's. Only the first is written to.

    A bare repository has no checkout of its own, so its committed notes are in its worktrees.
    """
    if os.path.isdir(os.path.join(project, ".git")):
        return [project]
    from omc.git.worktrees import linked_worktrees, named_git_dir

    git_dir = named_git_dir(project) or project
    return list(dict.fromkeys([project, git_dir, *linked_worktrees(git_dir)]))


def readable_roots(project: str) -> list[tuple[str, str]]:
    """Each memory folder that is read, as (scope, folder)."""
    roots = [root for folder in project_folders(project) for root in memory_roots(folder).items()]
    return list(dict.fromkeys(roots))


def note_folders(project: str) -> list[tuple[str, str]]:
    """Each existing folder of notes, as (scope, folder)."""
    folders = [(scope, f"{root}/{name}") for scope, root in readable_roots(project) for name in NOTE_FOLDERS.values()]
    return [(scope, folder) for scope, folder in folders if os.path.isdir(folder)]


def is_outside(path: str | os.PathLike[str], project: str | os.PathLike[str]) -> bool:
    """Whether a path resolves to somewhere outside the project.

    A link in a cloned repository must not show a model some other file of the user's.
    """
    return not os.path.realpath(path).startswith(os.path.join(os.path.realpath(project), ""))
