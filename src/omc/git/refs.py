"""The git refs that omc keeps for a run."""

from contextlib import suppress

from omc.git.repository import Git, GitError


def run_ref(run_id: str, name: str) -> str:
    return f"refs/omc/{run_id}/{name}"


def remove_ref_locks(repository: Git, run_id: str) -> None:
    """Removes the locks that a killed git left on the run's refs and branches, which git would never write again.

    The caller must own the run, and have stopped the processes of its last owner.
    """
    patterns = run_ref(run_id, "**/*.lock"), f"refs/heads/omc/*-{run_id}*.lock", f"refs/heads/omc-*-{run_id}*.lock"
    with suppress(GitError, OSError):  # the repository may be gone
        for pattern in patterns:
            for lock in repository.common_dir.glob(pattern):
                lock.unlink()
