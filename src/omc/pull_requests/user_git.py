"""Runs git as the user would: with their settings, credentials and terminal. `omc.git` switches much of that off."""

import os
import subprocess
from pathlib import Path

from omc.core import programs
from omc.core.redact import redact
from omc.core.text import clip, plain
from omc.git.repository import Git, environment
from omc.pull_requests.forges.client import Unreachable

MAX_OUTPUT_LENGTH = 8000
NETWORK_TIMEOUT_SECONDS = 900
NO_HOOKS = ("-c", "core.hooksPath=/dev/null")
FETCH = (
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--no-auto-gc",
    "--refmap=",
)


def run_git(
    folder: Path, *arguments: str, stdin: str = "", timeout: float | None = None
) -> "subprocess.CompletedProcess[str]":
    return programs.run(
        ["git", *arguments],
        cwd=folder,
        env=environment(),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=timeout,
        check=False,
    )


def output_of(done: "subprocess.CompletedProcess[str]") -> str:
    """What git and its hooks printed, fit to be shown."""
    return clip(redact(plain(f"{done.stdout}\n{done.stderr}")).strip(), MAX_OUTPUT_LENGTH)


def remote_branches(git: Git, remote: str, *names: str) -> tuple[list[str], str | None]:
    """Returns those of the named branches that the remote has, or all without names, and its default branch."""
    patterns = [f"refs/heads/{name}" for name in names or ["*"]]
    branches, default = [], None
    for line in _over_network(git, remote, "ls-remote", "--symref", "--", remote, "HEAD", *patterns).splitlines():
        value, _, ref = line.partition("\t")
        if value.startswith("ref: ") and ref == "HEAD":
            default = value.removeprefix("ref: refs/heads/")
        elif ref.startswith("refs/heads/"):
            branches.append(ref.removeprefix("refs/heads/"))
    return branches, default


def fetch_branch(git: Git, remote: str, branch: str, ref: str) -> str | None:
    """Fetches a branch into one of omc's own refs, and returns its commit, or None if there is no such branch."""
    if branch not in remote_branches(git, remote, branch)[0]:
        return None
    _over_network(git, remote, *FETCH, "--", remote, f"+refs/heads/{branch}:{ref}")
    return git.commit_id(ref)


def push_source(git: Git, remote: str) -> str:
    """Where to read what was pushed to the remote. That is its name, unless it is pushed to another address."""
    pushed_to = git("remote", "get-url", "--push", "--", remote)
    return remote if pushed_to == git("remote", "get-url", "--", remote) else pushed_to


def hooks_folder(git: Git) -> Path:
    """The hooks of the user's own checkout. `core.hooksPath` is often relative, and would name others in omc's."""
    found = run_git(git.root, "rev-parse", "--git-path", "hooks").stdout.removesuffix("\n")
    return Path(os.path.abspath(git.root / found))


def _over_network(git: Git, remote: str, *arguments: str) -> str:
    try:
        done = run_git(git.root, *NO_HOOKS, *arguments, timeout=NETWORK_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise Unreachable(f"The remote {redact(remote)} did not answer in {NETWORK_TIMEOUT_SECONDS} s.") from None
    if done.returncode:
        raise Unreachable(f"Cannot read the remote {redact(remote)}: {output_of(done)}")
    return done.stdout
