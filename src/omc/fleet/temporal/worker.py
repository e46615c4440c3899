"""A machine's side of Temporal: takes orders, shows signs of life, and stops in good order."""

import asyncio
import os
import signal
import socket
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
from omc.fleet.messages import PRESENCE_QUEUE, TASK_TYPE, Machine, Order, Report, task_queue
from omc.fleet.settings import Settings
from omc.fleet.slot import Try, clear_slots
from omc.fleet.temporal import server
from omc.runs.upkeep import stop_abandoned_processes

BEAT_SECONDS = 1
REST_SECONDS = 3
WATCH_SECONDS = 5
DRAIN = timedelta(days=7)


def lend(
    clone: Clone, settings: Settings, workers: Sequence[str], slots: int, name: str | None, say: Callable[[str], None]
) -> None:
    """Until a signal ends it."""
    machine = Machine(
        name=f"{name or socket.gethostname()}:{os.getpid()}",
        repository=clone.remote.repository,
        workers=_offered(clone, workers),
        slots=slots,
        permissions=clone.config.permissions,
    )
    stop_abandoned_processes()
    try:
        asyncio.run(FleetWorker(clone, machine, say).work(settings))
    finally:
        clear_slots(clone)


class FleetWorker:
    def __init__(self, clone: Clone, machine: Machine, say: Callable[[str], None]) -> None:
        self._clone, self._machine, self._say = clone, machine, say
        self._threads = ThreadPoolExecutor(machine.slots * len(machine.workers))
        self._closing = asyncio.Event()
        self._hands_back = self._drops = False

    async def work(self, settings: Settings) -> None:
        machine, config = self._machine, self._clone.config
        client = await server.connect(settings, machine.to_json())
        queues = {task_queue(machine.repository, name): self._activity_for(name) for name in machine.workers}
        pollers = [
            Worker(
                client,
                task_queue=queue,
                activities=[does],
                max_concurrent_activities=machine.slots,
                max_heartbeat_throttle_interval=timedelta(seconds=BEAT_SECONDS),
                graceful_shutdown_timeout=DRAIN,
            )
            for queue, does in queues.items()
        ]
        pollers.append(Worker(client, task_queue=PRESENCE_QUEUE, activities=[_never]))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT:  # nohup means what it says
                asyncio.get_running_loop().add_signal_handler(number, self._close, number)
        running = [asyncio.create_task(poller.run()) for poller in pollers]
        for name in machine.workers:
            level = find_worker(name, config, self._clone.place.workspace).describe(config.permissions, config.sandbox)
            self._say(
                f"Offers {name}, {count(machine.slots, 'task')} at once. Permissions: {config.permissions} ({level})"
            )
        self._say(f"{machine.name} is ready for {machine.repository}")
        watching = asyncio.create_task(self._tell_of_outages(client))
        await asyncio.wait([asyncio.create_task(self._closing.wait()), *running], return_when=asyncio.FIRST_COMPLETED)
        watching.cancel()
        await asyncio.gather(*(poller.shutdown() for poller in pollers))
        try:
            await asyncio.gather(*running)
        except RuntimeError as error:
            raise OmcError(
                f"Temporal has turned this machine away: {server.cause_of(error.__cause__ or error)}"
            ) from None

    async def _tell_of_outages(self, client: Client) -> None:
        """Temporal's library tries again by itself, in silence."""
        was_there = True
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            try:
                is_there = await client.service_client.check_health(timeout=server.CALL_TIMEOUT)
            except RPCError:
                is_there = False
            if is_there != was_there:
                self._say("Temporal is back." if is_there else "Temporal cannot be reached. Trying again.")
            was_there = is_there

    def _close(self, number: int) -> None:
        if number == signal.SIGINT and not self._closing.is_set():
            self._say("Finishing the tasks at work. Ctrl-C again hands them back with their files.")
        else:
            self._hands_back, self._drops = True, self._hands_back
        self._closing.set()

    def _activity_for(self, worker: str) -> Callable[..., Any]:
        @activity.defn(name=TASK_TYPE)
        async def do_order(packed: bytes) -> bytes:
            order = Order.unpacked(packed)
            self._say(f"{order.run} {order.step.task}: taken")
            report = await self._attend(Try(self._clone, self._machine.name, worker, order))
            self._say(
                f"{order.run} {order.step.task}: {report.error or ('handed back' if report.cut_short else 'done')}"
            )
            return report.packed()

        return do_order

    async def _attend(self, attempt: Try) -> Report:
        def carry_out() -> Report:
            report = attempt.carry_out()
            self._clone.collect_garbage()
            # A machine that fails at once would otherwise be the first to ask for the task again.
            attempt.stop.wait(REST_SECONDS if report.error else 0)
            return report

        outcome = asyncio.get_running_loop().run_in_executor(self._threads, carry_out)
        while not outcome.done():
            with suppress(asyncio.CancelledError):
                activity.heartbeat((await asyncio.to_thread(attempt.progress)).packed())
                await asyncio.wait([outcome], timeout=BEAT_SECONDS)
            if activity.is_cancelled() or self._hands_back:
                attempt.stop.set()
            if self._drops or ((why := activity.cancellation_details()) and (why.not_found or why.timed_out)):
                attempt.unwanted.set()
        return outcome.result()


@activity.defn
async def _never() -> None:
    """Temporal's library does not poll without an activity."""


def _offered(clone: Clone, names: Sequence[str]) -> tuple[str, ...]:
    """Those that are named, else all that are installed and logged in."""
    ready = []
    for name in dict.fromkeys(names or (*clone.config.workers, *NAMES)):
        with suppress(*() if names else (OmcError,)):
            find_worker(name, clone.config, clone.place.workspace).require_ready(*clone.config.models.values())
            ready.append(name)
    if not ready:
        raise UsageError("No agent is installed and logged in on this machine. `omc doctor` says what is missing.")
    return tuple(ready)
