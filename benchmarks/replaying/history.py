"""Finds the commits that change source and tests. It has its own idea of a test file, independent of omc's."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

LANGUAGES = {
    ".py": "python",
    **dict.fromkeys([".js", ".mjs", ".cjs", ".jsx"], "javascript"),
    **dict.fromkeys([".ts", ".mts", ".cts"], "typescript"),
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
    **dict.fromkeys([".c", ".h"], "c"),
    **dict.fromkeys([".cc", ".cpp", ".hpp"], "cpp"),
    ".rb": "ruby",
    ".php": "php",
    ".java": "java",
}
TEST_PATH = re.compile(
    r"^(?!lib/)(.*/)?((tests?|specs?)/|tests?\.\w+$)"  # in lib/, these are names of a testing library's own source
    r"|(^|/)(testdata|__tests__|__snapshots__)/"
    r"|(^|/)(test_[^/]*|conftest\.py|\w+test\.(c|cc|cpp))$"
    r"|[._](test|spec|test-d|tst)\.\w+$|Test\.(php|java)$"
)
NOT_THE_PRODUCT = re.compile(
    r"(^|/)(\.[^/]+|docs?|examples?|bench\w*|perf|scripts|tools|fuzz\w*)/"
    r"|(^|/)(setup\.py|noxfile\.py|\.[^/]+|[^/]+\.config\.\w+)$"
)
INLINE_TESTS = re.compile(rb"^#\[cfg\(test\)\]\s*(?:#\[.*\s*)*mod \w+ \{\r?\n(?s:.*?)^\}\r?\n?", re.MULTILINE)
PLAIN_FILE_MODES = {"000000", "100644", "100755"}
MAX_FILES = 30

Files = dict[str, bytes | None]
"""Contents by path. None stands for a file that is not there."""


def git(folder: Path, *args: str) -> bytes:
    return subprocess.run(["git", "-C", folder, *args], check=True, capture_output=True).stdout


def language_of(path: str) -> str | None:
    return LANGUAGES.get(PurePosixPath(path).suffix)


def with_tests_of(source: bytes, tests: bytes) -> bytes:
    """One version of a Rust file, with the inline test modules of another in place of its own."""
    modules = INLINE_TESTS.findall(tests)
    replaced = INLINE_TESTS.sub(lambda _: modules.pop(0) if modules else b"", source)
    joined = b"\n".join([replaced, *modules])
    return joined.rstrip() + b"\n" if joined != source else source


@dataclass
class Commit:
    repository: Path
    id: str
    parent: str
    subject: str
    before: Files
    after: Files
    executable: list[str]

    @property
    def source(self) -> Files:
        """The changed files of the product, with the inline tests that they had before."""
        files = {}
        for path, new in self.after.items():
            if not language_of(path) or TEST_PATH.search(path) or NOT_THE_PRODUCT.search(path):
                continue
            if new and language_of(path) == "rust":
                new = with_tests_of(new, self.before[path] or b"")
            if new != self.before[path]:
                files[path] = new
        return files

    @property
    def tests(self) -> Files:
        """The changed tests and their data. Inline tests come with the source that was there before."""
        files = {}
        for path, new in self.after.items():
            old = self.before[path]
            if TEST_PATH.search(path):
                files[path] = new
            elif old and new and language_of(path) == "rust" and INLINE_TESTS.findall(old) != INLINE_TESTS.findall(new):
                files[path] = with_tests_of(old, new)
        return files

    def follows(self, other: "Commit") -> bool:
        """Whether it starts from the very files that the other one leaves."""
        start, left = git(self.repository, "rev-parse", f"{self.parent}^{{tree}}", f"{other.id}^{{tree}}").split()
        return start == left

    def tests_beside(self, path: str) -> dict[str, bytes]:
        """The other test files of the same language and folder, as this commit leaves them."""
        listed = git(self.repository, "ls-tree", "-z", "--name-only", self.id, f"{PurePosixPath(path).parent}/")
        names = [name for name in listed.decode(errors="replace").split("\0") if name != path]
        wanted = [name for name in names if TEST_PATH.search(name) and language_of(name) == language_of(path)]
        return {name: git(self.repository, "cat-file", "blob", f"{self.id}:{name}") for name in wanted}


def recent_commits(repository: Path, number: int) -> list[Commit]:
    """The latest commits that change source and tests, oldest first. Merges and sweeping changes are left out."""
    found: list[Commit] = []
    log = git(repository, "log", "--no-merges", "--min-parents=1", "--format=%H %P %s").decode(errors="replace")
    for line in log.split("\n")[:-1]:
        if len(found) == number:
            break
        commit = _read(repository, *line.split(" ", 2))
        if commit and commit.source and any(commit.tests.values()):
            found.append(commit)
    return found[::-1]


def commits_to_time(commits: list[Commit]) -> list[Commit]:
    """Three in a row, for a first run and two later ones. If it can, the last starts from the files of the second."""
    following = [index for index in range(1, len(commits)) if commits[index].follows(commits[index - 1])]
    end = following[-1] + 1 if following else len(commits)
    return commits[max(0, end - 3) : end]


def _read(repository: Path, id: str, parent: str, subject: str) -> Commit | None:
    fields = git(repository, "diff-tree", "-r", "-z", parent, id).decode(errors="replace").split("\0")[:-1]
    changes = {path: entry[1:].split() for entry, path in zip(fields[::2], fields[1::2], strict=True)}
    if len(changes) > MAX_FILES or not any(map(language_of, changes)):
        return None
    commit = Commit(repository, id, parent, subject, {}, {}, [])
    for path, (old_mode, new_mode, old_blob, new_blob, _) in changes.items():
        if not PLAIN_FILE_MODES.issuperset([old_mode, new_mode]):
            return None
        try:
            commit.before[path], commit.after[path] = _content(repository, old_blob), _content(repository, new_blob)
        except subprocess.CalledProcessError:  # a partial clone lacks some contents
            return None
        if new_mode == "100755":
            commit.executable.append(path)
    return commit


def _content(repository: Path, blob: str) -> bytes | None:
    return git(repository, "cat-file", "blob", blob) if blob.strip("0") else None
