"""Puts a run's work on its branch."""

from omc.base.text import slug
from omc.engine.execution.bench import Bench
from omc.engine.execution.work import undelivered
from omc.engine.result import RunResult


def deliver(bench: Bench, result: RunResult, commit: str) -> RunResult:
    spec, git = bench.spec, bench.repository
    changed = tuple(git.changes(spec.base.commit, commit))
    worktree = str(bench.authors.path) if bench.authors.is_ready else None
    left_out = tuple(undelivered(bench.authors, commit)[:50])
    result = result.model_copy(update={"changed_files": changed, "left_out": left_out, "worktree": worktree})
    if spec.subject or spec.is_in_users_hands:
        return result.model_copy(update={"commit": commit, "applied": bool(changed and not spec.subject)})
    if not changed and not result.branch:
        return result
    applied = spec.in_place or (result.applied and result.commit == commit)
    return result.model_copy(
        update={"branch": _move_branch(bench, result, commit), "commit": commit, "applied": applied}
    )


def delivered_work(bench: Bench, result: RunResult) -> str:
    """The commit of the run's result that still has the user's private files."""
    return bench.repository.commit_id(bench.ref("result")) or result.commit or bench.spec.base.commit


def _move_branch(bench: Bench, result: RunResult, commit: str) -> str:
    """A branch that the user has moved or checked out is theirs, so the work then gets a new one."""
    git, spec = bench.repository, bench.spec
    first = f"omc/{slug(spec.goal)}-{spec.id}"
    if git.commit_id("refs/heads/omc"):
        first = first.replace("/", "-")
    name = result.branch or first
    checked_out = git("worktree", "list", "--porcelain").splitlines()
    number = 1
    while (tip := git.commit_id(f"refs/heads/{name}")) not in (None, commit):
        if tip == result.commit and f"branch refs/heads/{name}" not in checked_out:
            break
        number += 1
        name = f"{first}-{number}"
    git("update-ref", "-m", f"omc run {spec.id}", f"refs/heads/{name}", commit, tip or "")
    return name
