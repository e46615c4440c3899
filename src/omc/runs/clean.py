"""`omc clean`: chooses the runs that may be cleaned, and removes their checkouts and, if asked, their records."""

from collections.abc import Sequence

from omc.execution.checkout import worktrees_dir
from omc.project.place import Place
from omc.runs import store
from omc.runs.actions import UNFINISHED, take_over
from omc.runs.clean_stored import remove_stored
from omc.runs.remove_checkouts import Cleaned, forget, remove_checkouts


def clean_runs(
    place: Place, names: Sequence[str], *, unfinished_too: bool, forget_them: bool, force: bool
) -> list[Cleaned]:
    """Cleans the named runs, even unfinished ones. Without names, cleans the project's runs and what is stored."""
    if names:
        run_ids = [store.find(place, name) for name in names]
    else:
        run_ids = [run_id for run_id in store.ids(place) if forget_them or _has_checkout(run_id)]
        remove_stored(place.workspace)
    return [_clean(run_id, unfinished_too or bool(names), forget_them, force) for run_id in run_ids]


def _has_checkout(run_id: str) -> bool:
    return any(worktrees_dir().glob(f"{run_id}*"))


def _clean(run_id: str, unfinished_too: bool, forget_it: bool, force: bool) -> Cleaned:
    status = store.result_of(run_id).status
    if status == "running":
        return Cleaned(id=run_id, removed=False, reason="it is running.")
    if status in UNFINISHED and not unfinished_too:
        return Cleaned(id=run_id, removed=False, reason=f"it is {status}. Name it, or use --all, to clean it anyway.")
    with take_over(run_id) as (context, result):
        if forget_it and result.branch and not (context.spec.place.has_git or result.applied):
            return Cleaned(id=run_id, removed=False, reason="without git, only `omc apply` can reach its work.")
        cleaned = remove_checkouts(context, result, force)
        if cleaned.removed and forget_it:
            forget(context)
        return cleaned
