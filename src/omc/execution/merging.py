"""Merges tasks' commits onto the queue's head, without a checkout."""

from omc.engine.spec import Snapshot
from omc.git.repository import CONFLICT_MARKER, Git
from omc.workflows.team.journal_steps import Attempt, Merge, Merged


def merge_batch(git: Git, step: Merge, run_id: str) -> Merged:
    """Makes a chain with one commit for each task. One that conflicts is left out, and has its conflicts marked."""
    tip = Snapshot(commit=step.head, tree=git.tree_of(step.head))
    attempts = []
    for candidate in step.candidates:
        tree, conflicts = git.merge(tip.commit, candidate.commit)
        if candidate.conflicted and not conflicts:
            # Conflict markers that the author left in are still a conflict.
            marked = git.maybe("grep", "-lzE", CONFLICT_MARKER, tree, "--", *candidate.conflicted) or ""
            conflicts = [name.partition(":")[2] for name in marked.split("\0")[:-1]]
        message = f"{candidate.subject}\n\nOmc-Run: {run_id}\n"
        merged = tip if tree == tip.tree else Snapshot(commit=git.commit(tree, [tip.commit], message), tree=tree)
        attempts.append(Attempt(snapshot=merged, conflicts=tuple(conflicts)))
        if not conflicts:
            tip = merged
    return Merged(attempts=tuple(attempts))
