"""Runs an ACP agent's program under the job's supervisor, while an event loop in another thread talks to it."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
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
"""How long the agent has to save its conversation and leave, once its stdin is closed."""
SETTLE_SECONDS = 1

logging.getLogger("acp").addHandler(logging.NullHandler())  # or its tracebacks would go to the user's terminal


def run_agent(
    argv: Sequence[str], env: Mapping[str, str], job: Job, turn: AcpTurn, client: Client, program: AcpProgram
) -> Exit:
    """Returns once the agent and all that it started have ended."""
    began = time.monotonic()
    ended_at: list[float] = []

    def should_stop() -> bool:
        if ended_at:
            return time.monotonic() > ended_at[0] + EXIT_SECONDS
        if not turn.is_prompted and time.monotonic() > began + START_SECONDS:
            said = turn.stderr.text().strip()[-1000:]
            turn.give_up("setup", f"{turn.worker} opened no ACP session in {START_SECONDS} seconds. {said}")
        portal.call(stream.check_silence)
        return turn.should_stop()

    @asynccontextmanager
    async def connected(stdin: BinaryIO) -> AsyncIterator[Stream]:
        pipe, _ = await asyncio.get_running_loop().connect_write_pipe(asyncio.Protocol, stdin)
        stream = Stream(turn, pipe)
        connection = Connection(build_client_router(cast(Any, client)), stream)

        async def talk() -> None:
            try:
                await Session(connection, job, turn, program).run(client.capabilities)
            finally:
                ended_at.append(time.monotonic())
                await stream.close()

        talking = asyncio.create_task(talk())
        try:
            yield stream
        finally:
            stream.end()
            await asyncio.wait([talking], timeout=SETTLE_SECONDS)
            await connection.close()
            await client.close()
            await talking

    reading, writing = os.pipe()
    with (
        open(reading, "rb") as agents_end,
        open(writing, "wb", buffering=0) as our_end,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(connected(our_end)) as stream,
    ):
        ended = job.supervisor.run(
            argv,
            cwd=job.cwd,
            env=env,
            timeout=job.timeout,
            stdin=agents_end,
            stdout=partial(portal.call, stream.feed),
            stderr=partial(portal.call, turn.feed_stderr),
            should_stop=should_stop,
        )
    # How it leaves after its last answer does not matter.
    return Exit(0, timed_out=False) if turn.finished else ended
