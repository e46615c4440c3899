"""Looks at a commit: its packages, its changes, and the same code with the original tests put back."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from omc.base.git import CommitTree, Entry, Git
from omc.base.snapshot import edited_tree
from omc.engine.gate import toolchains
from omc.engine.gate.commands import paths_named
from omc.engine.gate.mixed_files import put_back_for
from omc.engine.gate.model import Check, Survey, TestFile
from omc.engine.gate.test_files import classifier

Edits = dict[str, Entry | None]


@dataclass(frozen=True)
class Surveyor:
    git: Git
    base: CommitTree
    start: str
    test_paths: Sequence[str]

    def survey(self, commit: str, checks: Sequence[Check]) -> Survey:
        tree = self.base if commit == self.base.commit else CommitTree(self.git, commit)
        changes = self.git.changes(self.base.commit, commit)
        # A package stays in view for as long as one of its checks is in the run.
        touched = [*changes, *(posixpath.join(check.cwd, "_") for check in checks if check.origin == "detected")]
        at_start = toolchains.detect(self.base, self.start, touched)
        all_checks = [*checks, *(check for package in at_start for check in package.checks)]
        files, edits = self._test_files(tree, changes, all_checks) if changes else ([], {})
        runner_edits = {file.path: edits[file.path] for file in files if file.part == "runner"}
        with_tests = self._commit_with(commit, edits)
        return Survey(
            is_empty=all(path.startswith(".") or path.endswith(".md") for path in tree.files),
            changes=changes,
            packages=tuple(toolchains.detect(tree, self.start, touched)),
            packages_at_start=tuple(at_start),
            test_files=tuple(files),
            dropped_by=self._dropped(tree, files, all_checks),
            with_original_tests=with_tests,
            with_original_runners=with_tests if runner_edits == edits else self._commit_with(commit, runner_edits),
        )

    def _test_files(
        self, tree: CommitTree, changes: Mapping[str, str], checks: Sequence[Check]
    ) -> tuple[list[TestFile], Edits]:
        classify = classifier(self.base, checks, self.test_paths)
        parts = {path: part for path, change in changes.items() if (part := classify(path, change == "A"))}
        # A new test that a check names has to stay, or the check could not run at all.
        named = {path for check in checks for path in paths_named(check.command, check.cwd)}
        awaited = {path for path in named & parts.keys() if changes[path] == "A" and parts[path] != "runner"}
        originals = self.base.entries(parts)
        edits: Edits = {path: originals.get(path) for path in parts.keys() - awaited}
        for path in changes.keys() - parts.keys():
            if entry := self._with_runner_part_put_back(tree, path):
                parts[path], edits[path] = "test" if path.endswith(".rs") else "runner", entry
        gone = self._gone(tree) if any(changes[path] == "D" for path in parts) else set()
        files = [
            TestFile(path=path, part=part, added=changes[path] == "A", gone=path in gone)
            for path, part in sorted(parts.items())
        ]
        return files, edits

    def _with_runner_part_put_back(self, tree: CommitTree, path: str) -> Entry | None:
        put_back = put_back_for(path)
        if not put_back or path not in tree.files:
            return None
        try:
            text = put_back(self.base.read(path), tree.read(path))
        except (ValueError, AttributeError, TypeError):
            return None  # a manifest that cannot be read fails the checks by itself
        if text == tree.read(path):
            return None
        return Entry("100644", self.git("hash-object", "-w", "--stdin", stdin=text.encode()))

    def _gone(self, tree: CommitTree) -> set[str]:
        listing = ("diff-tree", "-r", "-z", "-M", "--diff-filter=D", "--name-only")
        return set(self.git.names(*listing, self.base.commit, tree.commit))

    def _dropped(self, tree: CommitTree, files: Iterable[TestFile], checks: Sequence[Check]) -> dict[str, str]:
        dropped = {}
        for file in files:
            if file.part == "runner" and not file.added:
                classify = classifier(self.base, checks, self.test_paths)
                folder = posixpath.dirname(file.path)
                for word in sorted(set(self.base.read(file.path).split()) - set(tree.read(file.path).split())):
                    path = posixpath.normpath(posixpath.join(folder, word.strip("\"',;@")))
                    still_named = posixpath.basename(path) in tree.read(file.path)
                    if path in tree.files and classify(path, False) == "test" and not still_named:
                        dropped[file.path] = path
        return dropped

    def _commit_with(self, commit: str, edits: Edits) -> str | None:
        if not edits:
            return None
        return self.git.commit(edited_tree(self.git, commit, edits), [commit], "Put the original tests back")
