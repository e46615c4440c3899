"""Finds a run's work in git, and gives it as a diff."""

from omc.engine.result import RunResult
from omc.git.refs import run_ref
from omc.git.repository import Git
from omc.git.submodules import patches_inside
from omc.runs import store


def diff(run_id: str, *options: str) -> bytes:
    """Returns the run's change, from `git diff-tree` with these options. For a live run, that is its files now."""
    place, base = store.start_of(run_id)
    git, result = place.git(), store.result_of(run_id)
    store.require_workspace(run_id, place)
    is_live = result.status in ("running", "interrupted")
    work = _files_now(run_id) if is_live else delivered_commit(git, result, base)
    inside_submodules = patches_inside(git, base, work, *options)
    return b"".join([git.raw("diff-tree", "-r", "-M", *options, base, work), *inside_submodules])


def delivered_commit(git: Git, result: RunResult, base: str) -> str:
    """Returns the commit of the run's result that still has the user's private files."""
    return git.commit_id(run_ref(result.id, "result")) or result.commit or base


def _files_now(run_id: str) -> str:
    # Slow to import, and not needed for a run that has ended.
    from omc.execution.context import RunContext
    from omc.execution.work import working_tree

    return working_tree(RunContext(store.spec_of(run_id)))
