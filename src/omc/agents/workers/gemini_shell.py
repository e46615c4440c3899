"""Sends Gemini CLI's commands to omc's shell."""

import os
import shlex
import shutil

from omc.agents.workers.contract import Job
from omc.sandbox.shell import Shell

# Around each command it sets a trap that writes to a temporary folder of its own, which the sandbox does not show.
FUNCTIONS = 'trap() { [[ $1 == *_bgpids_file* ]] || builtin trap "$@"; }\n'
# It takes bash from PATH, and so do its hooks and every script that starts with `env bash`.
BASH = """\
#!/bin/sh
if [ -z "$GEMINI_CLI_IN_SHELL" ] && {{ [ "$1" != -c ] || [ -n "$GEMINI_PROJECT_DIR" ]; }}; then exec {real} "$@"; fi
exec {sandboxed} "$@"
"""


def variables(job: Job, shell: Shell) -> dict[str, str]:
    bash = shell.program.parent / "gemini/bash"
    bash.parent.mkdir()
    real = shutil.which("bash") or "/bin/bash"
    bash.write_text(BASH.format(real=shlex.quote(real), sandboxed=shlex.quote(str(shell.program))), "utf-8")
    bash.chmod(0o700)
    return {"PATH": os.pathsep.join([str(bash.parent), job.env.get("PATH", os.defpath)])}
