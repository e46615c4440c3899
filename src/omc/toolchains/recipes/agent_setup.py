"""The setup that a project keeps for coding agents and development containers."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from omc.config import jsonc
from omc.core.errors import UsageError
from omc.toolchains.folder import Folder, strings, table
from omc.toolchains.recipes.ci import github
from omc.toolchains.recipes.model import ROOT, Job, Step
from omc.toolchains.recipes.tasks.task import split_words

_CREATE_COMMANDS = ("onCreateCommand", "updateContentCommand", "postCreateCommand")
_OWN_FOLDER = re.compile(r"\$\{?(CONDUCTOR_WORKSPACE_PATH|containerWorkspaceFolder)\}?")
_SCRIPTS_OWN_FOLDER = re.compile(r"""\$\(dirname (-- )?"?\$(0|\{0\}|\{BASH_SOURCE(\[0\])?\})"?\)""")
_GO_AND_PRINT = re.compile(r"""\$\(cd (?:-- )?"?([^"$ ]+)"?(?:[^$)]*)&& pwd(?: -P)?\)""")


def setup_jobs(root: Folder) -> Iterator[Job]:
    """One for each such file. Those that are written for a checkout on the user's own machine come first."""
    for file, commands in _commands(root):
        if commands:
            yield Job(file, tuple(_step(command, file, root) for command in commands))
    for path in root.has(*(f".github/workflows/{github.AGENT_SETUP_JOB}.{ending}" for ending in ("yml", "yaml"))):
        jobs = [job for job in github.workflow_jobs(root, path) if job.name.endswith(f" {github.AGENT_SETUP_JOB}")]
        yield from (replace(job, name=path) for job in jobs[:1])
    for file in root.has(".devcontainer/devcontainer.json", ".devcontainer.json"):
        settings = _jsonc(root, file)
        commands = [command for key in _CREATE_COMMANDS for command in _create_commands(settings.get(key))]
        yield Job(file, tuple(_step(command, file, root) for command in commands))


def _commands(root: Folder) -> Iterator[tuple[str, list[str]]]:
    worktrees = _jsonc(root, ".cursor/worktrees.json")
    setup = worktrees.get("setup-worktree-unix") or worktrees.get("setup-worktree")
    script = posixpath.normpath(f".cursor/{setup}")  # a string may name a script beside the file
    yield ".cursor/worktrees.json", [shlex.join(["bash", script])] if root.has(script) else strings(setup)
    yield ".conductor/settings.toml", strings(table(root.toml(".conductor/settings.toml"), "scripts").get("setup"))
    yield "conductor.json", strings(table(_jsonc(root, "conductor.json"), "scripts").get("setup"))
    yield ".cursor/environment.json", strings(_jsonc(root, ".cursor/environment.json").get("install"))
    for script in root.has(".conductor/setup.sh", ".openhands/setup.sh"):
        yield script, [f"bash {script}"]


def _create_commands(value: object) -> list[str]:
    """A string for a shell, a list of words, or a mapping of either."""
    commands = list(value.values()) if isinstance(value, dict) else [value]
    return [command if isinstance(command, str) else shlex.join(strings(command)) for command in commands if command]


def _step(command: str, file: str, root: Folder) -> Step:
    """A script is read line by line, so that its installs can run even if it also calls `sudo`."""
    words = [
        word
        for word in split_words(_OWN_FOLDER.sub(".", command))
        if posixpath.basename(word) not in ("bash", "sh", "zsh")
    ]
    path = posixpath.normpath(words[0]) if len(words) == 1 else ""
    script = root.read(path)
    if not (script and (path.endswith(".sh") or re.match(r"#!.*sh\b", script))):
        return Step(_OWN_FOLDER.sub(ROOT, command), file)
    script = _SCRIPTS_OWN_FOLDER.sub(f"{ROOT}/{posixpath.dirname(path)}", _OWN_FOLDER.sub(ROOT, script))
    script = _GO_AND_PRINT.sub(r"\1", script).replace("$(git rev-parse --show-toplevel)", ROOT)
    return Step(script, file if path == file else f"{file}, through {path}")


def _jsonc(root: Folder, file: str) -> dict[str, Any]:
    try:
        return table(jsonc.parse(root.read(file) or "{}", file))
    except UsageError:
        return {}
