"""Works out how the user's files have to change so that they hold a run's work.

There are two merges. Git first merges whole trees, which follows renames. The difference that this makes to each file
is then merged into the file's raw bytes, so that nothing is lost which a filter or a line-ending rule hides from git.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from omc.git.repository import SUBMODULE_MODE, CommitTree, Entry, Git
from omc.git.snapshot import edited_tree, rows_to_rename, staged
from omc.git.submodules import is_checked_out, real_commit
from omc.transaction.case_renames import CaseRenames
from omc.transaction.from_git import checked_out, is_same_content
from omc.transaction.merge import MAX_MERGED_BYTES, with_lf
from omc.transaction.plan import Edit, GitCommand, Plan
from omc.transaction.versions import Contents, MergeConflict, Version

EXECUTABLE_MODE = "100755"


@dataclass(frozen=True)
class Change:
    """The difference between two commits."""

    base: str
    work: str
    replaces: str | None = None
    """Earlier work, which the user's files may hold and which has to make way."""
    earlier_base: str | None = None
    """The base of that work, if it is another one."""


@dataclass
class Planner:
    """Collects the edits and git commands that put a change into the files under `root`. It writes none of them."""

    root: Path
    contents: Contents
    plan: Plan = field(default_factory=Plan)
    undo_commands: list[GitCommand] = field(default_factory=list)
    submodule_heads: dict[str, str] = field(default_factory=dict)
    clashes: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    """Why a part of the change cannot be put into working files at all."""

    def add(self, git: Git, change: Change, prefix: str = "") -> str:
        """Plans the change in one repository and its submodules. Returns a tree of the files as they are now."""
        with staged(git, change.base) as scratch:
            present = scratch("write-tree")
            not_checked_out = {row[2:] for row in scratch.names("ls-files", "-z", "-t") if row[0] == "S"}
        merged, conflicts = _merge_trees(git, present, self._add_submodules(git, change, prefix))
        if conflicts:
            self.clashes += [prefix + path for path in conflicts]
            return present
        changed = git.changed_entries(present, merged)
        on_disk = [path for path, (entry, _) in changed.items() if entry and path not in not_checked_out]
        old = checked_out(git, present, on_disk, self.contents)
        new = checked_out(git, merged, [path for path, (_, entry) in changed.items() if entry], self.contents)
        renames = CaseRenames.find(git, changed, merged)
        self._add_case_renames(git, renames, prefix)
        for new_path, path in renames.places().items():
            new_entry = changed.pop(new_path)[1]
            changed[path] = changed[path][0] if path in changed else None, new_entry
            new[path] = new.pop(new_path)
        unfiltered: dict[str, Version] = {}
        for path, (old_entry, new_entry) in changed.items():
            mine = self.contents.copy_in_from(self.root, prefix + path)
            expected = old.get(path)
            if mine and expected:
                if is_same_content(mine, expected, self.contents):
                    expected = mine
                else:
                    unfiltered[path] = mine
            self._add_file(prefix + path, expected, mine, new.get(path), _becomes_executable(old_entry, new_entry))
        if hidden := tuple(sorted(not_checked_out.intersection(changed))):
            # Outside a sparse checkout, git sees no change to a file until this bit is cleared.
            self.plan.commands.append(
                GitCommand(prefix, ("update-index", "--no-skip-worktree", "-z", "--stdin"), hidden)
            )
            self.undo_commands.append(GitCommand(prefix, ("update-index", "--skip-worktree", "-z", "--stdin"), hidden))
        return self._with_raw_bytes(git, present, unfiltered)

    def _add_case_renames(self, git: Git, renames: CaseRenames, prefix: str) -> None:
        """Renames the folders, and stages the renames: git would not notice them, and leave them out of a commit."""
        self.plan.folder_renames |= renames.folders_under(prefix)
        there, back = rows_to_rename(git, renames.files)
        if there:
            self.plan.commands.append(GitCommand(prefix, ("update-index", "-z", "--index-info"), tuple(there)))
            self.undo_commands.append(GitCommand(prefix, ("update-index", "-z", "--index-info"), tuple(back)))

    def stop_tracking(self, git: Git, paths: Collection[str]) -> None:
        """Keeps these files, and takes them out of the index."""
        rows = git.names("ls-files", "-z", "-t", "--stage") if paths else []
        entries = {row.split("\t", 1)[1]: row for row in rows if row.split("\t", 1)[1] in paths}
        if not entries:
            return
        self.plan.commands.append(GitCommand("", ("update-index", "--force-remove", "-z", "--stdin"), tuple(entries)))
        restored = tuple(row[2:] for row in entries.values())
        self.undo_commands.append(GitCommand("", ("update-index", "-z", "--index-info"), restored))
        if skipped := tuple(path for path, row in entries.items() if row[0] == "S"):
            self.undo_commands.append(GitCommand("", ("update-index", "--skip-worktree", "-z", "--stdin"), skipped))

    def _with_raw_bytes(self, git: Git, tree: str, files: dict[str, Version]) -> str:
        """Returns the tree with these files byte for byte, with no git filter applied."""
        if not files:
            return tree
        sources = b"".join(bytes(self.contents.file(version)) + b"\n" for version in files.values())
        blobs = git("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=sources).split()
        entries = CommitTree(git, tree).entries(files)
        raw = {path: Entry(entries[path].mode, blob) for path, blob in zip(files, blobs, strict=True)}
        return edited_tree(git, tree, raw)

    def _add_file(
        self, path: str, old: Version | None, mine: Version | None, new: Version | None, executable: bool | None
    ) -> None:
        """Plans one file: merges the change from `old` to `new` into `mine`, the user's version."""
        if mine and mine.kind == "file":
            # Git knows only whether a file can be run. The rest of its mode is the user's.
            if old and old.kind == "file":
                is_removed = not new or new.kind != "file"
                old = mine if is_removed and self._differ_only_in_endings(old, mine) else replace(old, mode=mine.mode)
            if new and new.kind == "file":
                new = replace(new, mode=_mode(mine.mode, executable))
        try:
            after = self.contents.merge(old, mine, new)
        except MergeConflict:
            self.clashes.append(path)
            return
        if after != mine:
            self.plan.edits[path] = Edit(mine, after)

    def _differ_only_in_endings(self, one: Version, other: Version) -> bool:
        files = [self.contents.file(one), self.contents.file(other)]
        if one.digest == other.digest or max(file.stat().st_size for file in files) > MAX_MERGED_BYTES:
            return one.digest == other.digest
        return with_lf(files[0].read_bytes()) == with_lf(files[1].read_bytes())

    def _add_submodules(self, git: Git, change: Change, prefix: str) -> Change:
        """Plans the change inside each submodule, and returns what is left of it for the repository itself."""
        sides = [change.work, *filter(None, [change.replaces])]
        paths: set[str] = set()
        for side in sides:
            for path, entries in git.changed_entries(change.base, side).items():
                if any(entry and entry.mode == SUBMODULE_MODE for entry in entries):
                    paths.add(path)
        if not paths:
            return change
        at_base, at_work, *at_replaced = (CommitTree(git, side).entries(paths) for side in (change.base, *sides))
        for path in sorted(paths):
            base, work = at_base.get(path), at_work.get(path)
            replaced = at_replaced[0].get(path) if at_replaced else None
            if not (base and work and base.mode == work.mode):
                self.refusals.append(f"it adds or removes the submodule {prefix}{path}")
            elif not (is_checked_out(git, path) and Git(git.root / path).commit_id(work.blob)):
                self.refusals.append(f"the submodule {prefix}{path} lacks the commit {work.blob[:10]}")
            else:
                inner = Change(base.blob, work.blob, replaced.blob if replaced and replaced != base else None)
                self._move_head(Git(git.root / path), inner, f"{prefix}{path}/")
                self.add(Git(git.root / path), inner, f"{prefix}{path}/")
        as_at_base = {path: at_base.get(path) for path in paths}
        work_outside, *replaced_outside = (edited_tree(git, side, as_at_base) for side in sides)
        earlier_base = change.earlier_base and edited_tree(git, change.earlier_base, as_at_base)
        return Change(change.base, work_outside, next(iter(replaced_outside), None), earlier_base)

    def _move_head(self, git: Git, change: Change, prefix: str) -> None:
        """Plans to move a submodule's HEAD to the run's commit. It clashes if the user has moved it or staged files."""
        head, target = git("rev-parse", "HEAD"), real_commit(git, change.work)
        starts = {real_commit(git, commit) for commit in (change.base, change.replaces) if commit}
        if head == target or starts == {target}:
            return
        if head not in starts or has_staged_changes(git):
            self.clashes.append(prefix.removesuffix("/"))
            return
        branch = git.maybe("symbolic-ref", "--quiet", "HEAD")
        undo_command = ("symbolic-ref", "HEAD", branch) if branch else ("update-ref", "--no-deref", "HEAD", head)
        self.plan.commands += _set_head(prefix, ("update-ref", "--no-deref", "HEAD", target))
        self.undo_commands += _set_head(prefix, undo_command)
        self.submodule_heads[prefix] = target


def has_staged_changes(git: Git) -> bool:
    return git.maybe("diff-index", "--cached", "--quiet", "HEAD") is None


def _set_head(repository: str, command: tuple[str, ...]) -> list[GitCommand]:
    return [GitCommand(repository, command), GitCommand(repository, ("read-tree", "--reset", "HEAD"))]


def _merge_trees(git: Git, present: str, change: Change) -> tuple[str, list[str]]:
    """Returns the present tree with the change merged in, and the files that conflict."""
    if not change.replaces:
        return git.merge_from(change.base, present, change.work)
    without_earlier, conflicts = git.merge_from(change.replaces, present, change.earlier_base or change.base)
    if not conflicts:
        return git.merge_from(change.base, without_earlier, change.work)
    if change.earlier_base:  # the two works also differ in all that their bases do
        return git.merge_from(change.base, present, change.work)
    # The user has built on the earlier work, so only what the new work does differently can be brought in.
    merged, conflicts = git.merge_from(change.replaces, present, change.work)
    changed_in_result = git.changes(change.base, merged)
    whole_change = git.changed_entries(change.base, change.work)
    taken_out_by_hand = {path: new for path, (_, new) in whole_change.items() if path not in changed_in_result}
    return edited_tree(git, merged, taken_out_by_hand), conflicts


def _becomes_executable(old: Entry | None, new: Entry | None) -> bool | None:
    """Returns whether the file gains (True) or loses (False) its executable bit, or None if that stays as it is."""
    was, will_be = (bool(entry and entry.mode == EXECUTABLE_MODE) for entry in (old, new))
    return None if was == will_be else will_be


def _mode(mode: int, executable: bool | None) -> int:
    """Returns the mode with the executable bits set for whoever may read the file, cleared, or for None unchanged."""
    if executable is None:
        return mode
    if executable:
        return mode | ((mode & 0o444) >> 2)
    return mode & ~0o111
