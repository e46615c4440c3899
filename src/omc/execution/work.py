"""Turns the author's files into commits."""

from collections.abc import Iterable

from omc.core.redact import redact
from omc.core.text import one_line, title_of
from omc.engine.spec import Snapshot
from omc.engine.steps import RestoreFiles
from omc.execution.checkout import Checkout
from omc.execution.context import RunContext
from omc.execution.services.data_files import with_files_of_services
from omc.gate.key_scan import commits_add_a_key
from omc.git.repository import Git
from omc.git.snapshot import DEBRIS, exact_pattern, scratch_index, snapshot_tree


def authors_git(context: RunContext) -> Git | None:
    """The checkout in which the author works, or None if it has not been made."""
    if context.spec.in_place or context.spec.subject:
        return context.repository
    return context.author_checkout.git if context.author_checkout.is_ready else None


def working_tree(context: RunContext, left_out: Iterable[str] = ()) -> str:
    """The id of a tree with the author's files as they are now."""
    if not (git := authors_git(context)):
        return context.repository.tree_of(context.latest_work())
    spec = context.spec
    left_out = with_files_of_services(left_out, spec.id, git.root)
    if git is not context.repository:
        return snapshot_tree(git, spec.base.commit, [*context.author_checkout.state.kept, *left_out])
    # An untracked file that the author has added to .gitignore has not been deleted.
    return snapshot_tree(git, spec.base.commit, [*spec.ignored, *left_out], spec.private, follows_case=spec.in_place)


def undelivered(checkout: Checkout, commit: str) -> list[str]:
    """What the checkout holds and the commit does not, because git ignores it or the checks make it."""
    if not checkout.is_ready:
        return []
    patterns = (*DEBRIS, *map(exact_pattern, checkout.state.kept))
    with scratch_index(checkout.git) as scratch:
        scratch("read-tree", commit)
        others = ("ls-files", "-z", "--others", "--directory", "--no-empty-directory")
        return scratch.names(*others, *(f"--exclude={pattern}" for pattern in patterns))


def commit_work(context: RunContext, left_out: Iterable[str] = ()) -> Snapshot:
    """Commits the author's files, as one commit on the base, on the work before a reply, or on its own commits."""
    spec, repository = context.spec, context.repository
    tree, latest = working_tree(context, left_out), context.latest_work()
    git = authors_git(context)
    head = git and git.commit_id("HEAD")
    earlier = spec.follow_up.start.commit if spec.follow_up else spec.base.commit
    parent = head if head and repository.is_ancestor(earlier, head) else earlier
    # A key would stay in the branch's history, even if a later commit took it out.
    if parent != spec.base.commit and commits_add_a_key(repository, spec.base.commit, parent):
        parent = spec.base.commit
    if repository.tree_of(parent) == tree:
        commit = parent
    elif repository.tree_of(latest) == tree and repository.commit_id(f"{latest}^") == parent:
        commit = latest
    else:
        asked_for = spec.goal
        if spec.follow_up and parent != spec.base.commit:
            asked_for = spec.follow_up.request or "Changes after the review"
        commit = repository.commit(tree, [parent], commit_message(spec.id, asked_for))
    # The reflog keeps each earlier round within reach.
    repository("update-ref", "--create-reflog", context.ref("latest"), commit)
    return Snapshot(commit=commit, tree=tree)


def commit_message(run_id: str, asked_for: str) -> str:
    subject = one_line(title_of(redact(asked_for)), 72)
    return f"{subject}\n\nOmc-Run: {run_id}\n"


def restore_files(context: RunContext, step: RestoreFiles) -> Snapshot:
    """Takes the author's worktree back to an earlier snapshot, unless someone has edited it since the present one."""
    context.set_ref(f"set-aside-{step.present.commit[:10]}", step.present.commit)  # a reflog would expire
    if not context.author_checkout.is_ready:
        context.set_ref("latest", step.earlier.commit)
    elif working_tree(context, step.left_out) == step.present.tree:
        replace_files(context.author_checkout, step.present.tree, step.earlier.tree)
    return commit_work(context, step.left_out)


def replace_files(checkout: Checkout, present: str, wanted: str) -> None:
    """Turns the files of the tree `present` into those of `wanted`. HEAD, the index and all other files stay."""
    with scratch_index(checkout.git) as scratch:
        scratch("read-tree", present)
        scratch("update-index", "-q", "--refresh")
        scratch("read-tree", "--reset", "-u", wanted)
