"""A command that omc runs for an ACP agent."""

import asyncio
import math
import shlex
import threading
from collections.abc import Mapping, Sequence

from omc.agents.workers.contract import Job
from omc.core.expected_errors import EXPECTED_ERRORS
from omc.sandbox.shell.client import CANNOT_RUN

MAX_OUTPUT_BYTES = 1_000_000


def shell_line(command: str, arguments: Sequence[str]) -> str:
    """Agents send either a program with its arguments, or a whole line of shell as the command."""
    return shlex.join([command, *arguments]) if arguments else command


def with_surroundings(line: str, cwd: str, variables: Mapping[str, str]) -> str:
    """Puts the folder and the variables into the line, since the program that takes it to the sandbox runs outside."""
    exports = [f"export {shlex.quote(f'{name}={value}')}" for name, value in variables.items()]
    return "\n".join([f"cd -- {shlex.quote(cwd)} || exit", *exports, line])


class Terminal:
    """Starts the command in a thread, and keeps the end of its output. Create it in the event loop."""

    def __init__(self, argv: Sequence[str], job: Job, output_limit: int | None) -> None:
        self._limit = MAX_OUTPUT_BYTES if output_limit is None else min(output_limit, MAX_OUTPUT_BYTES)
        self._output = b""
        self._is_stopped = False
        self._ended = asyncio.Event()
        self.is_truncated = False
        self.exit_code: int | None = None
        """Negative if a signal ended it."""
        loop = asyncio.get_running_loop()
        threading.Thread(target=self._run, args=(argv, job, loop), name="omc-acp-terminal").start()

    @property
    def output(self) -> str:
        return self._output.decode(errors="ignore")

    async def wait(self) -> None:
        await self._ended.wait()

    async def stop(self) -> None:
        self._is_stopped = True
        await self.wait()

    def _run(self, argv: Sequence[str], job: Job, loop: asyncio.AbstractEventLoop) -> None:
        code = CANNOT_RUN
        try:
            ended = job.supervisor.run(
                argv, cwd=job.cwd, env=job.env, timeout=math.inf, stdout=self._add, should_stop=lambda: self._is_stopped
            )
            code = ended.code
        except (*EXPECTED_ERRORS, ValueError) as error:
            self._add(f"omc: {error}\n".encode(errors="replace"))
        finally:
            self.exit_code = code
            loop.call_soon_threadsafe(self._ended.set)

    def _add(self, block: bytes) -> None:
        output = self._output + block
        excess = max(len(output) - self._limit, 0)
        self._output, self.is_truncated = output[excess:], self.is_truncated or excess > 0
