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

from omc.core.paths import state_dir
from omc.git.repository import SUBMODULE_MODE, Entry, Git, GitError
from omc.git.spelling import ignores_case, renamed_in_case, without_other_spellings
from omc.git.submodules import SNAPSHOT_MESSAGE, is_checked_out, real_commit, submodules

SPARE_PREFIX = ".omc-spare-"
"""How the names begin of the files that a transaction keeps beside the user's while it is under way."""

# Left out of snapshots unless they are committed, since many projects only ignore them on their authors' machines.
# The list is fixed, and no toolchain adds to it: what a snapshot holds must not depend on the installed plug-ins.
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
    f"{SPARE_PREFIX}*",
)
LIST_IGNORED = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
RUNS_A_PROGRAM = re.compile(r"filter\..+|remote\..+\.promisor|extensions\.partialclone")
FETCH_LOCALLY = (
    "-c",
    "protocol.file.allow=always",
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
)


def exact_pattern(path: str) -> str:
    """The gitignore pattern that matches this path alone."""
    return "/" + re.sub(r"([\\*?\[ ])", r"\\\1", path)


def is_sandbox_placeholder(root: Path, path: str) -> bool:
    """Whether the path is one of the empty read-only dotfiles that Claude Code's sandbox leaves if it is killed."""
    with suppress(OSError):
        about = (root / path).lstat() if path.startswith(".") else None
        return bool(about and stat.S_ISREG(about.st_mode) and not about.st_size and not about.st_mode & stat.S_IWUSR)
    return False


@contextmanager
def scratch_index(git: Git) -> Iterator[Git]:
    """Yields a Git that uses a new, empty index, so that the user's own is not touched."""
    with tempfile.TemporaryDirectory(prefix="index-", dir=state_dir()) as folder:
        yield replace(git, index=Path(folder, "index"))


@contextmanager
def staged(git: Git, since: str | None, left_out: Iterable[str] = (), follows_case: bool = True) -> Iterator[Git]:
    """Yields a Git whose index holds the working files, without debris that the commit `since` did not have.

    With `follows_case`, a file whose name changed only in case counts as renamed, also where git does not see that.
    """
    with scratch_index(git) as scratch:
        assert scratch.index
        if (index := git.path("index")).exists():
            # The copy keeps its time, by which git knows the entries that it must read again.
            shutil.copy2(index, scratch.index)
        patterns = scratch.index.with_name("exclude")
        patterns.write_bytes(os.fsencode("\n".join([*DEBRIS, *map(exact_pattern, left_out)])))
        excluding = f"--exclude-from={patterns}"

        _clear_skip_bits(scratch)
        if follows_case and ignores_case(git.root):
            rows, _ = rows_to_rename(scratch, renamed_in_case(git.root, scratch.names("ls-files", "-z")))
            scratch.feed("update-index", "-z", "--index-info", names=rows)
        changed = scratch.names("diff-files", "-z", "--name-only", "--ignore-submodules=dirty")
        scratch.feed("update-index", "--remove", "--replace", "-z", "--stdin", names=dict.fromkeys(changed))
        untracked = list(_untracked(scratch, excluding))
        if not all(map(str.isascii, untracked)):
            untracked = without_other_spellings(git.root, untracked, scratch.names("ls-files", "-z"))
        scratch.feed("update-index", "--add", "--remove", "--replace", "-z", "--stdin", names=untracked)
        if debris := set(scratch.names("ls-files", "-z", "--cached", "--ignored", excluding)):
            debris -= set(scratch.names("ls-tree", "-r", "-z", "--name-only", since) if since else ())
            scratch.feed("update-index", "--force-remove", "-z", "--stdin", names=debris)
        yield scratch


def snapshot_tree(
    git: Git,
    since: str | None,
    left_out: Iterable[str] = (),
    even_if_ignored: Iterable[str] = (),
    follows_case: bool = True,
) -> str:
    """The working files as a tree. Uncommitted work in a submodule becomes a commit in the user's copy of it."""
    with staged(git, since, left_out, follows_case) as scratch:
        if wanted := set(even_if_ignored):
            missing = wanted.difference(scratch.names("ls-files", "-z"))
            on_disk = [
                path
                for path in missing
                if (git.root / path).is_file() and (git.root / path).parent.resolve() == (git.root / path).parent
            ]
            scratch.feed("update-index", "--add", "--replace", "-z", "--stdin", names=on_disk)
        inner = {
            path: _snapshot_submodule(git, path, follows_case)
            for path in submodules(scratch)
            if is_checked_out(git, path)
        }
        rows = (f"{SUBMODULE_MODE} {commit}\t{path}" for path, commit in inner.items())
        scratch.feed("update-index", "-z", "--index-info", names=rows)
        return scratch("write-tree")


