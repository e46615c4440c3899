"""Removes a run's checkouts and records. A file is deleted only once a ref holds it, or is reported as dropped."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

from omc.core.errors import OmcError
from omc.core.expected_errors import EXPECTED_ERRORS
from omc.core.paths import run_dir
from omc.core.process_tree import UNREADABLE
from omc.core.record import Record
from omc.core.text import some
from omc.engine.result import RunResult
from omc.execution.checkout import Checkout, remove_folder
from omc.execution.context import RunContext
from omc.execution.environments.spare_packages import leave_packages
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
    """What cleaning did to one run."""

    id: str
    removed: bool
    saved: tuple[str, ...] = ()
    """Refs for work that the run's branch does not have."""
    saved_files: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    """What was deleted without being saved: build output, and what `--force` gave up."""
    reason: str = ""

    def lines(self) -> list[str]:
        """Returns what to tell the user."""
        lines = []
        if self.saved:
            lines.append(f"Saved {some(self.saved_files) or 'work'} from {self.id} as {', '.join(self.saved)}")
        if self.dropped:
            lines.append(f"Dropped from {self.id}: {some(self.dropped, 20)}")
        if not self.removed:
            lines.append(f"Kept {self.id}: {self.reason}")
        return lines


@dataclass(frozen=True)
class _Contents:
    """What a checkout holds."""

    checkout: Checkout
    work: str
    """A commit of all that git does not ignore."""
    leftovers: Leftovers
    unsavable: list[str]


def remove_checkouts(
    context: RunContext, result: RunResult, force: bool = False, edited_after: float | None = None
) -> Cleaned:
    """Removes all of the run's checkouts, or else none that may hold work, and notes which in the run's report.

    `force` also drops what cannot be saved. A checkout with a file that changed after `edited_after` is kept. That is
    given when a new run cleans up, which then gets the author's installed packages.
    """
    cleaned = _save_and_remove(context, result, force, edited_after)
    notes = [note for note in result.notes if not note.startswith(KEPT_NOTE)]
    notes += cleaned.lines() if cleaned.removed else [KEPT_NOTE + cleaned.reason]
    worktree = None if cleaned.removed else result.worktree
    store.save(result.model_copy(update={"worktree": worktree, "notes": tuple(notes)}))
    return cleaned


def _save_and_remove(context: RunContext, result: RunResult, force: bool, edited_after: float | None) -> Cleaned:
    def kept(reason: str, may_force: bool = True) -> Cleaned:
        hint = f" `omc clean --force {result.id}` removes it anyway." if may_force else ""
        return Cleaned(id=result.id, removed=False, reason=reason + hint)

    for part in ("gate", "reader", "trial", "commit"):
        context.checkout(part).remove()
    try:
        abandon_tasks(context)
    except OmcError as error:
        return kept(str(error), may_force=False)
    checkouts = [context.author_checkout, *map(context.checkout, (*context.spec.members, "author"))]
    present = [checkout for checkout in checkouts if checkout.was_ready]
    if not force and (busy := _used_by_a_process([checkout.path for checkout in present])):
        return kept(f"a program is working in {busy}.")
    unknown = [checkout for checkout in present if not (checkout.is_ready and context.repository.root.is_dir())]
    if unknown and not force:
        return kept(f"git no longer knows {unknown[0].path}, so its files cannot be saved.")
    all_contents = [_contents(context, checkout) for checkout in present if checkout not in unknown]
    if not force:
        for contents in all_contents:
            path = contents.checkout.path
            if contents.unsavable:
                return kept(f"{path} holds what exists nowhere else and cannot be saved: {some(contents.unsavable)}.")
            if edited_after is not None and _last_edit(context, result, contents) > edited_after:
                return kept(f"someone has been editing files in {path}.", may_force=False)
    saved, files = _save(context, result, all_contents)
    dropped = [path for each in all_contents for path in (*each.leftovers.build_output, *each.unsavable)]
    dropped += [str(checkout.path) for checkout in unknown]
    if edited_after is not None:
        leave_packages(context.repository, context.author_checkout)
    for checkout in checkouts:
        checkout.remove()
    return Cleaned(
        id=result.id, removed=True, saved=tuple(saved), saved_files=tuple(files), dropped=tuple(dict.fromkeys(dropped))
    )


def remove_member_checkouts(context: RunContext) -> None:
    """Removes the checkouts of a team's members, side by side. One that is in use or has unsaved files stays."""
    members = [checkout for checkout in map(context.checkout, context.spec.members) if checkout.is_ready]
    with ThreadPoolExecutor() as pool:
        list(pool.map(partial(_remove_member_checkout, context), members))


