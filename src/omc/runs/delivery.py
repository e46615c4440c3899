"""Puts a run's work on its branch."""

from collections.abc import Iterator

from omc.core.errors import UsageError
from omc.core.redact import redact
from omc.core.text import slug, some
from omc.engine.result import RunResult
from omc.engine.spec import Snapshot
from omc.execution.context import RunContext
from omc.execution.work import authors_git, undelivered
from omc.git.repository import Git
from omc.git.spelling import folded
from omc.git.submodules import moved_submodules
from omc.runs import in_place, write_log
from omc.runs.branch_history import BranchHistory
from omc.runs.change import delivered_commit
from omc.transaction.versions import version_at


def deliver(context: RunContext, result: RunResult, commit: str) -> RunResult:
    """Moves the run's branch to the commit, and returns the result with its branch, changed files and notes."""
    spec, git = context.spec, context.repository
    changes = git.changes(spec.base.commit, commit)
    changed = tuple(changes)
    worktree = str(context.author_checkout.path) if context.author_checkout.is_ready else None
    left_out = tuple(undelivered(context.author_checkout, commit)[:50])
    result = result.model_copy(update={"changed_files": changed, "left_out": left_out, "worktree": worktree})
    if spec.subject or spec.works_in_host_checkout:
        return result.model_copy(update={"commit": commit, "applied": bool(changed and not spec.subject)})
    notes: list[str] = []
    if spec.in_place:
        notes = in_place.record_changes(context, commit)
        applied = write_log.has_any(spec.id)
    else:
        applied = result.applied and delivered_work(context, result) == commit
    if changed or result.branch:
        history = BranchHistory(git, spec, in_place.added_by_user(spec.id))
        public = history.public_commit(commit)
        notes += _notes_on_branch(context, history.withheld, public)
        not_on_branch = sorted(set(spec.private).difference(changed) | history.withheld)
        context.set_ref("result", commit)
        update = {
            "branch": move_branch(context, result, public),
            "commit": public,
            "checked_commit": result.checked_commit and history.public_commit(result.checked_commit),
            "not_on_branch": tuple(not_on_branch),
            "no_longer_tracked": _no_longer_tracked(context, result, changes),
        }
        result = result.model_copy(update=update)
    return result.model_copy(update={"applied": applied, "notes": tuple(dict.fromkeys([*result.notes, *notes]))})


def _no_longer_tracked(context: RunContext, result: RunResult, changes: dict[str, str]) -> tuple[str, ...]:
    """The files that the commit lacks although the author kept them, as after `git rm --cached`."""
    deleted = [path for path, change in changes.items() if change == "D"]
    if not (author := authors_git(context)):
        return tuple(path for path in result.no_longer_tracked if path in deleted)
    # Where case is ignored, a file is still found under the name that its folder had.
    added = {folded(path) for path, change in changes.items() if change == "A"}
    return tuple(path for path in deleted if version_at(author.root, path) and folded(path) not in added)


def _notes_on_branch(context: RunContext, withheld: set[str], public: str) -> Iterator[str]:
    git, spec = context.repository, context.spec
    if withheld:
        yield (
            f"The branch lacks the run's change to {some(sorted(withheld))}, which would have published your private "
            "files. `omc apply` brings it into your files."
        )
    if (git.root / ".gitmodules").exists():
        moved = moved_submodules(git, spec.tracked or spec.base.commit, public)
        for path, (_, commit) in moved.items():
            yield f"The branch puts the submodule {path} at {commit[:10]}. Others need that commit pushed from {path}."


def delivered_work(context: RunContext, result: RunResult) -> str:
    return delivered_commit(context.repository, result, context.spec.base.commit)


def moved_tip(git: Git, result: RunResult) -> str | None:
    """The tip of the run's branch, if that is no longer the commit that the run delivered."""
    tip = git.commit_id(f"refs/heads/{result.branch}") if result.branch and result.commit else None
    return None if tip == result.commit else tip


def merge_later_commits(git: Git, result: RunResult, work: str, tip: str) -> Snapshot:
    """Adds what the user has committed on the branch, up to `tip`, to the run's work with its private files."""
    if work == result.commit:
        return Snapshot(commit=tip, tree=git.tree_of(tip))
    tree, conflicts = git.merge_from(str(result.commit), work, tip)
    if conflicts:
        raise UsageError(f"The later commits on {result.branch} clash with your private files in {some(conflicts)}.")
    return Snapshot(commit=git.commit(tree, [work, tip], f"Later commits on {result.branch}\n"), tree=tree)


def move_branch(context: RunContext, result: RunResult, commit: str) -> str:
    """Returns the branch's name. One that is checked out or has other commits is left alone, and a new one made."""
    git, spec = context.repository, context.spec
    first = f"omc/{slug(redact(spec.goal))}-{spec.id}"
    if git.commit_id("refs/heads/omc"):  # git cannot have both a branch `omc` and branches under `omc/`
        first = first.replace("/", "-")
    name = result.branch or first
    checked_out = git("worktree", "list", "--porcelain").splitlines()
    number = 1
    while (tip := git.commit_id(f"refs/heads/{name}")) not in (None, commit):
        loses_nothing = tip == result.commit or (tip and git.is_ancestor(tip, commit))
        if loses_nothing and f"branch refs/heads/{name}" not in checked_out:
            break
        number += 1
        name = f"{first}-{number}"
    git("update-ref", "-m", f"omc run {spec.id}", f"refs/heads/{name}", commit, tip or "")
    return name
