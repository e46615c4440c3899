"""Runs an ACP agent's program under the job's supervisor, while an event loop in another thread talks to it."""

import asyncio
import logging
import math
import os
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO, cast

from acp.client.router import build_client_router
from acp.connection import Connection
from anyio.from_thread import start_blocking_portal

from omc.agents.workers.acp.client import Client
from omc.agents.workers.acp.program import AcpProgram
from omc.agents.workers.acp.session import Session
from omc.agents.workers.acp.stream import Stream
from omc.agents.workers.acp.turn import AcpTurn
from omc.agents.workers.contract import Job
from omc.core.process import Exit

START_SECONDS = 120
EXIT_SECONDS = 3
"""How long the agent has to save its conversation and leave, once its turn has ended or been cancelled."""
SETTLE_SECONDS = 1

logging.getLogger("acp").addHandler(logging.NullHandler())  # or its tracebacks would go to the user's terminal


def run_agent(
    argv: Sequence[str], env: Mapping[str, str], job: Job, turn: AcpTurn, client: Client, program: AcpProgram
) -> Exit:
    """Returns once the agent and all that it started have ended."""
    # The link keeps the time and follows the run's stop, so that the agent is asked to end before it is made to.
    supervisor = replace(job.supervisor, stopping=lambda: False)
    reading, writing = os.pipe()
    with (
        open(reading, "rb") as agents_end,
        open(writing, "wb", buffering=0) as our_end,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(_linked(our_end, job, turn, client, program)) as link,
    ):
        ended = supervisor.run(
            argv,
            cwd=job.cwd,
            env=env,
            timeout=math.inf,
            stdin=agents_end,
            stdout=partial(portal.call, link.stream.feed),
            stderr=partial(portal.call, turn.feed_stderr),
            should_stop=lambda: portal.call(link.is_over, job.supervisor.stopping()),
        )
    # How it leaves after its last answer does not matter.
    return Exit(0, timed_out=False) if turn.finished else Exit(ended.code, link.timed_out)


class _Link:
    """omc's side of the connection, which decides when the agent's program is stopped. It lives in the event loop."""

    def __init__(self, stream: Stream, session: Session, turn: AcpTurn) -> None:
        self.stream, self._session, self._turn = stream, session, turn
        self.timed_out = False
        self._began = time.monotonic()
        self._leave_by = math.inf

    async def talk(self) -> None:
        try:
            await self._session.run()
        finally:
            self._leave_by = min(self._leave_by, time.monotonic() + EXIT_SECONDS)
            await self.stream.close()

    async def is_over(self, run_is_stopping: bool) -> bool:
        """Cancels a turn that has to end, and tells whether the agent's time to leave is up."""
        turn, now = self._turn, time.monotonic()
        if self._leave_by < math.inf:
            return now > self._leave_by
        if not turn.is_prompted and now > self._began + START_SECONDS:
            said = turn.stderr.text().strip()[-1000:]
            turn.give_up("setup", f"{turn.worker} opened no ACP session in {START_SECONDS} seconds. {said}")
        self.stream.check_silence()
        self.timed_out = run_is_stopping or now > self._began + turn.job.timeout
        if not (self.timed_out or turn.should_stop()):
            return False
        if turn.is_broken or not turn.is_prompted:
            return True
        self._leave_by = now + EXIT_SECONDS
        await self._session.cancel()
        return False


@asynccontextmanager
async def _linked(
    stdin: BinaryIO, job: Job, turn: AcpTurn, client: Client, program: AcpProgram
) -> AsyncIterator[_Link]:
    pipe, _ = await asyncio.get_running_loop().connect_write_pipe(asyncio.Protocol, stdin)
    stream = Stream(turn, pipe)
    connection = Connection(build_client_router(cast(Any, client)), stream)
    link = _Link(stream, Session(connection, job, turn, program, client.capabilities), turn)
    talking = asyncio.create_task(link.talk())
    try:
        yield link
    finally:
        stream.end()
        await asyncio.wait([talking], timeout=SETTLE_SECONDS)
        await connection.close()
        await client.close()
        await talking
