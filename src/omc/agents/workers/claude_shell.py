"""Puts the commands of Claude Code's Bash tool into omc's sandbox, with the user's rules for files."""

import glob
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from omc.agents.workers.contract import Job
from omc.agents.workers.shell import files_where, with_rules, without_shell
from omc.config.claude_rules import PATH_RULE, restricted_files
from omc.config.claude_settings import project_settings, settings_in, user_settings
from omc.config.jsonc import value_at
from omc.sandbox.shell import Shell

MANAGED_FOLDERS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
OWN_SANDBOX_SETTINGS = (
    ("enabled",),
    ("network", "deniedDomains"),
    ("filesystem", "denyRead"),
    ("filesystem", "denyWrite"),
)


def user_chose_own_sandbox(checkouts: Sequence[Path]) -> bool:
    """Whether any of Claude Code's settings switch its own sandbox on, or give it something to deny."""
    layers = map(settings_in, _settings_files(checkouts))
    return any(value_at(layer, ("sandbox", *path)) for layer in layers for path in OWN_SANDBOX_SETTINGS)


def fitted(job: Job, workspace: Path) -> Job:
    """The job with the user's rules for files in its shell, or with no shell if that could not keep them."""
    if not job.access.shell:
        return job
    checkouts = job.user_checkouts(workspace)
    if user_chose_own_sandbox(checkouts):
        return without_shell(job)
    hidden, unwritable = (list(_denied_paths(tool, job.cwd, checkouts)) for tool in ("Read", "Edit"))
    # Each command notes its last folder there. The rest of it is Claude Code's own.
    temporary = _temporary_folder(job)
    outputs, sockets = temporary / f"claude-{os.getuid()}", temporary / "cc-socks"
    for folder in (temporary, outputs, sockets):
        folder.mkdir(mode=0o700, exist_ok=True)
    return with_rules(job, [*hidden, sockets], [*unwritable, outputs], [temporary])


def variables(job: Job, shell: Shell) -> dict[str, str]:
    return {"CLAUDE_CODE_SHELL": str(shell.program), "CLAUDE_CODE_TMPDIR": str(_temporary_folder(job))}


def _temporary_folder(job: Job) -> Path:
    assert job.access.shell
    return job.access.shell.folder / "claude"


def _settings_files(checkouts: Sequence[Path]) -> list[Path]:
    managed = [file for folder in MANAGED_FOLDERS for file in Path(folder).glob("managed-settings*/*.json")]
    managed += [Path(folder, "managed-settings.json") for folder in MANAGED_FOLDERS]
    return [*managed, user_settings(), *(file for root in checkouts for file in project_settings(root))]


def _denied_paths(tool: str, cwd: Path, checkouts: Sequence[Path]) -> Iterator[Path]:
    """The files and folders that exist now, and that a rule denies to this tool or asks about."""
    layers = map(settings_in, _settings_files(checkouts))
    lists = (value_at(layer, ("permissions", decision)) for layer in layers for decision in ("deny", "ask"))
    rules = (PATH_RULE.fullmatch(str(rule)) for each in lists if isinstance(each, list) for rule in each)
    patterns = [rule[2] for rule in rules if rule and rule[1] == tool]
    if not patterns:
        return
    for root in dict.fromkeys([cwd, *checkouts] if tool == "Read" else [cwd]):
        yield from files_where(restricted_files(tool, root, checkouts), root)
    for pattern in patterns:
        if pattern.startswith(("//", "~/")):
            whole = os.path.expanduser(pattern.removeprefix("/")).removesuffix("/**")
            # A search below the root or the home folder would take minutes, so `**` stands for one folder at most.
            for spelling in {whole, whole.replace("/**/", "/")}:
                yield from map(Path, glob.glob(spelling, include_hidden=True))
