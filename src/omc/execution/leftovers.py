"""Sorts out the files of a checkout that no commit holds: which to save, and which a build can make again."""

import filecmp
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from omc.core.text import some
from omc.execution.checkout import Checkout
from omc.execution.context import RunContext
from omc.git.repository import LINK_MODE, Entry, Git
from omc.git.snapshot import LIST_IGNORED, edited_tree, is_sandbox_placeholder, scratch_index, snapshot_tree
from omc.git.submodules import is_checked_out, submodules
from omc.toolchains.test_files import known_files

BUILD_FOLDER_MARKS = frozenset({"CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"})


@dataclass(frozen=True)
class SizeLimit:
    files: int
    size: int

    def covers(self, sizes: dict[str, int]) -> bool:
        return len(sizes) <= self.files and sum(sizes.values()) <= self.size


MAX_SAVED_PER_CHECKOUT = SizeLimit(files=500, size=20_000_000)
MAX_SAVED_PER_BUILD_FOLDER = SizeLimit(files=50, size=1_000_000)


@dataclass
class Leftovers:
    """The files of a checkout that would be lost if it were removed."""

    to_save: list[str] = field(default_factory=list)
    unsavable: list[str] = field(default_factory=list)
    """Files that are too large or too many to put into git, and repositories."""
    build_output: list[str] = field(default_factory=list)
    """Folders that a build or an install makes again."""
    last_change: float = 0
    """When the newest of the files was changed, not counting build output."""


def find_leftovers(checkout: Checkout, commit: str, workspace: Path) -> Leftovers:
    """The checkout's files beyond `commit`, except for those that setup or `.worktreeinclude` would bring back."""
    scan = _Scan(checkout, workspace)
    scan.repository(checkout.git, commit)
    found = Leftovers(unsavable=scan.repositories, build_output=scan.large_build_folders, last_change=scan.last_change)
    in_submodules = {path for path in scan.own | scan.built if path.startswith(tuple(scan.submodules))}
    found.unsavable += [path for path in scan.own if path in in_submodules]
    found.build_output += [path for path in scan.built if path in in_submodules]
    own = {path: size for path, size in scan.own.items() if path not in in_submodules}
    if MAX_SAVED_PER_CHECKOUT.covers(own):
        found.to_save += own
    else:
        found.unsavable += sorted(own, key=own.__getitem__, reverse=True)
    found.to_save += [path for path in scan.built if path not in in_submodules]
    return found


def save_before_reuse(context: RunContext, checkout: Checkout) -> None:
    """Before a checkout is reset for its next task, saves the ignored files there, and names any that it cannot."""
    if not checkout.is_ready:
        return
    git = checkout.git
    kept = checkout.state.kept
    # What setup made is put back for the next task, so changes to it count, unless an install or a build made them.
    spared = (*checkout.state.included, *filter(_has_build_name, kept))
    if all(path in spared or Path(path).name in known_files().disposable for path in git.names(*LIST_IGNORED)):
        return
    work = git.commit(snapshot_tree(git, "HEAD", kept), [git.commit_id("HEAD")], "Saved by omc\n")
    found = find_leftovers(checkout, work, context.spec.place.workspace)
    if to_save := [path for path in found.to_save if not path.startswith(spared)]:
        commit = commit_with(git, work, to_save)
        name = f"saved-{commit[:8]}"
        context.set_ref(name, commit)
        context.tell("info", f"Saved {some(to_save)} from {checkout.path.name} as {context.ref(name)}")
    if dropped := [path for path in (*found.unsavable, *found.build_output) if not path.startswith(spared)]:
        context.tell("warning", f"Dropped from {checkout.path.name}, which the next task needs: {some(dropped, 20)}")


def _has_build_name(path: str) -> bool:
    return any(fnmatchcase(Path(path).name, name) for name in known_files().build_folders)


def commit_with(git: Git, commit: str, paths: list[str]) -> str:
    """A commit on top of `commit` that adds these files, byte for byte."""
    if not paths:
        return commit
    files = [path for path in paths if not (git.root / path).is_symlink()]
    blobs = git("hash-object", "-w", "--no-filters", "--", *files).split()
    entries = {
        path: Entry("100755" if (git.root / path).stat().st_mode & 0o100 else "100644", blob)
        for path, blob in zip(files, blobs, strict=True)
    }
    for link in set(paths) - set(files):
        target = os.fsencode(os.readlink(git.root / link))
        entries[link] = Entry(LINK_MODE, git("hash-object", "-w", "--stdin", stdin=target))
    return git.commit(edited_tree(git, commit, entries), [commit], "Ignored files, saved by omc\n")


