"""Reads what a run needs from the user's checkout when it starts: a snapshot, the merge base and the checks."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from omc.config.schema import Config
from omc.core.errors import UsageError
from omc.core.secret_files import is_secret_file
from omc.core.text import some
from omc.engine.spec import Snapshot
from omc.git.repository import SUBMODULE_MODE, CommitTree, Entry, Git
from omc.git.snapshot import edited_tree, snapshot_tree
from omc.git.submodules import is_checked_out
from omc.project.place import Place
from omc.toolchains import kind_of
from omc.toolchains.commands import within_limit
from omc.toolchains.model import Check

TRUNKS = ("origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk", "@{upstream}", "HEAD")
UNCOMMITTED_SUBJECT = "Uncommitted changes at the start of an omc run"


@dataclass(frozen=True)
class StartingPoint:
    """The user's checkout as a run found it. `Spec` describes each field."""

    base: Snapshot
    tracked: str | None
    uncommitted: tuple[str, ...]
    private: tuple[str, ...]
    nested: tuple[str, ...]


def snapshot_workspace(git: Git, in_place: bool = False, tree: str | None = None) -> StartingPoint:
    """Snapshots the files as up to two commits on HEAD: the changes to tracked files, and then the private files.

    Names keep the case that git has for them, as the user's own commit would, unless the run works on this very disk.
    A `tree` stands in for the present files.
    """
    from omc.runs import write_log  # slow to import, and a dry run does not need it

    if conflicted := {row.split("\t", 1)[1] for row in git.names("ls-files", "-z", "--unmerged")}:
        raise UsageError(
            f"There are unresolved conflicts in {some(sorted(conflicted))}. Resolve and `git add` them first."
        )
    head = git.commit_id("HEAD")
    with write_log.locked(git.root):
        tree = tree or snapshot_tree(git, "HEAD" if head else None, follows_case=in_place)
    if head and git.tree_of(head) == tree:
        return StartingPoint(Snapshot(commit=head, tree=tree), head, (), (), ())
    uncommitted = git.changes(head or git.empty_tree(), tree)
    is_plain_folder = bool(git.git_dir)
    hidden = {} if is_plain_folder else _as_git_would_commit(git, uncommitted)
    tracked_tree = edited_tree(git, tree, hidden)
    if head and git.tree_of(head) == tracked_tree:
        tracked = head
    else:
        tracked = git.commit(tracked_tree, [head], f"{UNCOMMITTED_SUBJECT}\n")
    private = tuple(git.changes(tracked_tree, tree))
    base = git.commit(tree, [tracked], "Untracked files at the start of an omc run\n") if private else tracked
    folders = {folder for path in private for folder in Path(path).parents[:-1]}
    nested = tuple(sorted(f"{folder}/" for folder in folders if os.path.lexists(git.root / folder / ".git")))
    named = () if is_plain_folder else tuple(uncommitted)
    return StartingPoint(Snapshot(commit=base, tree=tree), tracked, named, private, nested)


def committed_at_start(git: Git, tracked: str) -> str:
    """The user's own last commit in a run's `tracked` commit, which may be one of their uncommitted changes."""
    is_uncommitted = git("cat-file", "commit", tracked).endswith(f"\n\n{UNCOMMITTED_SUBJECT}")
    return git("rev-parse", f"{tracked}^") if is_uncommitted else tracked


def _as_git_would_commit(git: Git, uncommitted: Mapping[str, str]) -> dict[str, Entry | None]:
    """Returns the index entry, or None, of each of these files that `git commit --all` would not read."""
    hidden: dict[str, Entry | None] = {path: None for path, change in uncommitted.items() if change == "A"}
    # `git add --intent-to-add .` is a way to see new files in a diff, and no decision to publish a secret.
    only_intended = (
        git.names("diff-files", "-z", "--name-only", "--diff-filter=A") if any(map(is_secret_file, hidden)) else []
    )
    undecided = set(filter(is_secret_file, only_intended))
    for row in git.names("ls-files", "-z", "-v", "--stage"):
        about, path = row.split("\t", 1)
        if path in uncommitted and path not in undecided:
            flag, mode, blob, _ = about.split()
            if flag == "H":  # neither skip-worktree nor assume-unchanged
                hidden.pop(path, None)
            else:
                hidden[path] = Entry(mode, blob)
            if mode == SUBMODULE_MODE and is_checked_out(git, path):
                hidden[path] = Entry(mode, Git(git.root / path)("rev-parse", "HEAD"))
    return hidden


def head_of(git: Git) -> str:
    """Returns the name of the branch that is checked out, or the commit if there is none."""
    return (git.maybe("symbolic-ref", "--quiet", "HEAD") or git("rev-parse", "HEAD")).removeprefix("refs/heads/")


def merge_base(git: Git, named: str | None) -> str:
    """Returns the commit at which HEAD left the named ref, or else the main branch. Without one, an empty commit."""
    if named and not git.commit_id(named):
        raise UsageError(f"--base: there is no commit named {named}.")
    for name in [named] if named else TRUNKS:
        if (commit := git.commit_id(name)) and (found := git.maybe("merge-base", commit, "HEAD")):
            return found
    if named:
        raise UsageError(f"--base: {named} shares no history with HEAD.")
    return git.commit(git.empty_tree(), [], "Nothing\n")


def given_checks(given: Sequence[str], config: Config, place: Place, tree: CommitTree) -> tuple[Check, ...] | None:
    """Returns the checks that the user set, or None if they are to be detected.

    A check from the command line runs where it was typed; one from the config runs at the root.
    """
    commands, cwd = (given, place.start) if given else (config.checks, "")
    if commands is None:
        return None

    def relative(match: re.Match[str]) -> str:
        """Makes a path into the workspace relative, since it would test the user's files instead of the run's."""
        inner = match[1].strip("/")
        is_tracked = not inner or any(f"{path}/".startswith(f"{inner.partition('::')[0]}/") for path in tree.files)
        return os.path.relpath(".", cwd or ".") + match[1] if is_tracked else match[0]

    into_workspace = re.compile(
        rf"""(?<![\w/.-]){re.escape(str(place.workspace))}((?:/[^\s'";&|)]*)?)(?![^\s'";&|)])"""
    )
    commands = [into_workspace.sub(relative, within_limit(command)) for command in dict.fromkeys(commands)]
    return tuple(Check(command=command, cwd=cwd, kind=kind_of(command), origin="user") for command in commands)
