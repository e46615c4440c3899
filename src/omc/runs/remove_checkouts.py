"""Removes a run's checkouts. A file goes only once a ref holds it, or with a line that says that it was dropped."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from omc.core.errors import OmcError
from omc.core.paths import run_dir
from omc.core.record import Record
from omc.core.text import some
from omc.engine.result import RunResult
from omc.execution.checkout import Checkout, remove_folder
from omc.execution.context import RunContext
from omc.execution.leftovers import Leftovers, commit_with, find_leftovers
from omc.execution.tasks import abandon_tasks
from omc.execution.work import commit_work
from omc.git.repository import Git
from omc.git.snapshot import DEBRIS, snapshot_tree
from omc.git.submodules import is_checked_out, submodules
from omc.runs import store
from omc.runs.delivery import delivered_work

KEPT_NOTE = "Its worktree was kept: "


class Cleaned(Record):
    id: str
    removed: bool
    saved: tuple[str, ...] = ()
    """Refs for work that the run's branch does not have."""
    saved_files: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    """What was deleted without being saved: build output, and what `--force` gave up."""
    reason: str = ""

    def lines(self) -> list[str]:
        files = some(self.saved_files) or "work"
        lines = [
            f"Saved {files} from {self.id} as {', '.join(self.saved)}" if self.saved else "",
            f"Dropped from {self.id}: {some(self.dropped, 20)}" if self.dropped else "",
            "" if self.removed else f"Kept {self.id}: {self.reason}",
        ]
        return list(filter(None, lines))


@dataclass(frozen=True)
class _Contents:
    checkout: Checkout
    work: str
    """A commit of all that git does not ignore."""
    leftovers: Leftovers
    unsavable: list[str]


def remove_checkouts(
    context: RunContext, result: RunResult, force: bool = False, edited_after: float | None = None
) -> Cleaned:
    """Removes all of the run's checkouts, or else none but the gate's. The run's report then says what happened.

    `force` also drops what cannot be saved. A checkout with a file that changed after `edited_after` is in use.
    """
    cleaned = _save_and_remove(context, result, force, edited_after)
    notes = [note for note in result.notes if not note.startswith(KEPT_NOTE)]
    notes += cleaned.lines() if cleaned.removed else [KEPT_NOTE + cleaned.reason]
    worktree = None if cleaned.removed else result.worktree
    store.save(result.model_copy(update={"worktree": worktree, "notes": tuple(notes)}))
    return cleaned


def _save_and_remove(context: RunContext, result: RunResult, force: bool, edited_after: float | None) -> Cleaned:
    def kept(reason: str, may_force: bool = True) -> Cleaned:
        way_out = f" `omc clean --force {result.id}` removes it anyway." if may_force else ""
        return Cleaned(id=result.id, removed=False, reason=reason + way_out)

    context.gates.remove()
    context.checkout("reader").remove()
    try:
        abandon_tasks(context)
    except OmcError as error:
        return kept(str(error), may_force=False)
    checkouts = [context.authors, *map(context.checkout, (*context.spec.members, "author"))]
    present = [checkout for checkout in checkouts if checkout.was_ready]
    if not force and (busy := _used_by_a_process([checkout.path for checkout in present])):
        return kept(f"a program is working in {busy}.")
    unknown = [checkout for checkout in present if not (checkout.is_ready and context.repository.root.is_dir())]
    if unknown and not force:
        return kept(f"git no longer knows {unknown[0].path}, so its files cannot be saved.")
    all_contents = [_contents(context, checkout) for checkout in present if checkout not in unknown]
    for contents in [] if force else all_contents:
        path = contents.checkout.path
        if contents.unsavable:
            return kept(f"{path} holds what exists nowhere else and cannot be saved: {some(contents.unsavable)}.")
        if edited_after is not None and _last_edit(context, result, contents) > edited_after:
            return kept(f"someone has been editing files in {path}.", may_force=False)
    saved, files = _save(context, result, all_contents)
    dropped = [path for each in all_contents for path in (*each.leftovers.build_output, *each.unsavable)]
    dropped += [str(checkout.path) for checkout in unknown]
    for checkout in checkouts:
        checkout.remove()
    return Cleaned(
        id=result.id, removed=True, saved=tuple(saved), saved_files=tuple(files), dropped=tuple(dict.fromkeys(dropped))
    )


def holds_more_than_commits(context: RunContext, member: Checkout) -> bool:
    """Whether a team member's checkout has to stay. If it need not, this names the build output that goes with it."""
    contents = _contents(context, member)
    if contents.unsavable or contents.leftovers.to_save or _used_by_a_process([member.path]):
        return True
    if dropped := contents.leftovers.build_output:
        context.tell("info", f"Dropped from {member.path.name}: {some(dropped, 20)}")
    return False