class _Scan:
    """Walks the untracked files. Paths are from the checkout's root, and each file is listed with its size."""

    def __init__(self, checkout: Checkout, workspace: Path) -> None:
        self._checkout = checkout
        self._workspace = workspace
        self._provided = tuple(f"{path.removesuffix('/')}/" for path in checkout.state.kept)
        # The state file is written when the checkout is ready and after each setup, and git writes `commondir` once.
        self._set_up_at = checkout.path.with_name(f"{checkout.path.name}.json").stat().st_mtime
        self._created_at = (checkout.state.git_dir / "commondir").stat().st_mtime
        self.own: dict[str, int] = {}
        self.built: dict[str, int] = {}
        self.large_build_folders: list[str] = []
        self.repositories: list[str] = []
        self.submodules: list[str] = []
        self.last_change = 0.0

    def repository(self, git: Git, commit: str, prefix: str = "") -> None:
        with scratch_index(git) as scratch:
            scratch("read-tree", commit)
            untracked = scratch.names("ls-files", "-z", "--others", "--directory", "--no-empty-directory")
            links = submodules(scratch)
        for path in untracked:
            self._visit(prefix + path.removesuffix("/"))
        for path, link in links.items():
            if is_checked_out(git, path):
                self.submodules.append(f"{prefix}{path}/")
                self.repository(Git(git.root / path), link, f"{prefix}{path}/")

    def _visit(self, path: str) -> None:
        full = self._checkout.path / path
        if full.name in known_files().disposable or is_sandbox_placeholder(self._checkout.path, path):
            return
        if full.name == ".git":
            if not self._is_provided(path):
                self.repositories.append(path)
        elif full.is_symlink() or full.is_file():
            about = full.lstat()
            if self._is_new(path, about) or self._is_edited_copy(path, about):
                self.own[path] = about.st_size
                self.last_change = max(self.last_change, about.st_mtime)
        elif full.is_dir():
            names = sorted(os.listdir(full))
            if _has_build_name(path) or BUILD_FOLDER_MARKS.intersection(names):
                self._visit_build_folder(path)
            else:
                for name in names:
                    self._visit(f"{path}/{name}")

    def _visit_build_folder(self, folder: str) -> None:
        """Saves a build folder's new files if they are few and small: they may be notes, or a patch to a dependency."""
        sizes = {}
        for path, about in self._files_under(folder):
            if self._is_new(path, about):
                sizes[path] = about.st_size
                if not MAX_SAVED_PER_BUILD_FOLDER.covers(sizes):
                    self.large_build_folders.append(f"{folder}/")
                    return
        self.built |= sizes

    def _files_under(self, folder: str) -> Iterator[tuple[str, os.stat_result]]:
        for entry in list(os.scandir(self._checkout.path / folder)):
            if entry.name in known_files().disposable or entry.name == ".git":
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from self._files_under(f"{folder}/{entry.name}")
            elif entry.is_symlink() or entry.is_file():
                yield f"{folder}/{entry.name}", entry.stat(follow_symlinks=False)

    def _is_provided(self, path: str) -> bool:
        """Whether setup or `.worktreeinclude` put the path there."""
        return f"{path}/".startswith(self._provided)

    def _is_new(self, path: str, about: os.stat_result) -> bool:
        """Whether the file was written after the last setup, or lies where neither setup nor a copy put anything."""
        # The change time also shows a file that was moved here, but another hard link to the file alters it too.
        changed_at = about.st_ctime if about.st_nlink == 1 else about.st_mtime
        return changed_at > self._set_up_at or not self._is_provided(path)

    def _is_edited_copy(self, path: str, about: os.stat_result) -> bool:
        """Whether a file copied from the workspace was edited before a later setup or task.

        A copy keeps the time of its original, so only one that is newer than the checkout is compared.
        """
        original = self._workspace / path
        if about.st_mtime <= self._created_at or not (original.is_file() and (self._checkout.path / path).is_file()):
            return False
        return not filecmp.cmp(original, self._checkout.path / path, shallow=False)
