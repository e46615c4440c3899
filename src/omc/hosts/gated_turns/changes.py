"""Works out which changes to the files are a turn's own, and so what the gate compares them with.

The baseline is the present files with those changes taken back. What others changed meanwhile is then part of it.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePosixPath

from omc.gate.pipeline.test_guard import PROJECT_CONFIG
from omc.gate.proof.file_kinds import is_data, is_documentation
from omc.git.repository import CommitTree, Entry, Git
from omc.git.snapshot import edited_tree
from omc.git.spelling import folded
from omc.hosts.gated_turns.file_state import FileState

Originals = dict[str, Entry | None]
"""What each changed file was before. None if it is new."""

TOOL_FOLDERS = (".claude", ".codex", ".gemini", ".opencode", ".deepagents", ".agents", ".omc", ".vscode", ".idea")
OUTPUT_SUFFIXES = (".log", ".out")


@dataclass(frozen=True)
class TurnChanges:
    """The files at a turn's start and end, and what is known of who changed them."""

    git: Git
    start: FileState
    end: FileState
    edited: Collection[str]
    """The files that the turn's editing tools wrote."""
    edited_by_others: Collection[str]
    """The same for other conversations, while the turn went on."""
    ran_commands: bool

    def own(self) -> Originals:
        """The turn's own changes. A command may have written any file that no other conversation has edited."""
        git, start, end = self.git, self.start, self.end
        before = start.tree
        for old, new in self._moves_of_head():
            brought = {path: entry for path, (_, entry) in git.changed_entries(old, new).items()}
            before = edited_tree(git, before, brought)
        mine, theirs = _with_folders(self.edited), _with_folders(self.edited_by_others)
        originals = {
            path: original
            for path, (original, _) in git.changed_entries(before, end.tree).items()
            if folded(path) in mine or (self.ran_commands and folded(path) not in theirs)
        }
        return {} if self._only_discards(originals) else originals

    def has_code(self, paths: Collection[str]) -> bool:
        """Whether any is more than documentation, a tool's settings, or untracked data that a command left."""
        if PROJECT_CONFIG in paths:
            return True
        others = [path for path in paths if not (is_documentation(path) or path.split("/")[0] in TOOL_FOLDERS)]
        data = [path for path in others if is_data(path) or path.endswith(OUTPUT_SUFFIXES)]
        if len(data) < len(others) or not _with_folders(self.edited).isdisjoint(map(folded, data)):
            return True
        return any(CommitTree(self.git, head).entries(data) for head in {self.start.head, self.end.head} if head)

    def left_from_earlier(self, old: str, new: str) -> Originals:
        """Those changes between two trees that were still uncommitted, and as they were left, when this turn began."""
        untouched = self._uncommitted(self.start) - self.git.changes(new, self.start.tree).keys()
        return {
            path: original for path, (original, _) in self.git.changed_entries(old, new).items() if path in untouched
        }

    def baseline(self, originals: Originals) -> str:
        """The present tree with those files put back."""
        return edited_tree(self.git, self.end.tree, originals)

    def _only_discards(self, paths: Collection[str]) -> bool:
        """Whether commands only took the tracked files back to HEAD, as `git stash` does."""
        if self.edited or not self.end.head or self.start.head != self.end.head:
            return False
        left = self.git.changes(self.end.head, self.end.tree)
        return set(left.values()) <= {"A"} and left.keys().isdisjoint(paths)

    def _uncommitted(self, state: FileState) -> set[str]:
        return set(self.git.changes(state.head or self.git.empty_tree(), state.tree))

    def _moves_of_head(self) -> Iterator[tuple[str, str]]:
        """The commits before and after each pull, checkout, rebase or the like. What those bring is not new work."""
        added = self.end.reflog_length - self.start.reflog_length
        if added <= 0:
            return
        rows = self.git("reflog", "show", "--no-show-signature", f"-{added}", "--format=%H %gs", "HEAD", "--")
        entries = [row.partition(" ") for row in reversed(rows.splitlines())]
        old = self.start.head or self.git.empty_tree()
        for is_commit, group in groupby(entries, lambda entry: entry[2].startswith("commit")):
            new = list(group)[-1][0]
            if not is_commit:
                yield old, new
            old = new


def _with_folders(paths: Collection[str]) -> set[str]:
    """The paths and the folders above them, since git names only the folder of a submodule."""
    return {folded(str(each)) for path in map(PurePosixPath, paths) for each in (path, *path.parents)}
