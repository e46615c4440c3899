"""Merges tasks' commits onto the queue's head, without a checkout."""

from omc.engine.spec import Snapshot
from omc.git.repository import Git
from omc.workflows.team.steps import Attempt, Merge, Merged


def merge_batch(git: Git, step: Merge, run_id: str) -> Merged:
    """One commit for each task. One that conflicts is left out of the chain, and has its conflicts marked."""
    tip, attempts = Snapshot(commit=step.head, tree=git.tree_of(step.head)), []
    for candidate in step.candidates:
        tree, conflicts = git.merge(tip.commit, candidate.commit)
        if candidate.conflicted and not conflicts:
            marked = git.maybe("grep", "-lzE", "^(<{7}|>{7}) ", tree, "--", *candidate.conflicted) or ""
            conflicts = [name.partition(":")[2] for name in marked.split("\0")[:-1]]
        message = f"{candidate.subject}\n\nOmc-Run: {run_id}\n"
        merged = tip if tree == tip.tree else Snapshot(commit=git.commit(tree, [tip.commit], message), tree=tree)
        attempts.append(Attempt(snapshot=merged, conflicts=tuple(conflicts)))
        tip = tip if conflicts else merged
    return Merged(attempts=tuple(attempts))
