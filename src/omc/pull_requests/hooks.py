"""Runs the user's git hooks in the sandbox, since they may run code that an agent wrote.

The hooks of a commit run for a trial commit, of which only the files and the message are kept. `committing.py` signs
and pushes outside the sandbox, with no hook.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from omc import sandbox
from omc.core.errors import OmcError
from omc.core.output import Tail
from omc.core.text import clip
from omc.execution.checkout import Checkout
from omc.execution.context import RunContext
from omc.execution.project_command import ProjectCommand
from omc.git.repository import Git
from omc.pull_requests.forges.client import Wait
from omc.pull_requests.hook_checkout import lend_tools, make_repository
from omc.pull_requests.user_git import MAX_OUTPUT_LENGTH, hooks_folder, run_git
from omc.sandbox.home import entries_of, real, text_of
from omc.sandbox.needs import COMMON
from omc.sandbox.registries import URL_LOGIN

COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg")
CACHES = {"PRE_COMMIT_HOME": ".cache/pre-commit", "PREK_HOME": ".cache/prek"}
"""Where managers of hooks install them, by the variable that names the folder."""
TRACE, UPDATE = "trace", "update"
ABSOLUTE_PATH = re.compile(r"""(?<![\w.}$])/[^\s"':;)]+""")


class HookRefused(OmcError):
    """One of the user's hooks has refused the commit or the push."""

    def __init__(self, hook: str, output: str) -> None:
        way_on = "--message gives it another message" if hook == "commit-msg" else "`omc reply` can have that mended"
        super().__init__(
            f"Nothing was pushed: your {hook} hook refused it. {way_on}, and --no-verify skips your hooks. "
            f"If the sandbox keeps something from it, name that in sandbox.allowRead or passEnv.\n\n{output}"
        )
        self.hook, self.output = hook, output


@dataclass(frozen=True)
class AfterHooks:
    tree: str
    """The files as the hooks left them."""
    message: str | None
    """None if a hook changed files and then failed, as formatters do."""


class Hooks:
    """The hooks for commits on one branch. Each call gets a new checkout, which no agent has worked in."""

    def __init__(self, context: RunContext, branch: str, wait: Wait) -> None:
        self._context, self._git, self._branch, self._wait = context, context.repository, branch, wait

    def before_commit(self, files: str, parents: Sequence[str], message: str) -> AfterHooks:
        """`files` is a commit that holds them. Raises HookRefused if a hook fails without changing a file."""
        tree = self._git.tree_of(files)
        if not any(self._has_script(name) or self._is_configured(name) for name in COMMIT_HOOKS):
            return AfterHooks(tree, message)
        with self._checkout(files, parents[0]) as trial:
            if merged := parents[1:]:
                (trial.git_dir / "MERGE_HEAD").write_text("".join(f"{commit}\n" for commit in merged))
            if trial.succeeds(["git", "commit", "--quiet", "--cleanup=whitespace", "--file=-"], message):
                stored = trial.read("git", "cat-file", "commit", "HEAD").decode(errors="replace")
                return AfterHooks(trial.take_changes(tree, "HEAD"), stored.partition("\n\n")[2])
            output = trial.output
            if not (hook := _failed_hook(trial.git_dir / TRACE)):
                raise OmcError(f"Nothing was pushed, since git could not make the commit.\n\n{output}")
            trial.read("git", "add", "--update")
            staged = trial.read("git", "write-tree").decode(errors="replace").strip()
            if (changed := trial.take_changes(tree, staged)) != tree:
                return AfterHooks(changed, None)
            raise HookRefused(hook, output)

    def before_push(self, commit: str, remote: str, update: str) -> None:
        """`update` is the line that tells the hook what is pushed. Raises HookRefused."""
        if self._is_configured("pre-push"):  # a git that reads such settings knows --to-stdin
            hook = ["git", "hook", "run", f"--to-stdin=.git/{UPDATE}", "pre-push", "--"]
        elif self._has_script("pre-push"):
            hook = [str(hooks_folder(self._git) / "pre-push")]
        else:
            return
        url = URL_LOGIN.sub("", self._git("remote", "get-url", "--push", "--", remote))
        with self._checkout(commit, commit) as trial:
            (trial.git_dir / UPDATE).write_bytes(os.fsencode(update))
            if not trial.succeeds([*hook, remote, url], update):
                raise HookRefused("pre-push", trial.output)

    def _has_script(self, name: str) -> bool:
        return os.access(hooks_folder(self._git) / name, os.X_OK)

    def _is_configured(self, name: str) -> bool:
        """Whether git's settings name a command for the hook."""
        return self._git.maybe("config", "--get-regexp", r"^hook\..*\.event$", f"^{name}$") is not None

    @contextmanager
    def _checkout(self, files: str, tip: str) -> Iterator["_Trial"]:
        checkout = self._context.checkout("commit")
        checkout.remove()
        try:
            checkout.ensure(files)
            lend_tools(self._git, checkout)
            git_dir = make_repository(self._git, checkout, self._branch, tip)
            yield _Trial(self._context, checkout, git_dir, self._wait)
        finally:
            checkout.remove()