def _snapshot_submodule(outer: Git, path: str, follows_case: bool) -> str:
    """The commit that holds a submodule's working files, kept under a ref in the user's copy of the submodule."""
    users_copy = outer.workspace / path if outer.workspace and (outer.workspace / path / ".git").exists() else None
    git = Git(outer.root / path, workspace=users_copy)
    if git.root.is_relative_to(state_dir()):
        _require_harmless_settings(git)
    commit = head = git("rev-parse", "HEAD")
    may_differ = submodules(git) or git("status", "--porcelain", "--untracked-files=normal")
    if may_differ and (tree := snapshot_tree(git, head, follows_case=follows_case)) != git.tree_of(head):
        parent = real_commit(git, head)
        commit = parent if tree == git.tree_of(parent) else git.fixed_commit(tree, parent, SNAPSHOT_MESSAGE)
    # The ref keeps the commit from being collected.
    ref = f"refs/omc/snapshots/{commit}"
    if users_copy and not Git(users_copy).commit_id(commit):
        git("update-ref", ref, commit)
        Git(users_copy)(*FETCH_LOCALLY, str(git.root), f"{ref}:{ref}")
    elif commit != head and not outer.workspace:
        git("update-ref", ref, commit)
    return commit


def _require_harmless_settings(git: Git) -> None:
    """A sandboxed author can write the git settings of a submodule, and omc runs git there outside the sandbox."""
    words = git.names("config", "--show-scope", "--name-only", "--list", "-z")
    own = [name for scope, name in zip(words[::2], words[1::2], strict=True) if scope in ("local", "worktree")]
    harmful = list(filter(RUNS_A_PROGRAM.fullmatch, own))
    if "core.worktree" in own and Path(git("rev-parse", "--show-toplevel")) != git.root.resolve():
        harmful.append("core.worktree")
    if harmful:
        raise GitError(f"The git settings of {git.root} have {harmful[0]}, which omc will not follow. Remove it there.")


def edited_tree(git: Git, commit: str, edits: Mapping[str, Entry | None]) -> str:
    """The commit's tree with some files replaced, or removed where the entry is None."""
    if not edits:
        return git.tree_of(commit)
    absent = Entry("0", "0" * len(commit))
    rows = [f"{(entry or absent).mode} {(entry or absent).blob}\t{path}" for path, entry in edits.items()]
    with scratch_index(git) as scratch:
        scratch("read-tree", commit)
        scratch.feed("update-index", "-z", "--index-info", names=sorted(rows))
        return scratch("write-tree")


def rows_to_rename(git: Git, new_names: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """Returns the rows for `update-index --index-info` that rename these entries, and those that take that back."""
    there, back = [], []
    for row in git.names("ls-files", "-z", "--stage") if new_names else ():
        about, old = row.split("\t", 1)
        if new := new_names.get(old):
            absent = f"0 {'0' * len(about.split()[1])}"
            there += [f"{absent}\t{old}", f"{about}\t{new}"]
            back += [f"{absent}\t{new}", row]
    return sorted(there), sorted(back)  # removals first


def _clear_skip_bits(git: Git) -> None:
    """Clears assume-unchanged and skip-worktree, which would hide edits from the snapshot."""
    rows = [row for row in git.names("ls-files", "-z", "-v") if row[0] != "H"]
    git.feed("update-index", "--no-assume-unchanged", "-z", "--stdin", names=[r[2:] for r in rows if r[0].islower()])
    # A skipped file that is not on disk, as in a sparse checkout, has not been deleted.
    skipped = [row[2:] for row in rows if row[0] in "Ss" and os.path.lexists(f"{git.root}/{row[2:]}")]
    git.feed("update-index", "--no-skip-worktree", "-z", "--stdin", names=skipped)


def _untracked(git: Git, excluding: str) -> Iterator[str]:
    """The untracked files that are neither ignored nor excluded, including those inside nested repositories."""
    for path in git.names("ls-files", "-z", "--others", "--exclude-standard", excluding):
        if path.endswith("/"):
            if _is_linked_worktree(git.root / path):
                continue
            # A nested repository, of which git would record only the name of a commit that it does not have.
            with scratch_index(Git(git.root / path)) as nested:
                yield from (path + inner for inner in _untracked(nested, excluding))
        elif not is_sandbox_placeholder(git.root, path):
            yield path


def _is_linked_worktree(folder: Path) -> bool:
    """Whether the folder is another worktree, as in .claude/worktrees. That is a copy of a project, no part of it."""
    return (folder / ".git").is_file() and b"/worktrees/" in (folder / ".git").read_bytes()
