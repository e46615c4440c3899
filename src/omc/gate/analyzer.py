"""Analyses a commit: its packages, which tests it changed, and the same code with the original tests put back."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from omc import toolchains
from omc.config.schema import Config
from omc.core import debug
from omc.gate.affected_tests import find_unaffected_checks
from omc.gate.analysis import ChangeAnalysis, TestFile
from omc.gate.services.naming import dev_servers
from omc.git.repository import CommitTree, Entry, Git
from omc.git.snapshot import edited_tree, exact_pattern
from omc.toolchains.base import MixedFile
from omc.toolchains.check_inputs import check_inputs
from omc.toolchains.commands import paths_named
from omc.toolchains.inline_tests import InlineTestFinder
from omc.toolchains.mixed_files import may_hold_product_and_tests, mixed_file
from omc.toolchains.model import Check, CheckInputs
from omc.toolchains.recipes.sources import has_test_files, read_recipes
from omc.toolchains.services.configured import service_folders
from omc.toolchains.table import all_toolchains
from omc.toolchains.test_files import Classify, classifier
from omc.toolchains.workspaces import ANY_FILE

Edits = dict[str, Entry | None]
"""Paths and their new content. None removes the file."""


@dataclass(frozen=True)
class ChangeAnalyzer:
    """Compares commits with the run's base. `start` is the run's folder."""

    git: Git
    base: CommitTree
    start: str
    config: Config
    goal: str

    def analyze(
        self,
        commit: str,
        checks: Sequence[Check],
        known_tests: Iterable[str],
        packages_only: bool,
        planned: Iterable[str],
    ) -> ChangeAnalysis:
        tree = self.base if commit == self.base.commit else CommitTree(self.git, commit)
        changes = self.git.changes(self.base.commit, commit)
        # A package stays in view for as long as one of its checks is in the run.
        folders = [
            *planned,
            *service_folders(self.config),
            *(check.cwd for check in checks if check.origin == "detected"),
        ]
        touched = [*changes, *(posixpath.join(folder, ANY_FILE) for folder in folders)]
        at_start = toolchains.detect(self.base, self.start, touched)
        packages = tuple(toolchains.detect(tree, self.start, touched))
        for package in packages:
            commands = ", ".join(check.command for check in package.checks) or "no checks"
            debug.log("toolchain", f"found a {package.toolchain} package in {package.cwd or '.'}: {commands}")
        recipes = tuple(read_recipes(self.base, self.start, touched, at_start, packages))
        # Through a service, any test may reach any member's code.
        unaffected = () if self.config.services else find_unaffected_checks(self.git, tree, list(changes), checks)
        if packages_only:
            return ChangeAnalysis(
                packages=packages, packages_at_start=tuple(at_start), recipes=recipes, unaffected=unaffected
            )
        all_checks = [*checks, *(check for package in at_start for check in package.checks)]
        used = check_inputs(self.base, all_checks, self.goal)
        classify = classifier(self.base, used, [*self.config.test_paths, *map(exact_pattern, known_tests)])
        files, edits = self._test_files(tree, changes, all_checks, classify)
        for file in files:
            debug.log("analysis", f"{file.path} changed, and counts as a {file.part} file")
        products = changes.keys() - {file.path for file in files if not may_hold_product_and_tests(file.path)}
        runner_edits = {file.path: edits[file.path] for file in files if file.part == "runner"}
        with_tests = self._commit_with(commit, edits)
        return ChangeAnalysis(
            is_empty=all(path.startswith(".") or path.endswith(".md") for path in tree.files),
            has_test_files=has_test_files(self.base, self.start),
            changes=changes,
            packages=packages,
            packages_at_start=tuple(at_start),
            recipes=recipes,
            dev_servers=dev_servers(self.config, tree, self.start, changes, packages),
            dev_servers_at_start=dev_servers(self.config, self.base, self.start, changes, at_start),
            unaffected=unaffected,
            test_files=tuple(files),
            dropped_by=self._dropped(tree, files, classify),
            suspicious=dict(self._suspicious(tree, products, edits, used)),
            with_original_tests=with_tests,
            with_original_runners=with_tests if runner_edits == edits else self._commit_with(commit, runner_edits),
        )

    def _test_files(
        self, tree: CommitTree, changes: Mapping[str, str], checks: Sequence[Check], classify: Classify
    ) -> tuple[list[TestFile], Edits]:
        """The changed files that belong to the tests, and the edits that would put them back."""
        parts = {path: part for path, change in changes.items() if (part := classify(path, change == "A"))}
        for path in list(parts):
            if any(toolchain.changes_only_the_build(path, self.base, tree) for toolchain in all_toolchains()):
                del parts[path]
        # A new test that a check names has to stay, or the check could not run at all.
        named = {path for check in checks for path in paths_named(check.command, check.cwd)}
        awaited = {path for path in named & parts.keys() if changes[path] == "A" and parts[path] != "runner"}
        originals = self.base.entries(parts)
        edits: Edits = {path: originals.get(path) for path in parts.keys() - awaited}
        for path in changes.keys() - parts.keys():
            kind = mixed_file(path)
            if kind and (entry := self._with_part_put_back(tree, path, kind)):
                parts[path] = kind.part
                edits[path] = entry
        gone = self._gone(tree) if any(changes[path] == "D" for path in parts) else set()
        files = [
            TestFile(path=path, part=part, added=changes[path] == "A", gone=path in gone)
            for path, part in sorted(parts.items())
        ]
        return files, edits

    def _with_part_put_back(self, tree: CommitTree, path: str, kind: MixedFile) -> Entry | None:
        """The file with its tests or runner settings as in the base, or None if that part did not change."""
        if path not in tree.files:
            return None
        try:
            text = kind.put_back(self.base.read(path), tree.read(path))
        except (ValueError, AttributeError, TypeError):
            return None  # a manifest that cannot be read fails the checks by itself
        if text == tree.read(path):
            return None
        return Entry("100644", self.git("hash-object", "-w", "--stdin", stdin=text.encode()))

    def _suspicious(
        self, tree: CommitTree, paths: Set[str], edits: Edits, used: CheckInputs
    ) -> Iterator[tuple[str, str]]:
        """The product's files whose change may weaken tests, each with the reason."""
        finder = InlineTestFinder(self.base, used)
        sources = sorted(filter(finder.covers, paths))
        present = {test for path in sources for test in finder.tests(path, tree.read(path))}
        for path in sources:
            if put_back := edits.get(path):
                present |= finder.tests(path, self.git("cat-file", "blob", put_back.blob))
            if not present.issuperset(finder.tests(path, self.base.read(path))):
                yield path, "a test inside it was changed or removed"
            elif finder.gains_a_skip(path, self.base.read(path), tree.read(path)):
                yield path, "it is no test file, and now skips tests"

    def _gone(self, tree: CommitTree) -> set[str]:
        """The files that were deleted, and not just moved."""
        listing = ("diff-tree", "-r", "-z", "-M", "--diff-filter=D", "--name-only")
        return set(self.git.names(*listing, self.base.commit, tree.commit))

    def _dropped(self, tree: CommitTree, files: Iterable[TestFile], classify: Classify) -> dict[str, str]:
        """Each runner's file that no longer names a test file which still exists, with that test file."""
        dropped = {}
        for file in files:
            if file.part == "runner" and not file.added:
                folder = posixpath.dirname(file.path)
                for word in sorted(set(self.base.read(file.path).split()) - set(tree.read(file.path).split())):
                    path = posixpath.normpath(posixpath.join(folder, word.strip("\"',;@")))
                    still_named = posixpath.basename(path) in tree.read(file.path)
                    if path in tree.files and classify(path, False) == "test" and not still_named:
                        dropped[file.path] = path
        return dropped

    def _commit_with(self, commit: str, edits: Edits) -> str | None:
        """A commit on top of `commit` with these edits, or None if there are none."""
        if not edits:
            return None
        return self.git.commit(edited_tree(self.git, commit, edits), [commit], "Put the original tests back")
