"""Sends Codex's commands on to omc's shell.

Codex always starts the account's own shell, so that is told at its start to hand the command over. It runs in Codex's
sandbox, with a profile that shows little but the worktree. Codex's edits, and a command for which the model names
another shell, stay in there.
"""

import os
import pwd
import shlex
from pathlib import Path

from omc.agents.workers.codex_profiles import always_readable, profile_flags
from omc.agents.workers.contract import Job
from omc.core.dotenv_files import read_dotenv
from omc.core.paths import codex_home
from omc.core.redact import is_secret_variable
from omc.sandbox.shell import Shell

PROFILE = "omc-author"
PLAIN_SHELLS = ("sh", "dash", "ash")
"""Those that Codex uses as they are, and that read no file at their start."""


def can_hand_over() -> bool:
    try:
        return Path(pwd.getpwuid(os.getuid()).pw_shell).name not in PLAIN_SHELLS
    except KeyError:
        return False


def flags(job: Job, shell: Shell, program: str) -> list[str]:
    start_file = shell.program.with_name(".zshenv")
    command = '"${BASH_EXECUTION_STRING:-$ZSH_EXECUTION_STRING}"'
    start_file.write_text(f"[ -z {command} ] || exec {shlex.quote(str(shell.program))} -c {command}\n", "utf-8")
    secrets = [*shell.withheld, *_saved_secrets()]
    variables = {"BASH_ENV": str(start_file), "ZDOTDIR": str(start_file.parent), **dict.fromkeys(secrets, "")}
    readable = [*always_readable(program), *shell.needed_paths, *job.access.readable]
    sandbox = job.access.shell and job.access.shell.sandbox
    files = dict.fromkeys(map(str, readable), "read") | {str(job.cwd): "write"}
    files |= {
        str(path): "read" for path in (job.cwd / ".git", *(sandbox.unwritable if sandbox else ())) if path.exists()
    }
    # Without the network it could not reach omc's socket.
    return profile_flags(PROFILE, files, variables, has_network=True)


def _saved_secrets() -> list[str]:
    """The names of the secret variables that Codex adds to its own from its .env."""
    return [name for name, value in read_dotenv(codex_home() / ".env") if is_secret_variable(name, value)]
