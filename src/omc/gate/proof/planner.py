"""Carries out the proof's journal steps. They write only git objects, and no file of any checkout."""

import os
import posixpath
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from omc.core.redact import redact
from omc.core.text import one_line
from omc.gate.analysis import TestFile
from omc.gate.proof import test_text
from omc.gate.proof.file_kinds import is_about_the_project, is_data
from omc.gate.proof.journal_steps import CombineTests, CommitMutant, PlannedMutant, PlanProof, ProofPlan
from omc.git.repository import CommitTree, Entry, Git
from omc.git.snapshot import edited_tree
from omc.toolchains.folder import VENDORED_OR_TEST_DATA
from omc.toolchains.mixed_files import may_hold_product_and_tests, mixed_file
from omc.toolchains.mutants import Mutant, SourceChange, language_of, mutants_of_change, mutants_of_functions
from omc.toolchains.table import all_toolchains
from omc.toolchains.test_files import is_test_like

MAX_PLANNED = 14
"""Twice as many as are counted, since a mutant that does not build or only crashes is passed over."""
MAX_SOURCE_FILES = 200
MAX_FILES_UNDER_TEST = 8
OLD_CODE = "old-body"
EXAMPLES = re.compile(r"(^|/)(examples?|benches|benchmarks?|docs?)/")

Edits = Mapping[str, Entry | None]


def commit_mutant(git: Git, step: CommitMutant) -> str:
    entry = CommitTree(git, step.onto).entry(step.mutant.path)
    mutated = Entry(entry.mode if entry else "100644", step.mutant.blob)
    return _commit_with(git, step.onto, {step.mutant.path: mutated})


def combine_tests(git: Git, step: CombineTests) -> str:
    edits = _tests_put_into(git, CommitTree(git, step.code), CommitTree(git, step.tests), step.files)
    return _commit_with(git, step.code, edits)


@dataclass(frozen=True)
class ProofPlanner:
    git: Git
    base: CommitTree
    tree: CommitTree
    step: PlanProof

    def plan(self) -> ProofPlan:
        step = self.step
        tests = {file.path for file in step.test_files}
        beside_code = {file.path for file in step.test_files if file.part == "test" and _is_only_in_part(file)}
        product = [path for path in step.changes if path not in tests or path in beside_code]
        others = [path for path in product if not language_of(path)]
        sources = [path for path in product if language_of(path)]
        defined, edited, words = self._read_tests([file.path for file in step.test_files if file.part == "test"])

        old, new = self._contents(self.base, sources), self._contents(self.tree, sources)
        changes = [SourceChange(path, old.get(path, b""), new.get(path, b"")) for path in sources]
        mutation = mutants_of_change(_likeliest_first(changes, words)[:MAX_SOURCE_FILES], words, MAX_PLANNED)
        mutants = [each for each in mutation.mutants if not EXAMPLES.search(each.path)] or mutation.mutants
        others += mutation.without_rules  # too large or minified
        manifests = {name for toolchain in all_toolchains() for name in toolchain.manifests}
        run_by_tests = [path for path in others if not is_about_the_project(path)]
        only_tests = not mutation.changed_code and all(posixpath.basename(path) in manifests for path in run_by_tests)
        if only_tests and tests:
            new = self._contents(self.tree, self._files_under_test(words, tests))
            mutants = mutants_of_functions(new, words, MAX_PLANNED) or mutants_of_functions(new, set(), MAX_PLANNED)

        without_other_files = None
        if mutation.changed_code and run_by_tests:
            without_other_files = _commit_with(self.git, step.commit, _as_in(self.base, run_by_tests))
        return ProofPlan(
            starts=self._starts(),
            defined=defined,
            edited=tuple(sorted(edited)),
            only_tests=only_tests,
            mutants=self._stored(mutants, new),
            changes_code=bool(mutation.changed_code),
            other_code=tuple(path for path in others if not (is_data(path) or language_of(path))),
            data=tuple(path for path in others if is_data(path) or language_of(path)),
            without_other_files=without_other_files,
        )

    def _read_tests(self, paths: Sequence[str]) -> tuple[dict[str, tuple[str, ...]], set[str], set[str]]:
        """The names in each test file, those of the edited tests, and the words of all the changed lines."""
        names = set(self.step.test_names)
        old, new = self._contents(self.base, paths), self._contents(self.tree, paths)
        defined = {}
        edited: set[str] = set()
        words: set[str] = set()
        for path, content in new.items():
            text = content.decode(errors="replace")
            lines = text.splitlines()
            changed = test_text.changed_lines(old.get(path, b"").decode(errors="replace").splitlines(), lines)
            defined[path] = tuple(sorted(test_text.names_in(text, names)))
            edited |= test_text.tests_around(lines, changed, names)
            words.update(word for index in changed for word in test_text.WORD.findall(lines[index]))
        return defined, edited, words

    def _starts(self) -> tuple[str, ...]:
        """The start code with the result's tests: first with the result's dependencies, which saves an install."""
        step = self.step
        if not step.test_files:
            return (self.base.commit,)
        edits = _tests_put_into(self.git, self.base, self.tree, step.test_files)
        with_dependencies = edits | _as_in(self.tree, step.changes.keys() & set(step.setup_inputs))
        versions = [with_dependencies] if with_dependencies == edits else [with_dependencies, edits]
        return tuple(_commit_with(self.git, self.base.commit, version) for version in versions)

    def _files_under_test(self, words: Set[str], tests: Set[str]) -> list[str]:
        """The source files that new tests most likely run, going by the words that they share."""
        suffixes = {posixpath.splitext(path)[1] for path in tests}
        sources = [
            path
            for path in self.tree.files
            if language_of(path)
            and not VENDORED_OR_TEST_DATA.search(path)
            and (may_hold_product_and_tests(path) or path not in tests)
            and not is_test_like(path)
        ]
        hints = {*words, *(word for path in tests for word in _parts_of(path))}

        def nearness(path: str) -> tuple[bool, int, str]:
            return posixpath.splitext(path)[1] not in suffixes, -len(_parts_of(path) & hints), path

        contents = self._contents(self.tree, sorted(sources, key=nearness)[:MAX_SOURCE_FILES])
        changes = [SourceChange(path, b"", content) for path, content in contents.items()]
        return [change.path for change in _likeliest_first(changes, words)[:MAX_FILES_UNDER_TEST]]

    def _contents(self, tree: CommitTree, paths: Iterable[str]) -> dict[str, bytes]:
        wanted = list(paths)
        entries = tree.entries(wanted)
        files = [path for path in wanted if path in entries and entries[path].mode.startswith("100")]
        return dict(zip(files, self.git.contents(entries[path] for path in files), strict=True))

    def _stored(self, mutants: Sequence[Mutant], sources: Mapping[str, bytes]) -> tuple[PlannedMutant, ...]:
        """Writes each mutated file as a git object, so that the journal holds none of the user's code."""
        if not mutants:
            return ()
        every = [*mutants, *(mutant.fallback for mutant in mutants if mutant.fallback)]
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, str(number)) for number in range(len(every))]
            for file, mutant in zip(files, every, strict=True):
                file.write_bytes(mutant.applied_to(sources[mutant.path]))
            blobs = self.git("hash-object", "-w", "--no-filters", "--", *map(os.fspath, files)).split()
        blob_of = dict(zip(every, blobs, strict=True))
        return tuple(_planned(mutant, blob_of) for mutant in mutants)


