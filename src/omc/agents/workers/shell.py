"""Gives an agent's program a shell whose commands run in omc's sandbox."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from omc.agents.workers.contract import Job
from omc.sandbox import backends
from omc.sandbox.policy import without_folders
from omc.sandbox.shell import Shell, can_protect_files

RULES_NEED_BUBBLEWRAP = (
    "Landlock cannot keep your rules for files in the worktree, so the author gets only a list of commands. "
    "Install bubblewrap to give it a shell."
)
NOT_SEARCHED = (".git", "node_modules", ".venv")
ANY_NAME = "\N{OBJECT REPLACEMENT CHARACTER}"


def describe_shell() -> str:
    backend = backends.available()
    return f"edits in the worktree, and any command in the OS sandbox ({backend and backend.name}), with the network"


def with_rules(job: Job, hidden: Sequence[Path], unwritable: Sequence[Path], writable: Sequence[Path] = ()) -> Job:
    """The job with more rules for files in its shell, or with no shell if that could not keep them."""
    assert job.access.shell
    if not can_protect_files() and any(path.is_relative_to(job.cwd) for path in (*hidden, *unwritable)):
        job.on_notice(RULES_NEED_BUBBLEWRAP)
        return without_shell(job)
    old = job.access.shell.sandbox
    new = replace(
        old,
        hidden=[*old.hidden, *hidden],
        unwritable=[*old.unwritable, *unwritable],
        writable=[*old.writable, *writable],
    )
    return with_shell_changed(job, sandbox=new)


def with_shell_changed(job: Job, **changes: Any) -> Job:
    assert job.access.shell
    return replace(job, access=replace(job.access, shell=replace(job.access.shell, **changes)))


def without_shell(job: Job) -> Job:
    return replace(job, access=replace(job.access, shell=None))


@contextmanager
def sandboxed_shell(job: Job) -> Iterator[tuple[dict[str, str], Shell | None]]:
    """Yields the environment for the agent's own program, and the shell if the job has one."""
    env = dict(job.env)
    if not (request := job.access.shell):
        yield env, None
        return
    if not job.loads_project:
        # The program runs outside the sandbox, so it must not find a `git` or a `node` that its commands have written.
        outside = {name: without_folders(value, [job.cwd]) for name, value in env.items()}
        env = {name: value for name, value in outside.items() if value or not env[name]}
    with Shell(replace(request, sandbox=replace(request.sandbox, env=job.env)), env, job.supervisor) as shell:
        yield {**env, "SHELL": str(shell.program)}, shell


def files_where(is_denied: Callable[[Path], bool], root: Path) -> Iterator[Path]:
    """The files below the root that are denied. A folder stands for them all if any name in it would be denied."""
    for parent, folders, files in os.walk(root):
        whole = [name for name in folders if is_denied(Path(parent, name, ANY_NAME))]
        folders[:] = [name for name in folders if name not in (*whole, *NOT_SEARCHED)]
        yield from (Path(parent, name) for name in whole)
        yield from filter(is_denied, (Path(parent, name) for name in files))
