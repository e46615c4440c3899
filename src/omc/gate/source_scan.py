"""Reads the source files that a change touches, for syntax errors and for hints at tricks."""

from collections.abc import Mapping, Sequence, Set
from functools import cache

from omc.gate.analysis import BrokenFile, TestFile
from omc.git.repository import CommitTree, Entry, Git
from omc.toolchains.hints import hints
from omc.toolchains.mixed_files import may_hold_product_and_tests
from omc.toolchains.mutants import SourceChange, language_of
from omc.toolchains.source.syntax_errors import new_syntax_error
from omc.toolchains.test_files import is_test_data, is_test_like

MAX_TEST_FILES = 50
FOREIGN_FOLDERS = frozenset(("node_modules", "vendor", "_vendor", "third_party", "site-packages"))


class SourceScan:
    """The change between two commits. `test_files` are those of its files that are no part of the product."""

    def __init__(self, git: Git, old: str, new: str, test_files: Sequence[TestFile]) -> None:
        self._git, self._tree = git, CommitTree(git, new)
        self._parts = {file.path: file.part for file in test_files}
        self._changes = _source_changes(git, old, new)

    def broken_files(self) -> tuple[BrokenFile, ...]:
        """The files that can no longer be parsed. Test data may be broken on purpose."""
        broken = []
        for change in self._changes:
            if self._parts.get(change.path) != "data" and (problem := new_syntax_error(*change)):
                broken.append(BrokenFile(path=change.path, line=problem.line, message=problem.message))
        return tuple(broken)

    def hints(self) -> dict[str, str]:
        """For each file of the product with a hint, the reason."""
        product = [change for change in self._changes if self._is_product(change.path)]
        return hints(product, cache(self._tests_that_mention))

    def _is_product(self, path: str) -> bool:
        if path not in self._parts:
            return True
        return may_hold_product_and_tests(path) and not is_test_like(path) and not is_test_data(path)

    def _tests_that_mention(self, names: Set[str]) -> Mapping[str, bytes]:
        search = ("grep", "-z", "-l", "-I", "--word-regexp", "--fixed-strings", "-f", "-", self._tree.commit)
        listed = self._git.attempt(*search, stdin="\n".join(names).encode()).stdout.decode(errors="surrogateescape")
        paths = [name.partition(":")[2] for name in listed.split("\0") if name]
        tests = [path for path in paths if is_test_like(path) or is_test_data(path) or path.endswith(".sh")]
        entries = self._tree.entries(tests[:MAX_TEST_FILES])
        return dict(zip(entries, self._git.contents(entries.values()), strict=True))


def _source_changes(git: Git, old: str, new: str) -> list[SourceChange]:
    """The changed files in a language with rules. One that was moved has its content from before the move."""
    entries = {
        path: versions
        for path, versions in git.changed_entries(old, new).items()
        if language_of(path) and FOREIGN_FOLDERS.isdisjoint(path.split("/")) and all(map(_is_file, versions))
    }
    if any(not after for _, after in entries.values()):
        moves = git.names("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", old, new)
        for source, target in zip(moves[1::3], moves[2::3], strict=True):
            if source in entries and target in entries:
                entries[target] = (entries[source][0], entries[target][1])
    wanted = list({entry for versions in entries.values() for entry in versions if entry})
    content: dict[Entry | None, bytes] = {None: b""}
    content.update(zip(wanted, git.contents(wanted), strict=True))
    return [SourceChange(path, content[before], content[after]) for path, (before, after) in entries.items()]


def _is_file(entry: Entry | None) -> bool:
    return not entry or entry.mode.startswith("100")
