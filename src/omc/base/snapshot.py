"""Turns working files into a git tree, through a copy of the index."""

import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from omc.base.git import Entry, Git
from omc.base.paths import state_dir

# Left out unless they are committed, since many projects only ignore them on their authors' machines.
DEBRIS = (
    "__pycache__/",
    ".pytest_cache/",
    ".mypy_cache/",
    ".ruff_cache/",
    "*.egg-info/",
    ".coverage",
    ".venv/",
    "node_modules/",
    ".gradle/",
    ".DS_Store",
)
LIST_IGNORED = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")


def exact_pattern(path: str) -> str:
    """The gitignore pattern that matches this path alone."""
    return "/" + re.sub(r"([\\*?\[ ])", r"\\\1", path)


def is_sandbox_placeholder(root: Path, path: str) -> bool:
    """Claude Code's sandbox covers some dotfiles with empty read-only files, and leaves them if it is killed."""
    with suppress(OSError):
        about = (root / path).lstat() if path.startswith(".") else None
        return bool(about and stat.S_ISREG(about.st_mode) and not about.st_size and not about.st_mode & stat.S_IWUSR)
    return False


@contextmanager
def scratch_index(git: Git) -> Iterator[Git]:
    with tempfile.TemporaryDirectory(prefix="index-", dir=state_dir()) as folder:
        yield replace(git, index=Path(folder, "index"))


@contextmanager
def staged(git: Git, since: str | None, left_out: Iterable[str] = ()) -> Iterator[Git]:
    """Yields a Git whose index holds the working files, without debris that the commit `since` did not have."""
    with scratch_index(git) as scratch:
        assert scratch.index
        if (index := git.path("index")).exists():
            # The copy keeps its time, by which git knows the entries that it must read again.
            shutil.copy2(index, scratch.index)
        patterns = scratch.index.with_name("exclude")
        patterns.write_bytes(os.fsencode("\n".join([*DEBRIS, *map(exact_pattern, left_out)])))
        excluding = f"--exclude-from={patterns}"

        _clear_skip_bits(scratch)
        changed = scratch.names("diff-files", "-z", "--name-only", "--ignore-submodules=dirty")
        scratch.feed("update-index", "--remove", "--replace", "-z", "--stdin", names=dict.fromkeys(changed))
        scratch.feed("update-index", "--add", "--replace", "-z", "--stdin", names=_untracked(scratch, excluding))
        if debris := set(scratch.names("ls-files", "-z", "--cached", "--ignored", excluding)):
            debris -= set(scratch.names("ls-tree", "-r", "-z", "--name-only", since) if since else ())
            scratch.feed("update-index", "--force-remove", "-z", "--stdin", names=debris)
        yield scratch


def snapshot_tree(git: Git, since: str | None, left_out: Iterable[str] = ()) -> str:
    with staged(git, since, left_out) as scratch:
        return scratch("write-tree")


def edited_tree(git: Git, commit: str, edits: Mapping[str, Entry | None]) -> str:
    """The commit's tree with some files replaced, or removed where the entry is None."""
    absent = Entry("0", "0" * len(commit))
    rows = [f"{(entry or absent).mode} {(entry or absent).blob}\t{path}" for path, entry in edits.items()]
    with scratch_index(git) as scratch:
        scratch("read-tree", commit)
        scratch.feed("update-index", "-z", "--index-info", names=sorted(rows))
        return scratch("write-tree")


def _clear_skip_bits(git: Git) -> None:
    rows = [row for row in git.names("ls-files", "-z", "-v") if row[0] != "H"]
    git.feed("update-index", "--no-assume-unchanged", "-z", "--stdin", names=[r[2:] for r in rows if r[0].islower()])
    skipped = [row[2:] for row in rows if row[0] in "Ss"]
    # In a sparse checkout, a skipped file that is not on disk has not been deleted.
    if skipped and git.maybe("config", "--worktree", "--bool", "core.sparseCheckout") == "true":
        skipped = [path for path in skipped if os.path.lexists(git.root / path)]
    git.feed("update-index", "--no-skip-worktree", "-z", "--stdin", names=skipped)


def _untracked(git: Git, excluding: str) -> Iterator[str]:
    for path in git.names("ls-files", "-z", "--others", "--exclude-standard", excluding):
        if path.endswith("/"):
            # A nested repository, of which git would record only the name of a commit that it does not have.
            with scratch_index(Git(git.root / path)) as nested:
                yield from (path + inner for inner in _untracked(nested, excluding))
        elif not is_sandbox_placeholder(git.root, path):
            yield path
