"""A fleet worker's side of Temporal: takes requests, sends heartbeats, and shuts down without losing work."""

import asyncio
import os
import signal
import socket
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio import activity
from temporalio.client import Client
from temporalio.service import RPCError
from temporalio.worker import Worker

from omc.agents.workers import NAMES, find_worker
from omc.core.errors import OmcError, UsageError
from omc.core.text import count
from omc.fleet.clone import Clone
from omc.fleet.messages import PRESENCE_QUEUE, TASK_TYPE, Machine, Report, TaskRequest, heartbeat_interval, task_queue
from omc.fleet.settings import Settings
from omc.fleet.slot import Attempt, clear_slots
from omc.fleet.temporal import server
from omc.runs.auto_clean import stop_abandoned_processes

TICK_SECONDS = 1
PAUSE_AFTER_ERROR_SECONDS = 3
HEALTH_CHECK_SECONDS = 5
SHUTDOWN_TIMEOUT = timedelta(days=7)


def run_worker(
    clone: Clone, settings: Settings, workers: Sequence[str], slots: int, name: str | None, say: Callable[[str], None]
) -> None:
    """Does tasks for the clone's repository until a signal ends it."""
    machine = Machine(
        name=f"{name or socket.gethostname()}:{os.getpid()}",
        repository=clone.remote.repository,
        workers=_workers_to_offer(clone, workers),
        slots=slots,
        permissions=clone.config.permissions,
    )
    stop_abandoned_processes()
    try:
        asyncio.run(FleetWorker(clone, machine, say).work(settings))
    finally:
        clear_slots(clone)


class FleetWorker:
    """Polls a task queue for each agent that the machine offers, and runs each attempt in a thread."""

    def __init__(self, clone: Clone, machine: Machine, say: Callable[[str], None]) -> None:
        self._clone, self._machine, self._say = clone, machine, say
        self._threads = ThreadPoolExecutor(machine.slots * len(machine.workers))
        self._closing = asyncio.Event()
        self._stops_attempts = self._discards_work = False

    async def work(self, settings: Settings) -> None:
        machine, config = self._machine, self._clone.config
        client = await server.connect(settings, machine.to_json())
        queues = {task_queue(machine.repository, name): self._activity_for(name) for name in machine.workers}
        pollers = [
            Worker(
                client,
                task_queue=queue,
                activities=[attempt_activity],
                max_concurrent_activities=machine.slots,
                max_heartbeat_throttle_interval=timedelta(seconds=TICK_SECONDS),
                graceful_shutdown_timeout=SHUTDOWN_TIMEOUT,
            )
            for queue, attempt_activity in queues.items()
        ]
        pollers.append(Worker(client, task_queue=PRESENCE_QUEUE, activities=[_placeholder]))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT:  # respect nohup
                asyncio.get_running_loop().add_signal_handler(number, self._on_signal, number)
        running = [asyncio.create_task(poller.run()) for poller in pollers]
        for name in machine.workers:
            level = find_worker(name, config, self._clone.place.workspace).describe(config.permissions, config.sandbox)
            self._say(
                f"Offers {name}, {count(machine.slots, 'task')} at once. Permissions: {config.permissions} ({level})"
            )
        self._say(f"{machine.name} is ready for {machine.repository}")
        watching = asyncio.create_task(self._report_outages(client))
        await asyncio.wait([asyncio.create_task(self._closing.wait()), *running], return_when=asyncio.FIRST_COMPLETED)
        watching.cancel()
        await asyncio.gather(*(poller.shutdown() for poller in pollers))
        try:
            await asyncio.gather(*running)
        except RuntimeError as error:
            raise OmcError(
                f"Temporal has turned this machine away: {server.cause_of(error.__cause__ or error)}"
            ) from None

    async def _report_outages(self, client: Client) -> None:
        """Says when the server goes away and comes back, since Temporal's library retries silently."""
        was_there = True
        while True:
            await asyncio.sleep(HEALTH_CHECK_SECONDS)
            try:
                is_there = await client.service_client.check_health(timeout=server.CALL_TIMEOUT)
            except RPCError:
                is_there = False
            if is_there != was_there:
                self._say("Temporal is back." if is_there else "Temporal cannot be reached. Trying again.")
            was_there = is_there

    def _on_signal(self, number: int) -> None:
        """A first Ctrl-C lets attempts finish. Any other signal stops and delivers them, and one more discards them."""
        if number == signal.SIGINT and not self._closing.is_set():
            self._say("Finishing the tasks at work. Ctrl-C again hands them back with their files.")
        else:
            self._discards_work = self._stops_attempts
            self._stops_attempts = True
        self._closing.set()

    def _activity_for(self, worker: str) -> Callable[..., Any]:
        @activity.defn(name=TASK_TYPE)
        async def run_attempt(packed: bytes) -> bytes:
            request = TaskRequest.unpacked(packed)
            self._say(f"{request.run} {request.step.task}: taken")
            report = await self._run_with_heartbeats(Attempt(self._clone, self._machine.name, worker, request))
            outcome = "handed back" if report.cut_short else "done"
            self._say(f"{request.run} {request.step.task}: {report.error or outcome}")
            return report.packed()

        return run_attempt

    async def _run_with_heartbeats(self, attempt: Attempt) -> Report:
        def run() -> Report:
            report = attempt.run()
            self._clone.collect_garbage()
            # A machine that fails at once would otherwise be the first to ask for the task again.
            attempt.stop.wait(PAUSE_AFTER_ERROR_SECONDS if report.error else 0)
            return report

        outcome = asyncio.get_running_loop().run_in_executor(self._threads, run)
        interval = heartbeat_interval((activity.info().heartbeat_timeout or timedelta()).total_seconds())
        began = due = time.monotonic()
        while not outcome.done():
            with suppress(asyncio.CancelledError):
                if (now := time.monotonic()) >= due:
                    due = now + min(now - began, interval)  # more often at first, so that the run shows its start
                    activity.heartbeat((await asyncio.to_thread(attempt.progress)).packed())
                await asyncio.wait([outcome], timeout=TICK_SECONDS)
            # Also if Temporal has given the attempt up: the next one starts from what this one pushes.
            if activity.is_cancelled() or self._stops_attempts:
                attempt.stop.set()
            if self._discards_work:
                attempt.unwanted.set()
        return outcome.result()


@activity.defn
async def _placeholder() -> None:
    """Never runs. Temporal's library polls the presence queue only if it has an activity."""


def _workers_to_offer(clone: Clone, names: Sequence[str]) -> tuple[str, ...]:
    """The named workers, each of which must be ready. With none named, all that are installed and logged in."""
    ready = []
    for name in dict.fromkeys(names or (*clone.config.workers, *NAMES)):
        try:
            find_worker(name, clone.config, clone.place.workspace).require_ready(*clone.config.models.values())
        except OmcError:
            if names:
                raise
        else:
            ready.append(name)
    if not ready:
        raise UsageError("No agent is installed and logged in on this machine. `omc doctor` says what is missing.")
    return tuple(ready)
