"""Offers an agent's program the tool that runs the gate's checks, as an MCP server or as a command."""

import os
import shlex
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from select import select

from omc.agents.workers import check_server
from omc.agents.workers.contract import Job
from omc.agents.workers.shell import with_shell_changed
from omc.core import local_socket
from omc.core.paths import run_dir
from omc.sandbox.landlock import PLAIN_PYTHON

SERVER = "gate"


@dataclass(frozen=True)
class CheckTool:
    folder: Path
    """Where omc waits for its calls."""
    milliseconds: int
    """How long a call may take."""

    @property
    def server(self) -> dict[str, object]:
        """The server's command, in the form that most programs' settings have."""
        return {"command": self.argv[0], "args": self.argv[1:]}

    @property
    def argv(self) -> list[str]:
        return [*PLAIN_PYTHON, check_server.__file__, str(self.folder)]

    def as_command(self, job: Job) -> Job:
        """The job with the tool as a command on its PATH, and a sentence about that in its brief."""
        name = check_server.TOOL
        (self.folder / name).write_text(f"#!/bin/sh\nexec {shlex.join(self.argv)} --once\n", "utf-8")
        (self.folder / name).chmod(0o700)
        if shell := job.access.shell:
            job = with_shell_changed(job, sandbox=replace(shell.sandbox, shown=[*shell.sandbox.shown, self.folder]))
        return replace(
            job,
            brief=f"{job.brief}\n\nYou have the shell command `{name}`. {check_server.DESCRIPTION}",
            env={**job.env, "PATH": os.pathsep.join([str(self.folder), job.env.get("PATH", os.defpath)])},
            access=replace(job.access, runners=[*job.access.runners, name]),
        )


@contextmanager
def offered(job: Job) -> Iterator[CheckTool | None]:
    """Answers the tool's calls during the block. Yields None if the job has no such tool."""
    if not (run_checks := job.access.run_checks):
        yield None
        return

    def answer(connection: socket.socket) -> None:
        def has_hung_up() -> bool:
            return bool(select([connection], [], [], 0)[0])

        connection.sendall(run_checks(has_hung_up).encode(errors="replace"))

    with (
        tempfile.TemporaryDirectory(prefix="tool-", dir=run_dir(job.supervisor.run_id)) as folder,
        local_socket.serving(Path(folder, "socket"), answer),
    ):
        yield CheckTool(Path(folder), int(job.timeout * 1000))
