"""Starts omc's background processes."""

import subprocess
import sys
import tempfile
from typing import IO

from omc.core import programs


def spawn_detached(module: str, *arguments: str, stdin: str = "", stdout: int, stderr: IO[str]) -> None:
    """Runs one of omc's modules as a process that is nobody's child, since a host kills a hook's children with it."""
    argv = [sys.executable, "-E", "-P", "-m", module, *arguments]
    programs.log_start(argv)
    with tempfile.TemporaryFile("w+") as given:
        given.write(stdin)
        given.seek(0)
        shell = ["/bin/sh", "-c", 'exec 3<&0; "$@" <&3 3<&- &', "sh", *argv]
        subprocess.Popen(shell, start_new_session=True, stdin=given, stdout=stdout, stderr=stderr).wait()
