"""Submodules: finding them, and telling their real commits from those that omc made of uncommitted work."""

from collections.abc import Iterator

from omc.git.repository import SUBMODULE_MODE, Git

SNAPSHOT_MESSAGE = "Uncommitted work, saved by omc"


def submodules(git: Git) -> dict[str, str]:
    """Maps each submodule's path to the commit that the index records for it."""
    rows = git.names("ls-files", "-z", "--stage") if (git.root / ".gitmodules").exists() else []
    return {row.split("\t", 1)[1]: row.split()[1] for row in rows if row.startswith(SUBMODULE_MODE)}


def is_checked_out(git: Git, path: str) -> bool:
    return (git.root / path / ".git").exists()


def real_commit(submodule: Git, commit: str) -> str:
    """Returns the commit itself, or its parent if it is one of omc's snapshots of uncommitted work."""
    subject, _, parent = submodule("log", "-1", "--no-show-signature", "--format=%s%n%P", commit).partition("\n")
    return parent if subject == SNAPSHOT_MESSAGE else commit


def moved_submodules(git: Git, old: str, new: str) -> dict[str, tuple[str, str]]:
    """Maps each submodule that the two trees have at different commits to its old and new commit."""
    return {
        path: (before.blob, after.blob)
        for path, (before, after) in git.changed_entries(old, new).items()
        if before and after and before.mode == after.mode == SUBMODULE_MODE
    }


def missing_commits(git: Git, old: str, new: str) -> list[str]:
    """The paths of the submodules that `new` moves to a commit which this checkout's copy of them lacks."""
    moved = moved_submodules(git, old, new) if (git.root / ".gitmodules").exists() else {}
    here = {path: commit for path, (_, commit) in moved.items() if is_checked_out(git, path)}
    return [path for path, commit in here.items() if not Git(git.root / path).commit_id(commit)]


def patches_inside(git: Git, old: str, new: str, *options: str, prefix: str = "") -> Iterator[bytes]:
    """Yields the diff inside each changed submodule, which a diff of the outer trees shows only as two commit ids."""
    if not (git.root / ".gitmodules").exists():
        return
    for path, commits in moved_submodules(git, old, new).items():
        inner = Git(git.root / path)
        folder = f"{prefix}{path}/"
        if is_checked_out(git, path) and all(map(inner.commit_id, commits)):
            yield inner.raw(
                "diff-tree", "-r", "-M", *options, f"--src-prefix=a/{folder}", f"--dst-prefix=b/{folder}", *commits
            )
            yield from patches_inside(inner, *commits, *options, prefix=folder)
