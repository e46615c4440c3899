"""Decides whether a run may be cleaned, and cleans it."""

from omc.execution.checkout import worktrees_dir
from omc.runs import store
from omc.runs.clean import Cleaned, clean_up, forget
from omc.runs.manage import UNFINISHED, settled


def has_checkout(run_id: str) -> bool:
    return any(worktrees_dir().glob(f"{run_id}*"))


def clean(run_id: str, unfinished_too: bool, forget_it: bool, force: bool = False) -> Cleaned:
    status = store.result_of(run_id).status
    if status == "running" or (status in UNFINISHED and not unfinished_too):
        cure = "" if status == "running" else " Name it, or use --all, to clean it anyway."
        return Cleaned(id=run_id, removed=False, reason=f"it is {status}.{cure}")
    with settled(run_id) as (context, result):
        if forget_it and result.branch and not (context.spec.place.has_git or result.applied):
            return Cleaned(id=run_id, removed=False, reason="without git, only `omc apply` can reach its work.")
        cleaned = clean_up(context, result, force)
        if cleaned.removed and forget_it:
            forget(context)
        return cleaned
