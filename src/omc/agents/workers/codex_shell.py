"""Sends Codex's commands on to omc's shell.

Codex always starts the account's own shell, so that is told at its start to hand the command over. It runs in Codex's
sandbox, with a profile that shows little but the worktree. Codex's edits, and a command for which the model names
another shell, stay in there.
"""

import json
import os
import pwd
import shlex
from pathlib import Path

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
    saved = read_dotenv(codex_home() / ".env")  # Codex adds these to its own
    secrets = [*shell.withheld, *(name for name, value in saved if is_secret_variable(name, value))]
    variables = {"BASH_ENV": str(start_file), "ZDOTDIR": str(start_file.parent), **dict.fromkeys(secrets, "")}
    readable = [":minimal", *shell.needed_paths, _installation(program), *job.access.readable]
    sandbox = job.access.shell and job.access.shell.sandbox
    files = dict.fromkeys(map(str, readable), "read") | {str(job.cwd): "write"}
    files |= {
        str(path): "read" for path in (job.cwd / ".git", *(sandbox.unwritable if sandbox else ())) if path.exists()
    }
    settings = {
        "default_permissions": json.dumps(PROFILE),
        f"permissions.{PROFILE}.filesystem": _table(files),
        f"permissions.{PROFILE}.network.enabled": "true",  # or it could not reach omc's socket
        "shell_environment_policy.set": _table(variables),
        "features.shell_snapshot": "false",
    }
    return [f"--config={key}={value}" for key, value in settings.items()]


def _installation(program: str) -> Path:
    """The folder with Codex's own programs, which it starts again inside its sandbox."""
    path = Path(program).resolve()
    if "node_modules" in path.parts:
        return Path(*path.parts[: path.parts.index("node_modules") + 1])
    return path.parent


def _table(values: dict[str, str]) -> str:
    pairs = (
        f"{json.dumps(key, ensure_ascii=False)}={json.dumps(value, ensure_ascii=False)}"
        for key, value in values.items()
    )
    return f"{{{','.join(pairs)}}}"
