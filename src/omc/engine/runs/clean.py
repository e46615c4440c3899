"""Removes a run's checkouts. Nothing is deleted until it is reachable from a ref."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from omc.base.errors import OmcError
from omc.base.git import Git
from omc.base.paths import run_dir
from omc.base.record import Record
from omc.base.snapshot import DEBRIS, scratch_index, snapshot_tree
from omc.base.text import some
from omc.engine.execution.bench import Bench
from omc.engine.execution.checkout import Checkout, remove_folder, submodules
from omc.engine.execution.tasks import abandon_tasks
from omc.engine.execution.work import commit_work, undelivered
from omc.engine.result import RunResult
from omc.engine.runs import store

SAVED_IGNORED_FILES = 50
SAVED_IGNORED_BYTES = 1_000_000


class Cleaned(Record):
    id: str
    removed: bool
    saved: tuple[str, ...] = ()
    """Refs for work that the run's branch does not have."""
    reason: str = ""


def clean_up(bench: Bench, result: RunResult) -> Cleaned:
    bench.gates.remove()
    try:
        abandon_tasks(bench)
    except OmcError as error:
        return Cleaned(id=result.id, removed=False, reason=str(error))
    saved: list[str] = []
    for checkout in (bench.authors, *map(bench.checkout, (*bench.spec.seats, "author"))):
        if checkout.is_ready:
            if held := list(_repositories_with_work(checkout.git, bench.spec.place.workspace, checkout.state.kept)):
                reason = f"{some(held)} in {checkout.path} holds work that exists nowhere else."
                return Cleaned(id=result.id, removed=False, saved=tuple(saved), reason=reason)
            _save(bench, checkout, result, saved)
        elif checkout.was_ready:
            reason = f"git no longer knows {checkout.path}, so its files cannot be saved. Remove it by hand."
            return Cleaned(id=result.id, removed=False, saved=tuple(saved), reason=reason)
        checkout.remove()
    store.save(result.model_copy(update={"worktree": None}))
    return Cleaned(id=result.id, removed=True, saved=tuple(saved))


def holds_more_than_commits(bench: Bench, seat: Checkout) -> bool:
    """After a turn, all else in a seat's checkout is in that turn's commit."""
    return any(_repositories_with_work(seat.git, bench.spec.place.workspace, seat.state.kept))


def forget(bench: Bench) -> None:
    """Its record, its logs and omc's own refs. Its branch, saved work and tasks that did not land stay."""
    git, result = bench.repository, store.stored_result(bench.spec.id)
    if git.root.is_dir():
        unlanded = git.maybe(
            "for-each-ref", "--format=%(objectname)", f"--no-merged={result.commit or result.base}", bench.ref("tasks/")
        )
        for commit in filter(None, {*(unlanded or "").split(), *(task.commit for task in result.tasks)}):
            bench.keep(f"saved-{commit[:8]}", commit)
    listed = git.root.is_dir() and git.maybe("for-each-ref", "--format=%(refname)", bench.ref(""))
    for ref in (listed or "").split():
        if "/saved-" not in ref:
            git("update-ref", "-d", ref)
    store.delete(bench.spec.id)
    remove_folder(run_dir(bench.spec.id))


def _save(bench: Bench, checkout: Checkout, result: RunResult, saved: list[str]) -> None:
    git, head = bench.repository, checkout.git.commit_id("HEAD")
    if checkout is bench.authors:
        work = commit_work(bench).commit
    else:
        tree = snapshot_tree(checkout.git, head, checkout.state.kept)
        work = head if head and tree == git.tree_of(head) else git.commit(tree, [head], "Saved by omc clean\n")
    for commit in dict.fromkeys([_with_ignored_files(checkout, work), head]):
        if commit and not any(git.is_ancestor(commit, kept) for kept in (result.commit or result.base, *saved)):
            bench.keep(f"saved-{commit[:8]}", commit)
            saved.append(bench.ref(f"saved-{commit[:8]}"))


def _with_ignored_files(checkout: Checkout, commit: str) -> str:
    """A few small files may be someone's writing. A large folder is a build's."""
    git, wanted = checkout.git, []
    for name in undelivered(checkout, commit):
        inside = list(islice((git.root / name).rglob("*"), SAVED_IGNORED_FILES + 1)) or [git.root / name]
        if len(inside) <= SAVED_IGNORED_FILES:
            wanted += [file for file in inside if file.is_file() and file.stat().st_size <= SAVED_IGNORED_BYTES]
    if not wanted:
        return commit
    with scratch_index(git) as scratch:
        scratch("read-tree", commit)
        scratch.feed(
            "update-index", "--add", "-z", "--stdin", names=(str(file.relative_to(git.root)) for file in wanted)
        )
        return git.commit(scratch("write-tree"), [commit], "Ignored files, saved by omc clean\n")


def _repositories_with_work(git: Git, users: Path, made_by_setup: tuple[str, ...] = ()) -> Iterator[str]:
    """Their commits are in no ref of the project's own repository."""
    others = git.names("ls-files", "-z", "--others", "--exclude-standard", *(f"--exclude={name}" for name in DEBRIS))
    yield from (path for path in others if path.endswith("/") and not path.startswith(made_by_setup))
    for path in submodules(git):
        if (git.root / path / ".git").exists():
            inner = Git(git.root / path)
            tips = inner("rev-parse", "HEAD", "--branches").split()
            is_known = (users / path / ".git").exists() and all(map(Git(users / path).commit_id, tips))
            if not is_known or inner("status", "--porcelain") or inner.commit_id("refs/stash"):
                yield path
            yield from (f"{path}/{nested}" for nested in _repositories_with_work(inner, users / path))
