"""Finds the test files that a change bears on, and the checks of a workspace that it does not."""

import os
import posixpath
import re
from collections.abc import Iterable, Sequence, Set
from itertools import product

from omc.gate import test_edits
from omc.gate.journal_steps import ChangedTests, FindChangedTests, FindNearTests, NearTests
from omc.gate.proof import test_text
from omc.git.repository import CommitTree, Git
from omc.toolchains.folder import CachedTree, Folder
from omc.toolchains.model import Check
from omc.toolchains.table import all_toolchains
from omc.toolchains.test_files import SNAPSHOT_SUFFIXES, is_test_like
from omc.toolchains.workspaces import is_document

MAX_SEARCHED_NAMES = 200
_TEST_AFFIX = re.compile(r"^test[_-]|[._-](test|spec)$|Tests?$")
_HUNK_HEADING = re.compile(r"^@@ [^@]+ @@ .{0,200}?(?:\bclass (\w+)|\b(\w+)\()", re.M)
# Files that are imported by the name of their folder.
_FOLDER_FILES = ("__init__", "index", "mod")


def find_changed_tests(git: Git, step: FindChangedTests) -> ChangedTests:
    """The original test files whose tests may behave otherwise now: the edited ones, and those that use them."""
    original, result = CommitTree(git, step.original), CommitTree(git, step.commit)
    edited, names, rewritten = set(), set(), set()
    for path in step.paths:
        old, new = original.read(path), result.read(path)
        if old == new:
            continue
        if test_edits.may_affect_other_tests(old, new) or not test_edits.holds_tests(old or new):
            return ChangedTests(may_be_all=True)
        if old and not test_edits.only_adds_tests(old, new):
            edited.add(path)
            names |= {_stem(path), *test_edits.helpers_in(old)}
            rewritten |= test_text.rewritten_tests(old.splitlines(), new.splitlines(), set(step.test_names))
    if len(names) > MAX_SEARCHED_NAMES:
        return ChangedTests(may_be_all=True)
    suffixes = {posixpath.splitext(path)[1] for path in edited}
    users = [path for path in _tests_that_mention(git, step.original, names) if path.endswith(tuple(suffixes))]
    return ChangedTests(files=tuple(sorted({*edited, *users})), rewritten=tuple(sorted(rewritten)))


def find_near_tests(git: Git, step: FindNearTests) -> NearTests:
    """The changed tests, then those named after a changed file, calling a changed function, or importing the file."""
    tree = CommitTree(git, step.commit)
    tests = sorted(path for path in tree.files if _is_test(path))
    changed = set(step.changed)
    modules = {_module_name(path) for path in changed if not is_test_like(path)} - {""}
    named_after = [path for path in tests if _TEST_AFFIX.sub("", _stem(path)) in modules]
    calling = _tests_that_mention(git, step.commit, _changed_definitions(git, step)[:MAX_SEARCHED_NAMES])
    mentioning = _tests_that_mention(git, step.commit, sorted(modules)[:MAX_SEARCHED_NAMES])
    importing = [path for path in mentioning[:MAX_SEARCHED_NAMES] if modules & _imported_words(tree.read(path))]
    nearest_first = dict.fromkeys([*(path for path in tests if path in changed), *named_after, *calling, *importing])
    return NearTests(files=tuple(nearest_first), total=len(tests))


def find_unaffected_checks(
    git: Git, tree: CommitTree, changed: Sequence[str], checks: Iterable[Check]
) -> tuple[Check, ...]:
    """Those of the checks that test one member of a workspace, and that cannot see the changed files."""
    tests = [check for check in checks if check.kind == "test" and check.origin == "detected" and changed]
    untouched = [check for check in tests if not any(path.startswith(f"{check.cwd}/") for path in changed)]
    commit = CachedTree(tree)
    roots = {above for check in untouched for above in Folder(commit, check.cwd).with_parents[1:]}
    exit_codes: set[int] = set()

    def search(pattern: str) -> list[tuple[str, str]]:
        done = git.attempt("grep", "-z", "-o", "-I", "-E", "--full-name", "--no-color", "-e", pattern, tree.commit)
        exit_codes.add(done.returncode)
        return re.findall(rf"{tree.commit}:([^\0]*)\0(.*)", os.fsdecode(done.stdout))

    unaffected: set[Check] = set()
    for root, toolchain in product(roots, all_toolchains()):
        unaffected.update(toolchain.unaffected_checks(root, untouched, changed, search))
    if not exit_codes <= {0, 1}:  # a search that failed has ruled nothing out
        return ()
    if unaffected and _has_link_between(tree, {check.cwd for check in tests}):
        return ()
    return tuple(check for check in untouched if check in unaffected)


def _has_link_between(tree: CommitTree, members: Set[str]) -> bool:
    """Whether a symbolic link may show one member another's code. A search does not look into links."""
    for link, target in tree.links().items():
        stays_inside = any(link.startswith(f"{each}/") and f"{target}/".startswith(f"{each}/") for each in members)
        is_file_at_root = "/" not in target and target in tree.files  # a change to which affects every member
        if not (stays_inside or is_file_at_root or is_document(target)):
            return True
    return False


def _changed_definitions(git: Git, step: FindNearTests) -> list[str]:
    """The outermost functions and classes in which the product changed, as git names them above each hunk."""
    paths = [path for path in step.changed if not is_test_like(path)][:MAX_SEARCHED_NAMES]
    diff = git.diff(step.since, step.commit, "-U0", paths=paths) if paths else ""
    return sorted({class_name or function for class_name, function in _HUNK_HEADING.findall(diff)})


def _tests_that_mention(git: Git, commit: str, names: Iterable[str]) -> list[str]:
    patterns = [word for name in names for word in ("-e", name)]
    if not patterns:
        return []
    found = git.maybe("grep", "-l", "-z", "-I", "-w", "-F", "--full-name", "--no-color", *patterns, commit) or ""
    paths = (name.removeprefix(f"{commit}:") for name in found.split("\0"))
    return [path for path in paths if _is_test(path)]


def _is_test(path: str) -> bool:
    return is_test_like(path) and not path.endswith(SNAPSHOT_SUFFIXES)


def _imported_words(text: str) -> set[str]:
    return set(re.findall(r"[\w-]+", "\n".join(test_edits.IMPORT.findall(text))))


def _module_name(path: str) -> str:
    return posixpath.basename(posixpath.dirname(path)) if _stem(path) in _FOLDER_FILES else _stem(path)


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
