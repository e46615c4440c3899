"""Brings a run's change into the user's working files, wholly or not at all."""

from collections.abc import Sequence
from dataclasses import dataclass

from omc.core.errors import OmcError, UsageError
from omc.core.text import some
from omc.engine.result import RunResult
from omc.execution.context import RunContext
from omc.git.repository import CommitTree
from omc.git.snapshot import edited_tree
from omc.runs import store, write_log
from omc.runs.apply_plan import Change, Planner
from omc.runs.delivery import delivered_work, merge_later_commits, moved_tip
from omc.runs.workspace import head_of
from omc.runs.write_log import Purpose
from omc.transaction.plan import Plan
from omc.transaction.writing import NotWritten


@dataclass(frozen=True)
class Written:
    """What an apply or an undo did."""

    run: RunResult
    paths: tuple[str, ...]
    """The files that it wrote or deleted, and the submodules that it moved."""


def apply_work(context: RunContext, result: RunResult, force: bool = False) -> Written:
    """Merges the run's work into the user's files. The caller must own the run, and have stored this result."""
    spec, git = context.spec, context.repository
    if not result.commit or spec.subject:
        raise OmcError(f"The run {result.id} changed no file, so there is nothing to apply.")
    if not (result.is_approved or force):
        raise OmcError(
            f"Nothing was applied: the run {result.id} is {result.status}, not verified. "
            f"`omc diff {result.id}` shows its change, and `omc apply --force {result.id}` applies it anyway."
        )
    store.require_workspace(spec.id, spec.place)
    advice = f"Commit yours, then `git merge {result.branch}`" if spec.place.has_git else "See `omc diff`"
    try:
        with write_log.new_transaction(context) as transaction:
            work = _with_later_commits(context, result)
            earlier = git.commit_id(write_log.applied_ref(context))
            planner = Planner(spec.place.workspace, transaction.contents)
            replaces = earlier or _merged_version(context, result) or (spec.start.commit if spec.start else None)
            kept = set(result.no_longer_tracked).difference(CommitTree(git, work).entries(result.no_longer_tracked))
            with_kept_files = edited_tree(git, work, CommitTree(git, spec.base.commit).entries(kept))
            change = Change(spec.base.commit, with_kept_files, replaces, _earlier_base_of(context, replaces))
            present = planner.add(git, change)
            planner.stop_tracking(git, kept)
            for folder in _emptied(spec.nested, spec.private, planner.plan):
                planner.refusals.append(f"it moves or removes the nested repository {folder}")
            if planner.refusals:
                raise NotWritten(f"omc cannot apply this change, since {some(planner.refusals, 3)}. {advice}.")
            if clashes := planner.clashes or planner.plan.obstacles(spec.place.workspace):
                raise NotWritten(f"Your own changes clash with it in {some(clashes, 30)}. {advice}.")
            paths = paths_of(planner.plan)
            if paths:
                before = git.commit(present, [spec.base.commit], "Working files before omc apply\n")
                context.set_ref("before-apply", before)
            if paths or not result.applied:
                purpose = Purpose(
                    kind="apply",
                    work=work,
                    earlier_work=earlier,
                    run_was_applied=result.applied,
                    undo_commands=tuple(planner.undo_commands),
                    submodule_heads=planner.submodule_heads,
                )
                write_log.write(context, transaction, planner.plan, purpose)
    except NotWritten as error:
        raise OmcError(f"Nothing was applied. {error}") from None
    return Written(store.stored_result(result.id), paths)


def apply_when_accepted(context: RunContext, result: RunResult) -> RunResult:
    """Does `--apply`, unless the user has switched branches since. A failure goes into `apply_error`."""
    try:
        if context.spec.head and (now := head_of(context.repository)) != context.spec.head:
            raise OmcError(
                f"Nothing was applied: the run started on {context.spec.head}, and {now} is checked out now. "
                f"`omc apply {result.id}` applies it wherever you are."
            )
        return apply_work(context, result).run
    except (OmcError, OSError) as error:
        return result.model_copy(update={"apply_error": str(error)})


def paths_of(plan: Plan) -> tuple[str, ...]:
    """Returns the files that the plan changes on disk or in the index, and the submodules that it moves."""
    paths = set(plan.edits)
    for command in plan.commands:
        if "--index-info" in command.arguments:
            paths.update(command.repository + row.split("\t", 1)[1] for row in command.names)
        elif "--stdin" in command.arguments:
            paths.update(command.repository + name for name in command.names)
        else:
            paths.add(command.repository.removesuffix("/"))
    return tuple(sorted(paths))


def _merged_version(context: RunContext, result: RunResult) -> str | None:
    """The run's work before a reply, with the private files, if the user has merged it or checked it out."""
    spec, git = context.spec, context.repository
    tracked = spec.tracked or spec.base.commit
    shared = spec.follow_up and spec.place.has_git and git.maybe("merge-base", "HEAD", str(result.commit))
    if not shared or shared == tracked or not git.is_ancestor(tracked, shared):
        return None
    tree, conflicts = git.merge_from(tracked, spec.base.commit, shared)
    return None if conflicts else git.fixed_commit(tree, spec.base.commit, "The version that was merged")


def _earlier_base_of(context: RunContext, work: str | None) -> str | None:
    """The base that the work was done on, if the run has been moved to another since."""
    spec, git = context.spec, context.repository
    if not (work and spec.earlier_bases):
        return None
    below = [base for base in (spec.base.commit, *spec.earlier_bases) if git.is_ancestor(base, work)]
    nearest = min(below, key=lambda base: int(git("rev-list", "--count", f"{base}..{work}")), default=None)
    return None if nearest == spec.base.commit else nearest


def _emptied(folders: Sequence[str], files: Sequence[str], plan: Plan) -> list[str]:
    """The folders in which the plan deletes every one of these files."""
    deleted = {path for path, edit in plan.edits.items() if not edit.after}
    return [folder for folder in folders if deleted.issuperset(path for path in files if path.startswith(folder))]


def _with_later_commits(context: RunContext, result: RunResult) -> str:
    """Returns the run's work together with whatever the user has committed on its branch since."""
    git, work = context.repository, delivered_work(context, result)
    if not (tip := moved_tip(git, result)):
        return work
    try:
        tree = merge_later_commits(git, result, work, tip).tree
    except UsageError as error:
        raise NotWritten(str(error)) from None
    # On the work, whatever the user did to the branch's history, since a later apply finds its base by that.
    return git.fixed_commit(tree, work, f"Later commits on {result.branch}")
