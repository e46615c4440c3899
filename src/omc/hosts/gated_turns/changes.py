"""Works out which changes to the files are a turn's own, and so what the gate compares them with.

The baseline is the present files with those changes taken back. What others changed meanwhile is then part of it.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

from omc.gate.pipeline.test_guard import PROJECT_CONFIG
from omc.gate.proof.file_kinds import is_data, is_documentation
from omc.git.repository import CommitTree, Entry, Git
from omc.git.snapshot import edited_tree
from omc.git.spelling import folded
from omc.hosts.gated_turns.file_state import FileState
from omc.hosts.gated_turns.head_moves import moves_of_head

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
        mine, theirs = _with_folders(self.edited), _with_folders(self.edited_by_others)
        before = self._files_without_the_turn(mine)
        originals = {
            path: original
            for path, (original, _) in self.git.changed_entries(before, self.end.tree).items()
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

    def _files_without_the_turn(self, edited: Collection[str]) -> str:
        """The start's tree with what pulls, checkouts and the like have brought, which is not new work."""
        git, start = self.git, self.start
        moves, moves_before_replays = moves_of_head(git, start, self.end)
        before = self._start_after(moves)
        if moves == moves_before_replays:
            return before
        # A rebase has brought the turn's own edits back, mixed with others' changes to the same files.
        mixed = {path for path in git.changes(start.tree, before) if folded(path) in edited}
        unmixed = git.changed_entries(before, self._start_after(moves_before_replays))
        return edited_tree(git, before, {path: entry for path, (_, entry) in unmixed.items() if path in mixed})

    def _start_after(self, moves: Iterable[tuple[str, str]]) -> str:
        tree = self.start.tree
        for old, new in moves:
            brought = {path: entry for path, (_, entry) in self.git.changed_entries(old, new).items()}
            tree = edited_tree(self.git, tree, brought)
        return tree


def _with_folders(paths: Collection[str]) -> set[str]:
    """The paths and the folders above them, since git names only the folder of a submodule."""
    return {folded(str(each)) for path in map(PurePosixPath, paths) for each in (path, *path.parents)}
