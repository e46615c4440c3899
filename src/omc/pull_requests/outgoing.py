"""What must not be pushed, with or without --force."""

import re
from collections.abc import Sequence

from omc.core.errors import OmcError
from omc.core.text import some
from omc.engine.result import RunResult
from omc.execution.context import RunContext
from omc.execution.diffs import git_without_attributes
from omc.gate.key_scan import added_keys
from omc.git.added_lines import added_text
from omc.git.repository import CONFLICT_MARKER, SUBMODULE_MODE, CommitTree, Git
from omc.git.submodules import is_checked_out
from omc.pull_requests.merging import Tips
from omc.runs import in_place


def refuse_local_work(context: RunContext, run: RunResult, tips: Tips) -> None:
    """Refuses work of the user's that has become a part of the run's change, and so cannot be left out."""
    spec, git = context.spec, context.repository
    changes = git.changes(spec.tracked or spec.base.commit, str(run.commit))
    untracked = [path for path in spec.private if changes.get(path) == "A"]
    published = CommitTree(git, tips.head).entries(untracked) if tips.head else {}
    if unpublished := [path for path in untracked if path not in published]:
        raise OmcError(
            f"Nothing was pushed: the run changed {some(unpublished)}, which you had not added to git. "
            "--include-local publishes all that is in it."
        )
    if edited := [path for path in in_place.edited_by_user(spec.id) if path in changes]:
        raise OmcError(
            f"Nothing was pushed: you changed {some(edited)} while the run was stopped, and it went on in those files. "
            "--include-local publishes your changes too. Or take them back, and `omc reply` once more."
        )


def refuse_unfit_content(context: RunContext, run: RunResult, parents: Sequence[str], tips: Tips) -> None:
    """Looks at the run's files as a commit on these parents, and at each of those that the remote lacks."""
    git, files = git_without_attributes(context), str(run.commit)
    added = list(added_text(git, parents[0], files))
    if marked := [path for path, text in added if re.search(CONFLICT_MARKER, text, re.M)]:
        raise OmcError(f"Nothing was pushed: conflict markers are left in {some(marked)}.")
    justified = {change.path for change in run.test_changes if change.justification and run.is_approved}
    # A key that the base branch holds is public already.
    found = added_keys(git, parents[0], files, tips.base)
    if tips.head and found:
        found = {path: kind for path, kind in found.items() if path in added_keys(git, parents[0], files, tips.head)}
    if keys := [f"{path} ({kind})" for path, kind in found.items() if path not in justified]:
        raise OmcError(f"Nothing was pushed: the change adds a key in {some(keys)}.")
    published = list(filter(None, [tips.base, tips.head]))
    for commit in git("rev-list", "--min-parents=1", *parents, "--not", *published).split():
        if in_history := added_keys(git, f"{commit}^", commit, tips.base):
            raise OmcError(f"Nothing was pushed: your commit {commit[:10]} adds a key in {some(in_history)}.")
    last_published = git.maybe("merge-base", parents[-1], *published)
    _refuse_unpushed_submodules(context.repository, last_published or parents[-1], files)


def _refuse_unpushed_submodules(git: Git, old: str, new: str) -> None:
    if not (git.root / ".gitmodules").exists():
        return
    changed = git.changed_entries(old, new).items()
    commits = {path: entry.blob for path, (_, entry) in changed if entry and entry.mode == SUBMODULE_MODE}
    for path, commit in commits.items():
        inner = Git(git.root / path)
        is_here = is_checked_out(git, path) and inner.commit_id(commit)
        if is_here and not inner("for-each-ref", "--count=1", "--contains", commit, "refs/remotes", "refs/tags"):
            raise OmcError(f"Nothing was pushed: only you have the commit {commit[:10]} of {path}. Push it from there.")