class _Trial:
    """Runs commands in the sandbox, in a checkout with the repository `git_dir`."""

    def __init__(self, context: RunContext, checkout: Checkout, git_dir: Path, wait: Wait) -> None:
        self._context, self._checkout, self.git_dir, self._wait = context, checkout, git_dir, wait
        self._printed = Tail(1_000_000)
        # Git LFS would upload its files in a hook, and that needs the user's login.
        env = context.plain_environment() | {"GIT_TRACE2_EVENT": str(git_dir / TRACE), "GIT_LFS_SKIP_PUSH": "1"}
        caches = {name: Path(env.get(name) or COMMON.location(usual, env)) for name, usual in CACHES.items()}
        shared = {name: folder for name, folder in caches.items() if folder.is_dir()}
        env |= {name: str(folder) for name, folder in shared.items()}
        if (checkout.path / ".venv").is_dir():
            env["UV_NO_SYNC"] = "1"  # `uv run` would install the checkout into the user's own environment
        command = ProjectCommand(context, "", checkout.path, "", (), env, writable=[git_dir, *shared.values()])
        self._request = replace(command.request(checkout.private_folder), readable=_needed_by_hooks(context.repository))

    @property
    def output(self) -> str:
        """What the commands have printed, fit to be shown."""
        return clip(self._printed.text().strip(), MAX_OUTPUT_LENGTH)

    def succeeds(self, argv: Sequence[str], stdin: str = "", into: list[bytes] | None = None) -> bool:
        """With `into`, the command's stdout goes there."""
        context = self._context
        seconds = context.spec.config.check_timeout
        with sandbox.confined(["/bin/sh", "-c", 'exec "$@"', "sh", *argv], self._request) as (command, env):
            ended = context.supervisor.run(
                command,
                cwd=self._checkout.path,
                env=env,
                timeout=seconds,
                stdin=stdin,
                stdout=self._printed.add if into is None else into.append,
                stderr=None if into is None else self._printed.add,
            )
        self._wait(0, "")
        if ended.timed_out:
            raise OmcError(f"Nothing was pushed: your hooks took over {seconds:g} s (checkTimeout).\n\n{self.output}")
        return not ended.code

    def read(self, *argv: str) -> bytes:
        blocks: list[bytes] = []
        if not self.succeeds(argv, into=blocks):
            raise OmcError(f"Nothing was pushed: git failed after your hooks.\n\n{self.output}")
        return b"".join(blocks)

    def take_changes(self, before: str, after: str) -> str:
        """Stores `after`, a tree of the hooks' repository, in the user's. What differs is read from the checkout."""
        listed = self.read("git", "diff-tree", "-r", "--name-only", "-z", before, after)
        git = self._checkout.git
        git.feed("update-index", "--add", "--remove", "-z", "--stdin", names=os.fsdecode(listed).split("\0")[:-1])
        return git("write-tree")


def _needed_by_hooks(git: Git) -> list[Path]:
    """The hooks, the programs that they name by a full path, and the user's list of ignored files.

    An agent may have written hooks that lie among the project's files, so those can have only programs shown.
    """
    folder = hooks_folder(git)
    is_in_project = folder.is_relative_to(git.root) and not folder.is_relative_to(git.common_dir)
    entries = (real(entry.path) for entry in entries_of(folder) if not entry.name.endswith(".sample"))
    scripts = list(filter(_is_program, entries))
    named = (Path(word) for script in scripts for word in ABSOLUTE_PATH.findall(text_of(script)[:20_000]))
    ignored = run_git(git.root, "config", "--path", "core.excludesFile").stdout.splitlines()
    return [*([] if is_in_project else [folder]), *scripts, *filter(_is_program, named), *map(Path, ignored)]


def _is_program(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def _failed_hook(trace: Path) -> str:
    """Reads from git's trace which hook exited with an error. Git itself does not say."""
    hooks = {}
    for line in text_of(trace).splitlines():
        with suppress(ValueError):
            event = json.loads(line)
            child = event.get("sid"), event.get("child_id")
            if "hook_name" in event:
                hooks[child] = event["hook_name"]
            elif event.get("event") == "child_exit" and event["code"] and child in hooks:
                return str(hooks[child])
    return ""
