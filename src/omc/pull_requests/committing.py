"""Commits and pushes as the user would, with their identity, signing and login. `hooks.py` runs their hooks."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass

from omc.core.errors import OmcError, UsageError
from omc.git.repository import Git
from omc.pull_requests.forges.client import Unreachable
from omc.pull_requests.hooks import Hooks
from omc.pull_requests.user_git import NO_HOOKS, output_of, run_git

HAS_MOVED = re.compile(r"\[rejected\] \((fetch first|non-fast-forward)\)|cannot lock ref")


class PushRefused(OmcError):
    """The remote has refused the commit."""


@dataclass(frozen=True)
class Committed:
    tree: str
    """The files as the hooks left them."""
    commit: str | None
    """None if a hook changed files and then failed, as formatters do."""


class Committer:
    """Touches neither the user's checkout nor their index. Without `hooks`, none runs."""

    def __init__(self, git: Git, hooks: Hooks | None) -> None:
        self._git, self._hooks = git, hooks

    def commit(self, files: str, parents: Sequence[str], message: str, signs_off: bool) -> Committed:
        """`files` is a commit that holds them. Raises HookRefused if a hook fails without changing a file."""
        git = self._git
        tree, message = git.tree_of(files), git("stripspace", stdin=message.encode()) + "\n"
        if signs_off:
            user = git("var", "GIT_COMMITTER_IDENT").rpartition(">")[0]
            trailer = ("--no-divider", "--trailer", f"Signed-off-by: {user}>")
            message = git("interpret-trailers", *trailer, stdin=message.encode()) + "\n"
        if self._hooks:
            after = self._hooks.before_commit(files, parents, message)
            if after.message is None:
                return Committed(after.tree, None)
            tree, message = after.tree, after.message
        options = [word for parent in parents for word in ("-p", parent)]
        if git.maybe("config", "--bool", "commit.gpgSign") == "true":
            options.append("--gpg-sign")
        done = run_git(git.root, "commit-tree", *options, tree, stdin=message)
        if done.returncode:
            raise OmcError(f"Nothing was pushed, since git could not make the commit.\n\n{output_of(done)}")
        return Committed(tree, done.stdout.strip())

    def push(self, commit: str, remote: str, branch: str, remotes_tip: str | None) -> bool:
        """Never forces. Returns False if someone else has pushed to the branch meanwhile."""
        git, ref = self._git, f"refs/heads/{branch}"
        update = f"{ref} {commit} {ref} {remotes_tip or '0' * len(commit)}\n"
        if self._hooks:
            self._hooks.before_push(commit, remote, update)
        if git.lfs_dir.exists() and shutil.which("git-lfs"):
            done = run_git(git.root, *NO_HOOKS, "lfs", "pre-push", remote, stdin=update)
            if done.returncode:
                raise Unreachable(f"The upload of the files in Git LFS to {remote} failed.\n\n{output_of(done)}")
        options = ("--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
        done = run_git(git.root, *NO_HOOKS, "push", *options, "--", remote, f"{commit}:{ref}")
        output = output_of(done)
        if not done.returncode or HAS_MOVED.search(output):
            return not done.returncode
        error = PushRefused if "[remote rejected]" in output else Unreachable
        raise error(f"The push to {remote} failed.\n\n{output}")


def require_identity(git: Git) -> None:
    if (
        run_git(git.root, "var", "GIT_AUTHOR_IDENT").returncode
        or run_git(git.root, "var", "GIT_COMMITTER_IDENT").returncode
    ):
        raise UsageError("git does not know who you are. Set user.name and user.email with `git config`.")


def signs_off_by_habit(git: Git, commit: str) -> bool:
    """Whether the user has set git to sign off, or has signed off their latest commit here."""
    if git.maybe("config", "--bool", "format.signOff") == "true":
        return True
    email = git("var", "GIT_AUTHOR_IDENT").partition("<")[2].partition(">")[0]
    log = git(
        "log",
        "--no-merges",
        "--no-show-signature",
        "-n500",
        "--format=%ae%x00%(trailers:key=Signed-off-by)%x00",
        commit,
    )
    words = log.split("\0")
    own = (trailers for author, trailers in zip(words[::2], words[1::2], strict=False) if author.strip() == email)
    return f"<{email}>" in next(own, "")
