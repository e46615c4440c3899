"""Runs short helper programs, such as git, and records every program that omc starts in the debug log.

Use `programs.run` in place of `subprocess.run`. Code that starts a program in another way calls `log_start` and
`log_end` itself. Checks and agents are run by `process.Supervisor`, which also limits them and cleans up after them.
"""

import os
import subprocess
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from omc.core import debug

Argv = Sequence[str | os.PathLike[str]]
Function = TypeVar("Function", bound=Callable[..., Any])


def log_start(argv: Argv) -> float:
    """Logs that a long-running program starts. Returns the start time, to be passed to `log_end`."""
    if debug.is_on():
        debug.log("start", _command_line(argv))
    return time.monotonic()


def log_end(argv: Argv, outcome: str, started: float) -> None:
    """Logs how a program ended, such as "exit 0", and how long it took."""
    if debug.is_on():
        debug.log("command", f"{_command_line(argv)} -> {outcome}", since=started)


def _command_line(argv: Argv) -> str:
    """Formats a command for reading. Nothing is escaped, because an escaped secret would no longer be masked."""
    program, *arguments = map(str, argv)
    if program == "git":  # leave out the settings that omc passes to every git command
        while arguments[:1] in (["-c"], ["--literal-pathspecs"]):
            arguments = arguments[2:] if arguments[0] == "-c" else arguments[1:]
    return " ".join(f'"{word}"' if " " in word or not word else word for word in (program, *arguments))


def _logged(run_program: Function) -> Function:
    """Adds the log line to `subprocess.run`, and keeps its signature for the type checker."""

    def run_and_log(argv: Argv, **options: Any) -> Any:
        started = time.monotonic()
        try:
            done = run_program(argv, **options)
        except (OSError, subprocess.SubprocessError) as error:
            log_end(argv, type(error).__name__, started)
            raise
        log_end(argv, f"exit {done.returncode}", started)
        return done

    return cast(Function, run_and_log)


run = _logged(subprocess.run)
