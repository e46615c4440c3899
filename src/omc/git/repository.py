"""Runs git's plumbing commands, and leaves the user's hooks, index and stash alone."""

import os
import posixpath
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from omc.core import programs
from omc.core.errors import OmcError, UsageError
from omc.core.redact import redact

OLDEST_GIT = (2, 38)  # for merge-tree --write-tree
OBJECT_ID = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
SUBMODULE_MODE = "160000"
CONFLICT_MARKER = r"^(<{7,}|>{7,}) [0-9a-f]{40}"
"""`Git.merge` names each side by its commit, which a test's or a manual's example of a conflict does not."""

# Set when omc is started from a git hook or alias. They would aim every git command at that one checkout.
REPOSITORY_VARIABLES = frozenset(
    {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_OBJECT_DIRECTORY"}
)
SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.quotePath=false",
    "submodule.recurse=false",
    "gc.auto=0",
)
EXACT_NAMES = ("-c", "core.precomposeUnicode=false")
"""On a Mac, git would turn its arguments into NFC, and so miss a file that was committed as NFD."""
OWN_IDENTITY = {
    f"GIT_{who}_{part}": value
    for who in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "oh-my-crew"), ("EMAIL", "omc@localhost"))
}
FIXED_IDENTITY = OWN_IDENTITY | dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2000-01-01T00:00:00Z")
MAX_REMEMBERED_BLOBS = 300
SMALL_BLOB_BYTES = 100_000
LINK_MODE = "120000"

_small_blobs: dict[str, bytes] = {}


class GitError(OmcError):
    pass


def environment() -> dict[str, str]:
    """Returns this process's environment, without the variables that would point git at another repository."""
    return {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES}


def require_git() -> None:
    """Raises UsageError unless a recent enough git is installed."""
    try:
        done = programs.run(["git", "--version"], capture_output=True, text=True, errors="replace", check=False)
    except FileNotFoundError:
        raise UsageError("git is not installed. Install git 2.38 or newer.") from None
    if not (version := re.search(r"git version ((\d+)\.(\d+)\S*)", done.stdout)):
        said = " ".join((done.stderr or done.stdout or f"exit {done.returncode}").split())
        # On a Mac without Apple's developer tools, `git` is a stub that only asks for them.
        is_stub = re.search("xcode-select|xcrun", said)
        raise UsageError(f"git does not work: {said} {'Run `xcode-select --install`.' if is_stub else ''}".strip())
    if (int(version[2]), int(version[3])) < OLDEST_GIT:
        raise UsageError(f"git {version[1]} is too old. Install git 2.38 or newer.")


@dataclass(frozen=True)
class Entry:
    """A file in a git tree: its mode and its object id."""

    mode: str
    blob: str


