"""Clears away what the last owner of a run, or of a fleet's slot, left behind if it was killed."""

from omc.core.process import stop_orphans
from omc.git.refs import remove_ref_locks
from omc.git.repository import Git


def clean_up_after_last_owner(run_id: str, repository: Git) -> None:
    """Ends its processes, and then removes the locks of a git that was killed. The caller must own the run."""
    stop_orphans(run_id)
    remove_ref_locks(repository, run_id)
