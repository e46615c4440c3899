"""Prepares a checkout for the user's git hooks, with a repository of its own that they may write.

That repository reads the user's objects, and has copies of their branches and settings. Since hooks can put anything
into it, git must never be run on it outside the sandbox.
"""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from omc.core.redact import is_secret_variable
from omc.execution.checkout import Checkout
from omc.git.repository import Git
from omc.git.settings import Setting, as_config_file, parse_listing
from omc.git.snapshot import LIST_IGNORED
from omc.pull_requests.user_git import hooks_folder, run_git

TOOL_FOLDERS = ("node_modules", ".venv", "venv", "vendor")
"""Where hooks look for a project's tools."""
WRITTEN_BY_TOOLS = re.compile(r"\.(cache|tmp|lock|vite.*)")
"""Entries of those folders that a hook needs to write, and so does not share."""
NOT_COPIED = re.compile(
    r"(credential|http|sendemail|include|includeif)\..*|lfs\.storage|extensions\.(refstorage|worktreeconfig)"
    r"|core\.(bare|worktree|sparsecheckout.*)"
)
OWN_SETTINGS = {"commit.gpgsign": "false", "core.fsmonitor": "false", "gc.auto": "0", "maintenance.auto": "false"}


def make_repository(users: Git, checkout: Checkout, branch: str, tip: str) -> Path:
    """Makes the repository, with `branch` checked out at `tip` and the checkout's files staged. Returns its folder."""
    folder = checkout.private_folder / "git"
    for name in ("objects/info", "refs"):
        (folder / name).mkdir(parents=True)
    refs = users("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags")
    texts = {
        "objects/info/alternates": str(users.common_dir / "objects"),
        "HEAD": f"ref: refs/heads/{branch}",
        "packed-refs": refs,
        f"refs/heads/{branch}": tip,
        "config": as_config_file(_settings(users)),
    }
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(os.fsencode(text and f"{text}\n"))
    shutil.copy2(checkout.git.path("index"), folder)
    with suppress(FileNotFoundError):
        shutil.copy2(users.common_dir / "shallow", folder)
    with suppress(FileNotFoundError):
        shutil.copytree(users.common_dir / "info", folder / "info")
    if (keys := users.path("git-crypt")).is_dir():
        (folder / "git-crypt").symlink_to(keys)
    # A link, so that hooks get `.git/COMMIT_EDITMSG`. Many leave it unquoted, and fail on a full path.
    (checkout.path / ".git").unlink()
    (checkout.path / ".git").symlink_to(folder)
    return folder


def lend_tools(users: Git, checkout: Checkout) -> None:
    """Links what the user has installed. Each folder is a real one, so that a pattern with a final slash ignores it."""
    for name in users.names(*LIST_IGNORED):
        folder = checkout.path / name
        if folder.name in TOOL_FOLDERS and name.endswith("/") and checkout.is_inside(name):
            with suppress(OSError):
                folder.mkdir()
                for entry in (users.root / name).iterdir():
                    if not WRITTEN_BY_TOOLS.fullmatch(entry.name):
                        (folder / entry.name).symlink_to(entry)


def _settings(users: Git) -> list[Setting]:
    """The user's settings without their logins. Hooks read their own from them, as git-secrets does its patterns."""
    listed = parse_listing(run_git(users.root, "config", "--list", "--null").stdout)
    kept = [(key, value) for key, value in listed if not (NOT_COPIED.fullmatch(key) or _is_secret(key, value))]
    return [*kept, *OWN_SETTINGS.items(), ("core.hookspath", str(hooks_folder(users)))]


def _is_secret(key: str, value: str) -> bool:
    return is_secret_variable("", key) or is_secret_variable(key.rpartition(".")[2], value)