@dataclass(frozen=True)
class Git:
    """Runs git in one checkout. Calling it, as in `git("rev-parse", "HEAD")`, returns the output as text."""

    root: Path
    git_dir: Path | None = None
    """The git folder to use, for a checkout whose `.git` is missing or cannot be trusted."""
    index: Path | None = None
    """An index file to use in place of the checkout's own."""
    workspace: Path | None = None
    """For one of omc's own checkouts: the user's checkout that it was made from."""

    def attempt(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> "subprocess.CompletedProcess[bytes]":
        """Runs a git command, and leaves its exit code to the caller."""
        variables = {**environment(), "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        if self.git_dir:
            variables |= {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(self.root)}
        if self.index:
            variables["GIT_INDEX_FILE"] = str(self.index)
        argv = ["git", "--literal-pathspecs", *(word for setting in SETTINGS for word in ("-c", setting)), *args]
        # In a session of its own, so that Ctrl-C cannot stop git half way through the user's files.
        return programs.run(
            argv,
            cwd=self.root,
            env={**variables, **(env or {})},
            input=stdin,
            capture_output=True,
            check=False,
            start_new_session=True,
        )

    def raw(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        """Runs a git command and returns its output as bytes. Raises GitError if it fails."""
        done = self.attempt(*args, stdin=stdin, env=env)
        if done.returncode:
            cause = redact(done.stderr.decode(errors="replace").strip()[-2000:])
            command = next(word for word in args if word[0] != "-" and "=" not in word)
            raise GitError(f"git {command} failed in {self.root}: {cause}")
        return done.stdout

    def __call__(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.raw(*args, stdin=stdin, env=env)).removesuffix("\n")

    def maybe(self, *args: str) -> str | None:
        """Runs a git command and returns its output, or None if it fails."""
        done = self.attempt(*args)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def names(self, *args: str) -> list[str]:
        """Runs a command that is given -z, and returns the items of its output."""
        return os.fsdecode(self.raw(*args)).split("\0")[:-1]

    def feed(self, *args: str, names: Iterable[str]) -> None:
        """Runs a command with these names on stdin, NUL-separated. Does nothing if there are no names."""
        if listed := "".join(f"{name}\0" for name in names):
            self.raw(*args, stdin=os.fsencode(listed))

    def contents(self, entries: Iterable[Entry]) -> Iterator[bytes]:
        """Reads many files with one command."""
        blobs = "".join(f"{entry.blob}\n" for entry in entries)
        output = self.raw("cat-file", "--batch", stdin=blobs.encode()) if blobs else b""
        position = 0
        while position < len(output):
            start = output.index(b"\n", position) + 1
            end = start + int(output[position:start].split()[2])
            yield output[start:end]
            position = end + 1

    def path(self, name: str) -> Path:
        """Returns the absolute path of a file in this checkout's own git folder, such as `index`."""
        if self.git_dir and not self.index:
            return self.git_dir / name
        return Path(self("rev-parse", "--path-format=absolute", "--git-path", name))

    @cached_property
    def common_dir(self) -> Path:
        """The git folder that all worktrees of the repository share."""
        if self.git_dir and (pointer := self.git_dir / "commondir").is_file():
            return (self.git_dir / os.fsdecode(pointer.read_bytes().strip())).resolve()
        return Path(self("rev-parse", "--path-format=absolute", "--git-common-dir"))

    @property
    def lfs_dir(self) -> Path:
        return _lfs_dir(self.common_dir)

    def files_with_attribute(self, attribute: str) -> list[str]:
        """Lists the index's files with an attribute, written as in .gitattributes. `!name` means that it is not set."""
        return self.names("--no-literal-pathspecs", "ls-files", "-z", f":(attr:{attribute})")

    def empty_tree(self) -> str:
        return self("mktree")

    def commit_id(self, name: str) -> str | None:
        """Resolves a name to a commit's id, or to None if there is no such commit."""
        return self.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")

    def tree_of(self, commit: str) -> str:
        is_object_id = OBJECT_ID.fullmatch(commit)
        return _tree_of_object(self, commit) if is_object_id else self("rev-parse", f"{commit}^{{tree}}")

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.maybe("merge-base", "--is-ancestor", older, newer) is not None

    def changes(self, old: str, new: str) -> dict[str, str]:
        """Maps each path that differs between two trees to its status: A, M, D or T."""
        words = self.names(
            "diff-tree", "-r", "-z", "--no-renames", "--name-status", "--ignore-submodules=none", old, new
        )
        return dict(zip(words[1::2], words[::2], strict=True))

    def changed_entries(self, old: str, new: str) -> dict[str, tuple[Entry | None, Entry | None]]:
        """Maps each path that differs between two trees to its old and new entry. None means no file."""
        words = self.names("diff-tree", "-r", "-z", "--no-renames", "--raw", "--ignore-submodules=none", old, new)
        changed = {}
        for about, path in zip(words[::2], words[1::2], strict=True):
            old_mode, new_mode, old_blob, new_blob, change = about.removeprefix(":").split()
            before = None if change == "A" else Entry(old_mode, old_blob)
            after = None if change == "D" else Entry(new_mode, new_blob)
            changed[path] = before, after
        return changed

    def diff(self, old: str, new: str, *options: str, paths: Iterable[str] = ()) -> str:
        """Returns the diff of two trees.

        It uses diff-tree, so no diff driver or colour setting of the user's changes it.
        """
        return self.raw(*EXACT_NAMES, "diff-tree", "-r", "-M", *options, old, new, "--", *paths).decode(
            errors="replace"
        )

    def merge(self, ours: str, theirs: str) -> tuple[str, list[str]]:
        """Merges two commits without touching any file. Returns the merged tree and the paths that conflict."""
        done = self.attempt("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
        if done.returncode not in (0, 1) or not done.stdout:
            raise GitError(f"git merge-tree failed: {done.stderr.decode(errors='replace').strip()}")
        tree, *conflicts = filter(None, os.fsdecode(done.stdout).split("\0"))
        if done.returncode and not conflicts:  # git names no file for some conflicts between folders
            conflicts = ["the layout of folders"]
        return tree, list(dict.fromkeys(conflicts))

    def merge_from(self, base: str, ours: str, theirs: str) -> tuple[str, list[str]]:
        """Like `merge`, for any three trees or commits, whatever their history."""
        root = self.fixed_commit(self.tree_of(base), None, "The base of a merge")
        return self.merge(
            *(self.fixed_commit(self.tree_of(side), root, "A side of a merge") for side in (ours, theirs))
        )

    def fixed_commit(self, tree: str, parent: str | None, message: str) -> str:
        """Creates a commit with a fixed author and date, so that its id depends on nothing but the arguments."""
        links = ["-p", parent] if parent else []
        return self("commit-tree", "--no-gpg-sign", *links, tree, stdin=f"{message}\n".encode(), env=FIXED_IDENTITY)

    def commit(self, tree: str, parents: Iterable[str | None], message: str) -> str:
        """Creates a commit as the user, or as omc if git has no identity for the user. It moves no branch."""
        links = [word for parent in parents if parent for word in ("-p", parent)]
        return self("commit-tree", "--no-gpg-sign", *links, tree, stdin=message.encode(), env=self._identity)

    @cached_property
    def _identity(self) -> dict[str, str]:
        if self.maybe("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"):
            return {}
        return OWN_IDENTITY


@lru_cache(maxsize=1024)
def _tree_of_object(git: Git, object_id: str) -> str:
    return git("rev-parse", f"{object_id}^{{tree}}")


def _blob(git: Git, object_id: str) -> bytes:
    """Small ones are remembered, since each snapshot of a run has mostly the same manifests and tests."""
    if (data := _small_blobs.get(object_id)) is None:
        data = git.attempt("cat-file", "blob", object_id).stdout
        if len(_small_blobs) >= MAX_REMEMBERED_BLOBS:
            _small_blobs.clear()
        if 0 < len(data) <= SMALL_BLOB_BYTES:
            _small_blobs[object_id] = data
    return data


@lru_cache(maxsize=64)
def _lfs_dir(common_dir: Path) -> Path:
    return common_dir / (Git(common_dir, common_dir).maybe("config", "--path", "lfs.storage") or "lfs")


class CommitTree:
    """Reads the files of one commit."""

    def __init__(self, git: Git, commit: str) -> None:
        self._git = git
        self.commit = commit
        self._texts: dict[str, str] = {}

    @cached_property
    def files(self) -> frozenset[str]:
        return frozenset(self._all_rows)

    @cached_property
    def _all_rows(self) -> dict[str, str]:
        return self._rows()

    def _rows(self, *paths: str) -> dict[str, str]:
        """Each file's mode, type and object id, as git prints them. Few of a large tree's are ever looked at."""
        rows = (row.split("\t", 1) for row in self._git.names("ls-tree", "-r", "-z", self.commit, "--", *paths))
        return {path: about for about, path in rows}

    def links(self) -> dict[str, str]:
        """Each symbolic link, and the path from the root that it leads to."""
        links = (path for path, about in self._all_rows.items() if about.startswith(LINK_MODE))
        return {path: posixpath.normpath(posixpath.join(posixpath.dirname(path), self.read(path))) for path in links}

    def entry(self, path: str) -> Entry | None:
        return self.entries([path]).get(path)

    def entries(self, paths: Iterable[str]) -> dict[str, Entry]:
        wanted = set(paths)
        if not wanted:
            return {}
        # Many paths would not fit on a command line, and on a Mac git changes arguments that are not ASCII.
        can_narrow = len(wanted) < 100 and all(map(str.isascii, wanted))
        listed = self._rows(*sorted(wanted)) if can_narrow else self._all_rows
        return {path: _entry_of(about) for path, about in listed.items() if path in wanted}

    def read(self, path: str) -> str:
        """Returns a file's text, or an empty string if the commit has no such file."""
        if path not in self._texts:
            about = self._all_rows.get(path)
            data = _blob(self._git, _entry_of(about).blob) if about else b""
            self._texts[path] = data.decode("utf-8-sig", errors="replace")
        return self._texts[path]


def _entry_of(about: str) -> Entry:
    mode, _kind, blob = about.split()
    return Entry(mode, blob)