def forget(context: RunContext) -> None:
    """Deletes the run's record, logs and refs. Its branch, saved work and tasks that did not land stay."""
    git, result = context.repository, store.stored_result(context.spec.id)
    if git.root.is_dir():
        not_delivered = f"--no-merged={delivered_work(context, result)}"
        unlanded = git.maybe("for-each-ref", "--format=%(objectname)", not_delivered, context.ref("tasks/"))
        for commit in filter(None, {*(unlanded or "").split(), *(task.commit for task in result.tasks)}):
            context.keep(f"saved-{commit[:8]}", commit)
    listed = git.root.is_dir() and git.maybe("for-each-ref", "--format=%(refname)", context.ref(""))
    for ref in (listed or "").split():
        if "/saved-" not in ref:
            git("update-ref", "-d", ref)
    store.delete(context.spec.id)
    remove_folder(run_dir(context.spec.id))


def _contents(context: RunContext, checkout: Checkout) -> _Contents:
    git, workspace = context.repository, context.spec.place.workspace
    if checkout is context.authors:
        work = commit_work(context).commit
    else:
        head = checkout.git.commit_id("HEAD")
        tree = snapshot_tree(checkout.git, head, checkout.state.kept)
        work = head if head and tree == git.tree_of(head) else git.commit(tree, [head], "Saved by omc\n")
    leftovers = find_leftovers(checkout, work, workspace)
    repositories = _repositories_with_work(checkout.git, workspace, checkout.state.kept)
    return _Contents(checkout, work, leftovers, [*repositories, *leftovers.unsavable])


def _last_edit(context: RunContext, result: RunResult, contents: _Contents) -> float:
    changed = context.repository.changes(delivered_work(context, result), contents.work)
    files = (contents.checkout.path / path for path in changed)
    return max([contents.leftovers.last_change, *(file.stat().st_mtime for file in files if file.is_file())])


def _save(context: RunContext, result: RunResult, all_contents: list[_Contents]) -> tuple[list[str], list[str]]:
    """Gives the new refs, and the files that they hold beyond the run's result."""
    if not all_contents:
        return [], []
    git, delivered = context.repository, delivered_work(context, result)
    trees_of_tasks = git("for-each-ref", "--format=%(tree)", context.ref("tasks/")).split()
    refs: list[str] = []
    files: list[str] = []
    for contents in all_contents:
        checkout, ignored = contents.checkout, contents.leftovers.to_save
        head = checkout.git.commit_id("HEAD")
        is_kept_already = git.tree_of(contents.work) in (git.tree_of(delivered), *trees_of_tasks)
        everything = None if is_kept_already and not ignored else commit_with(checkout.git, contents.work, ignored)
        for commit in filter(None, dict.fromkeys([everything, head])):
            if not any(git.is_ancestor(commit, kept) for kept in (delivered, *refs)):
                context.keep(f"saved-{commit[:8]}", commit)
                refs.append(context.ref(f"saved-{commit[:8]}"))
        if checkout is context.authors:
            files += git.changes(delivered, contents.work)
        files += ignored
    return refs, list(dict.fromkeys(files)) if refs else []


def _used_by_a_process(folders: list[Path]) -> Path | None:
    """The first of them that is the working directory of a shell, an editor or any other program."""
    for process in psutil.process_iter() if folders else ():
        with suppress(psutil.Error, OSError):
            cwd = Path(process.cwd())
            if used := next((folder for folder in folders if cwd.is_relative_to(folder)), None):
                return used
    return None


def _repositories_with_work(git: Git, users: Path, made_by_setup: tuple[str, ...] = ()) -> Iterator[str]:
    """Nested repositories, and submodules with commits that the user's copy lacks. A snapshot puts edits there."""
    others = git.names("ls-files", "-z", "--others", "--exclude-standard", *(f"--exclude={name}" for name in DEBRIS))
    yield from (path for path in others if path.endswith("/") and not path.startswith(made_by_setup))
    for path in submodules(git):
        if is_checked_out(git, path):
            inner = Git(git.root / path)
            tips = inner("rev-parse", "HEAD", "--branches").split()
            is_known = is_checked_out(Git(users), path) and all(map(Git(users / path).commit_id, tips))
            if not is_known or inner.commit_id("refs/stash"):
                yield path
            yield from (f"{path}/{nested}" for nested in _repositories_with_work(inner, users / path))
