"""Decides by the role's level what an ACP agent may do when it asks, and which files omc reads and writes for it."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from omc.agents.workers.acp.confinement import is_confined
from omc.agents.workers.contract import Job
from omc.agents.workers.vendor import allowed_commands, forbids
from omc.sandbox import Request
from omc.sandbox.home import is_within, real
from omc.sandbox.policy import Access, policy_for

READING_KINDS = ("read", "search", "think")
WRITING_KINDS = ("edit", "delete", "move")
PATH_ARGUMENTS = ("path", "file_path", "filePath", "filepath")
# omc reads files for the agent from outside the sandbox, where these show omc's own process and the machine.
NOT_FILES = (Path("/proc"), Path("/dev"), Path("/sys"))
SHELL_SYNTAX = re.compile(r"[;&|<>`$()\n]")


class Permissions:
    def __init__(self, job: Job, level: Request) -> None:
        self._job, self._level = job, level

    def allows(self, call: Mapping[str, Any]) -> bool:
        """Judges a tool call, given as the protocol has it."""
        job, kind = self._job, call.get("kind")
        if job.level == "full":
            return True
        paths = [self.locate(path) for path in _paths_in(call)]
        if kind in READING_KINDS:
            return all(map(self.may_read, paths))
        if kind == "fetch":
            return (job.web or bool(job.access.shell)) and not forbids(job, "webfetch")
        if job.level == "read-only" or kind == "switch_mode":  # another mode may stop asking
            return False
        if kind in WRITING_KINDS:
            return all(map(self.may_write, paths)) and (bool(paths) or is_confined(job))
        if kind == "execute":
            return bool(job.access.shell) or self._is_listed(command_of(call))
        # It may be anything, such as an MCP server's tool, so only the sandbox can hold it to the level.
        return is_confined(job) and all(map(self.may_read, paths))

    def locate(self, path: str) -> Path:
        """The real path of a file that the agent names."""
        return real(self._job.cwd / path)

    def may_read(self, path: Path) -> bool:
        return self._job.level == "full" or self._access(path) in (Access.READ, Access.WRITE)

    def may_write(self, path: Path) -> bool:
        job = self._job
        if job.level != "workspace":
            return job.level == "full"
        return is_within(path, real(job.cwd)) and self._access(path) is Access.WRITE

    def _access(self, path: Path) -> Access:
        """Finds the rule by what a path is as well as by its name, since on a Mac `.GIT` is `.git` too."""
        rules = self._rules
        by_identity = {identity: access for ruled, access in rules.items() if (identity := _identity(ruled))}
        for each in (path, *path.parents):
            if access := rules.get(each) or by_identity.get(_identity(each)):
                return access
        return Access.HIDDEN

    @cached_property
    def _rules(self) -> dict[Path, Access]:
        policy = policy_for(self._level)
        return policy.rules | dict.fromkeys([*NOT_FILES, *policy.cleaned], Access.HIDDEN)

    def _is_listed(self, command: str) -> bool:
        """Whether it is one plain command of those that the level allows without a shell."""
        is_known = any(f"{command} ".startswith(f"{allowed} ") for allowed in allowed_commands(self._job))
        return is_known and not SHELL_SYNTAX.search(command)


def arguments_of(call: Mapping[str, Any]) -> Mapping[str, Any]:
    arguments = call.get("rawInput")
    return arguments if isinstance(arguments, Mapping) else {}


def command_of(call: Mapping[str, Any]) -> str:
    """The shell line of a call that runs one. Some agents give it only as the title."""
    command = arguments_of(call).get("command") or call.get("title") or ""
    return shlex.join(map(str, command)) if isinstance(command, list) else str(command).strip()


def _identity(path: Path) -> tuple[int, ...]:
    """The device and the inode. Empty if nothing is there."""
    try:
        about = path.stat()
    except OSError:
        return ()
    return about.st_dev, about.st_ino


def _paths_in(call: Mapping[str, Any]) -> Iterator[str]:
    places = [*(call.get("locations") or ()), *(call.get("content") or ()), arguments_of(call)]
    for place in filter(lambda each: isinstance(each, Mapping), places):
        yield from (os.path.expanduser(place[key]) for key in PATH_ARGUMENTS if isinstance(place.get(key), str))
