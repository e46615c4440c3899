"""Keeps a run in step with the branch of its pull request: moves it onto other commits, and notes what was pushed.

The branch knows only public files. The run's own commits also hold the user's private ones, which are carried along.
"""

from omc.engine.result import RunResult
from omc.engine.spec import Published, Snapshot, Spec
from omc.execution.context import RunContext
from omc.git.repository import CommitTree, Git
from omc.git.snapshot import edited_tree
from omc.runs import in_place, store, write_log
from omc.runs.branch_history import BranchHistory
from omc.runs.delivery import delivered_work, move_branch
from omc.runs.request import NewStart


def moved(spec: Spec, earlier: RunResult, new: NewStart) -> Spec:
    """Returns the spec of a follow-up with the new base and start. It writes none of the user's files."""
    assert spec.follow_up and earlier.commit
    git, tracked = spec.place.git(), spec.tracked or spec.base.commit
    is_pushed = bool(spec.published and spec.published.is_pushed)
    has_same_parents = not is_pushed or (spec.published and spec.published.parents == new.parents)
    if (new.base, new.tree) == (tracked, git.tree_of(earlier.commit)) and has_same_parents and not spec.in_place:
        return spec.model_copy(update={"apply": False})

    base, start = _with_private_files(git, spec, earlier, new)
    has_same_base = base == spec.base
    follow_up = {
        "start": start,
        "approved": spec.follow_up.approved if has_same_base else None,
        "conversation": None if spec.in_place else spec.follow_up.conversation,  # it belongs to its folder
    }
    had_conflicts = bool(new.conflicts or (spec.published and spec.published.had_conflicts))
    published = Published(work=start.commit, parents=new.parents, is_pushed=is_pushed, had_conflicts=had_conflicts)
    changes = {
        "base": base,
        "tracked": new.base,
        "private": tuple(git.changes(new.base, base.commit)),
        "uncommitted": new.uncommitted,
        "earlier_bases": spec.earlier_bases if has_same_base else (*spec.earlier_bases, spec.base.commit),
        "published": published if new.parents else None,
        "follow_up": spec.follow_up.model_copy(update=follow_up),
        "in_place": False,
        "apply": False,
    }
    return spec.model_copy(update=changes)


def record_pushed(context: RunContext, commit: str) -> None:
    """Makes a pushed commit with the run's files the tip of its branch. The caller must own the run."""
    spec, result = context.spec, store.stored_result(context.spec.id)
    had_conflicts = bool(spec.published and spec.published.had_conflicts)
    work = delivered_work(context, result)
    published = Published(work=work, parents=(commit,), is_pushed=True, had_conflicts=had_conflicts)
    checked = commit if result.checked_commit == result.commit else result.checked_commit
    changes = {"branch": move_branch(context, result, commit), "commit": commit, "checked_commit": checked}
    store.save_with_spec(spec.model_copy(update={"published": published}), result.model_copy(update=changes))
    in_place.forget_edits_of_user(spec.id)


def put_on_a_branch(context: RunContext, result: RunResult) -> None:
    """Gives a branch to a run that worked in the checkout of a host. The caller must own the run."""
    assert result.commit
    spec, git = context.spec, context.repository
    history = BranchHistory(git, spec, in_place.added_by_user(spec.id))
    public = history.public_commit(result.commit)
    context.set_ref("result", result.commit)
    git("update-ref", write_log.applied_ref(context), result.commit)
    changes = {
        "branch": move_branch(context, result, public),
        "commit": public,
        "not_on_branch": tuple(sorted(set(spec.private).difference(result.changed_files) | history.withheld)),
        "checked_commit": result.checked_commit and history.public_commit(result.checked_commit),
        "base": spec.tracked or spec.base.commit,
    }
    store.save(result.model_copy(update=changes))


def _with_private_files(git: Git, spec: Spec, earlier: RunResult, new: NewStart) -> tuple[Snapshot, Snapshot]:
    """The new base and start. A private file that clashes with a public one gives way to it in both."""
    public, work = str(earlier.commit), delivered_work(RunContext(spec), earlier)
    base_tree, base_conflicts = git.merge_from(spec.tracked or spec.base.commit, spec.base.commit, new.base)
    start_tree, start_conflicts = git.merge_from(public, work, new.tree)
    if spec.in_place:
        # What the branch was denied because it may be the user's own becomes private for good.
        withheld = {path: entry for path, (old, entry) in git.changed_entries(public, work).items() if not old}
        base_tree = edited_tree(git, base_tree, {path: withheld[path] for path in withheld.keys() - set(spec.private)})
    clashing = {*base_conflicts, *start_conflicts}

    def without_clashes(tree: str, public_tree: str) -> str:
        entries = CommitTree(git, public_tree).entries(clashing)
        return edited_tree(git, tree, {path: entries.get(path) for path in clashing})

    base_tree, start_tree = without_clashes(base_tree, new.base), without_clashes(start_tree, new.tree)
    if new.base == spec.tracked and base_tree == spec.base.tree:
        base = spec.base.commit
    elif base_tree == git.tree_of(new.base):
        base = new.base
    else:
        base = git.commit(base_tree, [new.base], "Untracked files at the start of an omc run\n")
    start = git.commit(start_tree, [base], f"The run's work on the files of its pull request\n\nOmc-Run: {spec.id}\n")
    return Snapshot(commit=base, tree=base_tree), Snapshot(commit=start, tree=start_tree)