def _planned(mutant: Mutant, blob_of: Mapping[Mutant, str]) -> PlannedMutant:
    return PlannedMutant(
        path=mutant.path,
        line=mutant.line,
        change=one_line(redact(mutant.change), 200),
        blob=blob_of[mutant],
        is_old_code=mutant.kind == OLD_CODE,
        fallback=_planned(mutant.fallback, blob_of) if mutant.fallback else None,
    )


def _tests_put_into(
    git: Git, code: CommitTree, tests: CommitTree, files: Sequence[TestFile]
) -> dict[str, Entry | None]:
    """The edits that give `code` these test files of another commit. Of a mixed file, it gets only the tests."""
    edits = _as_in(tests, [file.path for file in files])
    for path in (file.path for file in files if _is_only_in_part(file)):
        kind = mixed_file(path)
        if kind and edits[path] and code.entry(path):
            with suppress(ValueError, AttributeError, TypeError):  # the manifest cannot be read
                text = kind.put_back(tests.read(path), code.read(path))
                edits[path] = Entry("100644", git("hash-object", "-w", "--stdin", stdin=text.encode()))
        elif may_hold_product_and_tests(path):
            edits[path] = code.entry(path)
    return edits


def _is_only_in_part(file: TestFile) -> bool:
    """Whether the file also holds a part of the product, as a manifest or a Rust source file does."""
    kind = mixed_file(file.path)
    return bool(kind and kind.part == file.part and not is_test_like(file.path))


def _likeliest_first(changes: Sequence[SourceChange], words: Set[str]) -> list[SourceChange]:
    """Sorts files by the words that they share with the new tests. A word that few files have counts for more."""
    shared = {
        change.path: words & set(test_text.WORD.findall(change.new.decode(errors="replace"))) for change in changes
    }
    files_with = Counter(word for found in shared.values() for word in found)
    return sorted(changes, key=lambda change: -sum(1 / files_with[word] for word in sorted(shared[change.path])))


def _parts_of(path: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", posixpath.splitext(path)[0]))


def _as_in(tree: CommitTree, paths: Iterable[str]) -> dict[str, Entry | None]:
    wanted = list(paths)
    entries = tree.entries(wanted)
    return {path: entries.get(path) for path in wanted}


def _commit_with(git: Git, commit: str, edits: Edits) -> str:
    return git.fixed_commit(edited_tree(git, commit, edits), commit, "A version for the proof")
