"""Commits and pushes as the user would, with their identity, signing and hooks, in a checkout of omc's own."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from omc.core.errors import OmcError, UsageError
from omc.execution.checkout import Checkout
from omc.execution.context import RunContext
from omc.git.repository import Git
from omc.git.snapshot import LIST_IGNORED
from omc.pull_requests.forges.client import Unreachable
from omc.pull_requests.user_git import hooks_folder, output_of, run_git

TOOL_FOLDERS = ("node_modules", ".venv", "venv", "vendor")
"""Where hooks look for a project's tools."""
HOOK_SETTINGS = re.compile(
    r"(^|/)(\.pre-commit-config\.ya?ml|prek\.toml|\.?lefthook[\w.-]*|\.overcommit\.yml|\.?lint-?staged[\w.]*"
    r"|\.huskyrc[\w.]*|\.?commitlint[\w.]*|package\.json)$|^\.(husky|githooks)/"
)
HAS_MOVED = re.compile(r"\[rejected\] \((fetch first|non-fast-forward)\)|cannot lock ref")


class HookRefused(OmcError):
    """One of the user's hooks has refused the commit or the push."""

    def __init__(self, hook: str, output: str) -> None:
        way_on = "--message gives it another message" if hook == "commit-msg" else "`omc reply` can have that mended"
        super().__init__(
            f"Nothing was pushed: your {hook} hook refused it. {way_on}, and --no-verify skips your hooks.\n\n{output}"
        )
        self.hook, self.output = hook, output


@dataclass(frozen=True)
class Committed:
    tree: str
    """The files as the hooks left them."""
    commit: str | None
    """None if a hook changed files and then failed, as formatters do."""


class Committer:
    """Runs `git commit` and `git push` in the checkout that `committer` has made."""

    def __init__(self, context: RunContext, checkout: Checkout, skips_hooks: bool) -> None:
        self._git, self._checkout = context.repository, checkout
        self._hooks = ("-c", f"core.hooksPath={hooks_folder(self._git)}", "-c", "core.fsmonitor=false")
        self._skips_hooks = skips_hooks

    def commit(self, tree: str, parents: Sequence[str], message: str, signs_off: bool) -> Committed:
        """Raises HookRefused if a hook fails without changing a file."""
        git = self._checkout.git
        git("update-ref", "--no-deref", "HEAD", parents[0])
        git("read-tree", "--reset", "-u", tree)
        if merged := parents[1:]:
            git.path("MERGE_HEAD").write_text("".join(f"{commit}\n" for commit in merged))
        file = git.path("OMC_MESSAGE")
        file.write_text(message, encoding="utf-8")
        options = ["--cleanup=whitespace", "--file", str(file)]
        options += [flag for flag, is_on in (("--no-verify", self._skips_hooks), ("--signoff", signs_off)) if is_on]
        failed_hook, output = self._run("commit", "--quiet", *options)
        if failed_hook is None:
            commit = git("rev-parse", "HEAD")
            return Committed(git.tree_of(commit), commit)
        if not failed_hook:
            raise OmcError(f"Nothing was pushed, since git could not make the commit.\n\n{output}")
        git("add", "--update")
        if (changed := git("write-tree")) != tree:
            return Committed(changed, None)
        raise HookRefused(failed_hook, output)

    def push(self, commit: str, remote: str, branch: str) -> bool:
        """Never forces. Returns False if someone else has pushed to the branch meanwhile."""
        self._checkout.restore_tracked(commit)
        uses_lfs = self._git.lfs_dir.exists()  # whose files only the hook uploads
        hooks = ["--no-verify"] if self._skips_hooks and not uses_lfs else []
        options = ["--porcelain", "--no-follow-tags", "--recurse-submodules=no", *hooks]
        push = ("push", *options, "--", remote, f"{commit}:refs/heads/{branch}")
        failed_hook, output = self._run(*self._absolute_address(remote), *push)
        if failed_hook is None or HAS_MOVED.search(output):
            return failed_hook is None
        if failed_hook:
            raise HookRefused(failed_hook, output)
        error = OmcError if "[remote rejected]" in output else Unreachable
        raise error(f"The push to {remote} failed.\n\n{output}")

    def _run(self, *arguments: str) -> tuple[str | None, str]:
        """Returns None if git succeeded, or else the hook that failed, if one did; and what was printed."""
        trace = self._checkout.git.path("OMC_TRACE")
        trace.unlink(missing_ok=True)
        env = {"GIT_TRACE2_EVENT": str(trace)}
        done = run_git(self._checkout.path, *self._hooks, "-c", "gc.auto=0", *arguments, env=env)
        return (_failed_hook(trace) if done.returncode else None), output_of(done)

    def _absolute_address(self, remote: str) -> list[str]:
        """A remote such as ../origin.git is relative to the user's checkout."""
        url = self._git("remote", "get-url", "--push", "--", remote)
        if Path(url).is_absolute() or not (self._git.root / url).is_dir():
            return []
        return ["-c", f"url.{(self._git.root / url).resolve()}.insteadOf={url}"]


@contextmanager
def committer(context: RunContext, files: str, skips_hooks: bool) -> Iterator[Committer]:
    """The checkout is new, since the author could have changed an ignored program in its own that a hook would run."""
    checkout = context.checkout("commit")
    checkout.remove()
    try:
        checkout.ensure(files)
        if has_hooks(context.repository):
            _lend_tools(context.repository, checkout)
            _link_git_folder(checkout)
        yield Committer(context, checkout, skips_hooks)
    finally:
        checkout.remove()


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


def has_hooks(git: Git) -> bool:
    return any(
        (hooks_folder(git) / name).exists() for name in ("pre-commit", "prepare-commit-msg", "commit-msg", "pre-push")
    )


def _lend_tools(users_checkout: Git, checkout: Checkout) -> None:
    """Links what the user has installed. Each folder is a real one, so that a pattern with a final slash ignores it."""
    for name in users_checkout.names(*LIST_IGNORED):
        folder = checkout.path / name
        if folder.name in TOOL_FOLDERS and name.endswith("/") and checkout.is_inside(name):
            with suppress(OSError):
                folder.mkdir()
                for entry in (users_checkout.root / name).iterdir():
                    (folder / entry.name).symlink_to(entry)


def _link_git_folder(checkout: Checkout) -> None:
    """Hooks then get `.git/COMMIT_EDITMSG`, as in a main checkout. Many leave it unquoted, and fail on a full path."""
    link = checkout.path / ".git"
    link.unlink()
    link.symlink_to(checkout.state.git_dir)


def _failed_hook(trace: Path) -> str:
    """Reads from git's trace which hook exited with an error. Git itself does not say."""
    hooks = {}
    for line in trace.read_text(errors="replace").splitlines() if trace.exists() else ():
        with suppress(ValueError):
            event = json.loads(line)
            child = event.get("sid"), event.get("child_id")
            if "hook_name" in event:
                hooks[child] = event["hook_name"]
            elif event.get("event") == "child_exit" and event["code"] and child in hooks:
                return str(hooks[child])
    return ""
