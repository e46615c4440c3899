"""Puts an ACP agent's whole program into omc's sandbox, so that its level holds whether or not it asks."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from omc import sandbox
from omc.agents.workers.acp.program import AcpProgram
from omc.agents.workers.contract import Job
from omc.config.sandbox import Sandbox
from omc.core.paths import run_dir
from omc.git.repository import Git
from omc.sandbox import backends, programs
from omc.sandbox.needs import COMMON
from omc.sandbox.shell import can_protect_files

SETTINGS_THAT_RUN = ("settings*", "config*", "hooks*", "mcp*", "plugin*", "tool*", "extensions", "{}.json*", ".env")
"""The entries of an agent's folder that can name a program for it to start."""
OTHER_SETTINGS = (
    *("*.md", "*-config.json", "*-plugins", "trusted*", "policies", "rules", "skill*", "agent", "agents", "command*"),
    *("bin", "downloads", "node_modules", "package.json"),
)
# The first process of a namespace ignores SIGTERM and inherits the orphans, which the agent is not written for.
AS_SECOND_PROCESS = ("/bin/sh", "-c", '"$@"; exit $?', "sh")


def can_confine(settings: Sandbox) -> bool:
    return settings.enabled and backends.available() is not None


def is_confined(job: Job) -> bool:
    return job.level != "full" and can_confine(job.access.sandbox)


def level_request(job: Job, worker: str, workspace: Path) -> sandbox.Request:
    """What the job's level may read and write. An author with a shell gets just what that gets."""
    private = _private_folder(job, worker)
    if shell := job.access.shell:
        return replace(shell.sandbox, private=private)
    settings, shown = job.access.sandbox, job.access.readable
    if job.level == "read-only":
        # It may write an empty folder in place of its checkout. The repository holds files that a reader is not shown.
        scratch = private / "scratch"
        scratch.mkdir(parents=True, exist_ok=True)
        settings = Sandbox(enabled=settings.enabled)
        return sandbox.Request(settings, job.env, scratch, job.cwd, job.cwd, private, COMMON, shown=shown)
    git_dir = Git(workspace).maybe("rev-parse", "--path-format=absolute", "--git-common-dir") or job.cwd / ".git"
    caches = [Path(os.path.expanduser(cache)) for cache in job.access.caches]
    writable = [cache for cache in caches if cache.is_dir()]
    return sandbox.Request(
        settings, job.env, job.cwd, job.cwd, Path(git_dir), private, COMMON, shown=shown, writable=writable
    )


def settings_awaiting_trust(job: Job, program: AcpProgram) -> list[Path]:
    """The project's settings that the agent would load without trust, since no sandbox can hide them from it."""
    can_hide = is_confined(job) and (job.level == "read-only" or can_protect_files())
    return [] if job.access.trusts_project or can_hide else _project_settings(job.cwd, program)


@contextmanager
def confined(
    argv: Sequence[str], job: Job, program: AcpProgram, level: sandbox.Request, needed: Sequence[Path]
) -> Iterator[tuple[list[str], dict[str, str]]]:
    """Yields the agent's command line and environment. Beyond its `level` it gets itself, its login and `needed`."""
    if not is_confined(job):
        yield list(argv), dict(job.env)
        return
    folders = program.own_folders(job.env)
    settings = level.settings.model_copy(
        update={
            "allow_write": [*level.settings.allow_write, *map(str, folders)],
            "pass_env": [*level.settings.pass_env, *program.variables],
        }
    )
    users_settings = [path for folder in folders for path in _entries(folder, program, OTHER_SETTINGS)]
    untrusted = [] if job.loads_project else [*_project_settings(job.cwd, program), job.cwd / ".mcp.json"]
    request = replace(
        level,
        settings=settings,
        env=job.env,
        readable=[*level.readable, *_program_files(argv)],
        shown=[*level.shown, *needed],
        hidden=[*level.hidden, *untrusted],
        unwritable=[*level.unwritable, *users_settings],
        isolates_processes=True,
    )
    with sandbox.confined([*AS_SECOND_PROCESS, *argv], request) as (command, env):
        # The sandbox drops the variables that move folders, and the agent would not find its own without them.
        parents = {str(folder.parent) for folder in folders}
        moved = {name: job.env[name] for name in COMMON.moved_by if job.env.get(name, "").rstrip("/") in parents}
        yield command, env | moved


def _private_folder(job: Job, worker: str) -> Path:
    """Holds the agent's home folder. It lasts through the run, since the agent may keep its conversations there."""
    key = hashlib.sha256(os.fsencode(f"{worker} {job.level} {job.cwd}")).hexdigest()[:16]
    return run_dir(job.supervisor.run_id) / "agents" / key


def _program_files(argv: Sequence[str]) -> Iterator[Path]:
    """The program, the scripts that its arguments name, and the folders that they are installed in."""
    for file in (Path(word) for word in argv if os.path.isabs(word) and os.path.isfile(word)):
        yield from programs.for_folder_of_programs(file.parent)
        yield from (file, file.resolve().parent)


def _project_settings(checkout: Path, program: AcpProgram) -> list[Path]:
    if not (name := program.short_name):
        return []
    return [*checkout.glob(f"{name}.json*"), *_entries(checkout / f".{name}", program)]


def _entries(folder: Path, program: AcpProgram, more: Sequence[str] = ()) -> list[Path]:
    """The folder's settings that can run a program, and what fits one of `more`."""
    patterns = [pattern.format(program.short_name) for pattern in (*SETTINGS_THAT_RUN, *more)]
    entries = sorted(folder.glob("*"))
    return [entry for entry in entries if any(fnmatchcase(entry.name, pattern) for pattern in patterns)]