def _remove_member_checkout(context: RunContext, member: Checkout) -> None:
    """The team's work is delivered by now, so a failure here does not change how the run ends."""
    try:
        contents = _contents(context, member)
        if contents.unsavable or contents.leftovers.to_save or _used_by_a_process([member.path]):
            return
        if dropped := contents.leftovers.build_output:
            context.tell("info", f"Dropped from {member.path.name}: {some(dropped, 20)}")
        member.remove()
    except EXPECTED_ERRORS as error:
        context.tell("warning", f"{member.path} could not be removed: {error}")


def forget(context: RunContext) -> None:
    """Deletes the run's record, logs and refs. Its branch, saved work and tasks that did not land stay."""
    git = context.repository
    result = store.stored_result(context.spec.id)
    if git.root.is_dir():
        not_delivered = f"--no-merged={delivered_work(context, result)}"
        unlanded = git.maybe("for-each-ref", "--format=%(objectname)", not_delivered, context.ref("tasks/")) or ""
        for commit in {*unlanded.split(), *(task.commit for task in result.tasks if task.commit)}:
            save_commit(context, commit)
        refs = git.maybe("for-each-ref", "--format=%(refname)", context.ref("")) or ""
        for ref in refs.split():
            if "/saved-" not in ref:
                git("update-ref", "-d", ref)
    store.delete(context.spec.id)
    remove_folder(run_dir(context.spec.id))


def save_commit(context: RunContext, commit: str) -> str:
    """Keeps the commit under a ref that outlives the run's record, and returns that ref."""
    name = f"saved-{commit[:8]}"
    context.set_ref(name, commit)
    return context.ref(name)


def _contents(context: RunContext, checkout: Checkout) -> _Contents:
    git, workspace = context.repository, context.spec.place.workspace
    if checkout is context.author_checkout:
        work = commit_work(context).commit
    else:
        head = checkout.git.commit_id("HEAD")
        tree = snapshot_tree(checkout.git, head, checkout.state.kept)
        work = head if head and tree == git.tree_of(head) else git.commit(tree, [head], "Saved by omc\n")
    leftovers = find_leftovers(checkout, work, workspace)
    repositories = _repositories_with_work(checkout.git, workspace, checkout.state.kept)
    return _Contents(checkout, work, leftovers, [*repositories, *leftovers.unsavable])


def _last_edit(context: RunContext, result: RunResult, contents: _Contents) -> float:
    """Returns when a file that the run did not deliver was last changed."""
    changed = context.repository.changes(delivered_work(context, result), contents.work)
    files = (contents.checkout.path / path for path in changed)
    return max([contents.leftovers.last_change, *(file.stat().st_mtime for file in files if file.is_file())])


def _save(context: RunContext, result: RunResult, all_contents: list[_Contents]) -> tuple[list[str], list[str]]:
    """Saves the work that no ref has yet. Returns the new refs, and the files that they add to the run's result."""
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
                refs.append(save_commit(context, commit))
        if checkout is context.author_checkout:
            files += git.changes(delivered, contents.work)
        files += ignored
    return refs, list(dict.fromkeys(files)) if refs else []


def _used_by_a_process(folders: list[Path]) -> Path | None:
    """Returns the first folder that is the working directory of a shell, an editor or any other program."""
    if not folders:
        return None
    for process in psutil.process_iter():
        with suppress(*UNREADABLE):
            cwd = Path(process.cwd())
            if used := next((folder for folder in folders if cwd.is_relative_to(folder)), None):
                return used
    return None


def _repositories_with_work(git: Git, users_copy: Path, made_by_setup: tuple[str, ...] = ()) -> Iterator[str]:
    """Yields nested repositories, and submodules with a stash or with commits that the user's copy lacks.

    A submodule's uncommitted edits need no check, since a snapshot stores them in the user's copy.
    """
    others = git.names("ls-files", "-z", "--others", "--exclude-standard", *(f"--exclude={name}" for name in DEBRIS))
    yield from (path for path in others if path.endswith("/") and not path.startswith(made_by_setup))
    for path in submodules(git):
        if is_checked_out(git, path):
            inner = Git(git.root / path)
            tips = inner("rev-parse", "HEAD", "--branches").split()
            is_known = is_checked_out(Git(users_copy), path) and all(map(Git(users_copy / path).commit_id, tips))
            if not is_known or inner.commit_id("refs/stash"):
                yield path
            yield from (f"{path}/{nested}" for nested in _repositories_with_work(inner, users_copy / path))
