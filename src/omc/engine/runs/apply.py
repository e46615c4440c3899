"""Brings a run's change into the user's working files, wholly or not at all."""

import os
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path

from omc.base.errors import OmcError
from omc.base.git import Git, GitError
from omc.base.snapshot import staged
from omc.base.text import some
from omc.engine.execution.bench import Bench
from omc.engine.result import RunResult


def apply_work(bench: Bench, result: RunResult) -> RunResult:
    if not result.commit or bench.spec.subject:
        raise OmcError(f"The run {result.id} changed no file, so there is nothing to apply.")
    git = bench.repository
    # Part of the work may be there already: this run's own, or that of the run which it went on from.
    earlier = [git.commit_id(bench.ref("applied")), bench.spec.start.commit if bench.spec.start else None]
    starts = [result.base, *filter(None, earlier)]
    way_on = f"Commit yours, then `git merge {result.branch}`" if bench.spec.place.has_git else "See `omc diff`"
    _bring_in(bench, [start for start in starts if start != result.commit] or [result.base], result.commit, way_on)
    bench.keep("applied", result.commit)
    return result.model_copy(update={"applied": True, "apply_error": None})


def revert_work(bench: Bench, result: RunResult) -> RunResult:
    if not (result.applied and result.commit):
        raise OmcError(f"The run {result.id} has not been applied, so there is nothing to take back.")
    _bring_in(bench, [result.commit], result.base, "Take it back by hand; `omc diff` shows it")
    bench.repository("update-ref", "-d", bench.ref("applied"))
    return result.model_copy(update={"applied": False})


def _bring_in(bench: Bench, starts: Sequence[str], end: str, way_on: str) -> None:
    """The change from the first of the starts that merges cleanly."""
    git, base = bench.repository, bench.spec.base.commit
    with staged(git, base) as scratch:
        present = scratch("write-tree")
        merged, clashes = min((_merge(git, start, present, end) for start in starts), key=lambda found: bool(found[1]))
        changes = {} if clashes else git.changes(present, merged)
        if clashes := clashes or [path for path in changes if _is_in_the_way(git.root, path, changes)]:
            raise OmcError(f"Nothing was applied: your own changes clash with it in {some(clashes, 30)}. {way_on}.")
        if changes:
            bench.keep("before-apply", git.commit(present, [base], "Working files before omc apply\n"))
            _write(scratch, present, merged, changes)


def _merge(git: Git, base: str, present: str, work: str) -> tuple[str, list[str]]:
    sides = [git.commit(tree, [base], "A side of a merge\n") for tree in (present, git.tree_of(work))]
    return git.merge(*sides)


def _is_in_the_way(root: Path, path: str, changes: Mapping[str, str]) -> bool:
    """Git would overwrite an ignored file without a word."""
    if changes[path] != "A":
        return False
    if (root / path).is_dir() and not (root / path).is_symlink():
        inside = (file for file in (root / path).rglob("*") if file.is_symlink() or not file.is_dir())
        return any(changes.get(str(file.relative_to(root))) != "D" for file in inside)
    non_folders = (p for p in Path(path).parents[:-1] if (root / p).is_symlink() or (root / p).is_file())
    return os.path.lexists(root / path) or any(changes.get(str(parent)) != "D" for parent in non_folders)


def _write(scratch: Git, present: str, merged: str, changes: Mapping[str, str]) -> None:
    root = scratch.root
    for path in changes:
        folder = next(parent for parent in (root / path).parents if parent.is_dir())
        if not os.access(folder, os.W_OK | os.X_OK):
            raise OmcError(f"Nothing was applied: {folder} cannot be written.")
    scratch.attempt("update-index", "-q", "--refresh")
    # A dry run first, so that a file saved a moment ago is refused, and never rolled back.
    scratch("read-tree", "-m", "-u", "--dry-run", present, merged)
    rewritten = [root / path for path in changes if changes[path] == "M" and not (root / path).is_symlink()]
    modes = {file: file.stat().st_mode for file in rewritten if file.is_file()}
    try:
        scratch("read-tree", "-m", "-u", present, merged)
    except GitError as error:
        for path in (path for path, change in changes.items() if change == "A" and not (root / path).is_dir()):
            (root / path).unlink(missing_ok=True)
        scratch("read-tree", present)
        scratch.feed("checkout-index", "--force", "-z", "--stdin", names=[p for p in changes if changes[p] != "A"])
        raise OmcError(f"Nothing was applied: {error}") from None
    finally:
        for file, mode in modes.items():
            _keep_permissions(file, mode)


def _keep_permissions(file: Path, before: int) -> None:
    """Git writes a file anew, readable by all. Only whether it can be run is the run's to change."""
    runnable = file.stat().st_mode & stat.S_IXUSR
    changed = (before | (before & 0o444) >> 2) if runnable else before & ~0o111
    file.chmod(stat.S_IMODE(before if runnable == before & stat.S_IXUSR else changed))
