"""Removes a run's checkouts. Nothing is deleted until it is reachable from a ref."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from omc.base.git import Git
from omc.base.paths import run_dir
from omc.base.record import Record
from omc.base.snapshot import DEBRIS, scratch_index
from omc.base.text import some
from omc.engine.execution.bench import Bench
from omc.engine.execution.checkout import remove_folder, submodules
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
    checkout, saved = bench.authors, []
    if checkout.is_ready:
        if held := list(_repositories_with_work(checkout.git, bench.spec.place.workspace, checkout.state.kept)):
            reason = f"{some(held)} in {checkout.path} holds work that exists nowhere else."
            return Cleaned(id=result.id, removed=False, reason=reason)
        saved = _save(bench, result)
    elif checkout.was_ready:
        reason = f"git no longer knows {checkout.path}, so its files cannot be saved. Remove it by hand."
        return Cleaned(id=result.id, removed=False, reason=reason)
    checkout.remove()
    store.save(result.model_copy(update={"worktree": None}))
    return Cleaned(id=result.id, removed=True, saved=tuple(saved))


def forget(bench: Bench) -> None:
    """Its record, its logs and omc's own refs. Its branch and saved work stay."""
    git = bench.repository
    listed = git.root.is_dir() and git.maybe("for-each-ref", "--format=%(refname)", bench.ref(""))
    for ref in (listed or "").split():
        if "/saved-" not in ref:
            git("update-ref", "-d", ref)
    store.delete(bench.spec.id)
    remove_folder(run_dir(bench.spec.id))


def _save(bench: Bench, result: RunResult) -> list[str]:
    git = bench.repository
    saved: list[str] = []
    delivered = result.commit or result.base
    for commit in dict.fromkeys(
        [_with_ignored_files(bench, commit_work(bench).commit), bench.authors.git.commit_id("HEAD")]
    ):
        if commit and not any(git.is_ancestor(commit, kept) for kept in (delivered, *saved)):
            bench.keep(f"saved-{commit[:8]}", commit)
            saved.append(bench.ref(f"saved-{commit[:8]}"))
    return saved


def _with_ignored_files(bench: Bench, commit: str) -> str:
    """A few small files may be someone's writing. A large folder is a build's."""
    git, wanted = bench.authors.git, []
    for name in undelivered(bench, commit):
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
