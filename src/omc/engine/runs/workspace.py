"""What a run takes from the user's checkout when it starts."""

import os
import re
from pathlib import Path

from omc.base.config.schema import Config
from omc.base.errors import UsageError
from omc.base.git import CommitTree, Git
from omc.base.project import Place
from omc.base.redact import redact
from omc.base.snapshot import snapshot_tree
from omc.base.text import clip, plain, some
from omc.engine.gate.commands import within_limit
from omc.engine.gate.model import Check
from omc.engine.gate.toolchains import kind_of
from omc.engine.spec import Snapshot

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
INSTRUCTIONS_LIMIT = 40_000
TRUNKS = ("origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk", "@{upstream}", "HEAD")


def snapshot_workspace(git: Git) -> tuple[Snapshot, tuple[str, ...]]:
    if conflicted := {row.split("\t", 1)[1] for row in git.names("ls-files", "-z", "--unmerged")}:
        raise UsageError(
            f"There are unresolved conflicts in {some(sorted(conflicted))}. Resolve and `git add` them first."
        )
    head = git.commit_id("HEAD")
    tree = snapshot_tree(git, "HEAD" if head else None)
    if head and git.tree_of(head) == tree:
        return Snapshot(commit=head, tree=tree), ()
    commit = git.commit(tree, [head], "Uncommitted files at the start of an omc run\n")
    return Snapshot(commit=commit, tree=tree), tuple(git.changes(head or _empty_tree(git), commit))


def merge_base(git: Git, named: str | None) -> str:
    if named and not git.commit_id(named):
        raise UsageError(f"--base: there is no commit named {named}.")
    for name in [named] if named else TRUNKS:
        if (commit := git.commit_id(name)) and (found := git.maybe("merge-base", commit, "HEAD")):
            return found
    if named:
        raise UsageError(f"--base: {named} shares no history with HEAD.")
    return git.commit(_empty_tree(git), [], "Nothing\n")


def _empty_tree(git: Git) -> str:
    return git("mktree")


def is_dirty(folder: Path) -> bool:
    return (folder / ".git").exists() and bool(Git(folder)("status", "--porcelain"))


def instructions_in(tree: CommitTree, place: Place) -> str:
    start = Path(place.start)
    paths = [str(folder / name) for folder in [*reversed(start.parents), start] for name in INSTRUCTION_FILES]
    texts = dict.fromkeys(text for path in paths if (text := tree.read(path).strip()) and text not in INSTRUCTION_FILES)
    return clip(redact(plain("\n\n".join(texts))), INSTRUCTIONS_LIMIT)


def given_checks(given: list[str], config: Config, place: Place, tree: CommitTree) -> tuple[Check, ...] | None:
    """A check from the command line runs where it was typed; one from the config runs at the root."""
    commands, cwd = (given, place.start) if given else (config.checks, "")
    if commands is None:
        return None

    def relative(match: re.Match[str]) -> str:
        """A path into the workspace would test the user's files instead of the run's."""
        inner = match[1].strip("/")
        is_tracked = not inner or any(f"{path}/".startswith(f"{inner.partition('::')[0]}/") for path in tree.files)
        return os.path.relpath(".", cwd or ".") + match[1] if is_tracked else match[0]

    into_workspace = re.compile(
        rf"""(?<![\w/.-]){re.escape(str(place.workspace))}((?:/[^\s'";&|)]*)?)(?![^\s'";&|)])"""
    )
    commands = [into_workspace.sub(relative, within_limit(command)) for command in dict.fromkeys(commands)]
    return tuple(Check(command=command, cwd=cwd, kind=kind_of(command), origin="user") for command in commands)
