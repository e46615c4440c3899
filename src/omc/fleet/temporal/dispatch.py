"""The coordinator's side of Temporal: sends an order, and follows it to its report."""

import asyncio
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from datetime import timedelta
from typing import Any, Protocol, TypeVar

from temporalio import exceptions, workflow
from temporalio.client import WorkflowFailureError
from temporalio.common import RetryPolicy, WorkflowIDReusePolicy
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from omc.core.errors import OmcError
from omc.core.text import one_line
from omc.fleet.messages import TASK_TYPE, Order, Progress, Report
from omc.fleet.settings import Settings
from omc.fleet.temporal import server

T = TypeVar("T")

TICK_SECONDS = 0.1
LOOK_SECONDS = 2.0
CALL_SECONDS = 5
HAND_BACK_SECONDS = 15
PATIENCE_SECONDS = 600
LONGEST_TRY = timedelta(days=7)  # Temporal wants one; the machine keeps the real limits


@workflow.defn(name=TASK_TYPE)
class OneTry:
    """Temporal does not retry, since each try needs a ref of its own."""

    @workflow.run
    async def run(self, queue: str, heartbeat_seconds: float, order: bytes) -> bytes:
        report: bytes = await workflow.execute_activity(
            TASK_TYPE,
            order,
            task_queue=queue,
            start_to_close_timeout=LONGEST_TRY,
            heartbeat_timeout=timedelta(seconds=heartbeat_seconds),
            retry_policy=RetryPolicy(maximum_attempts=1),
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        return report


class Follower(Protocol):
    def take(self, progress: Progress) -> None: ...

    def warn(self, text: str) -> None: ...

    def wants_it_back(self) -> bool: ...

    def is_leaving(self) -> bool: ...


class Dispatcher:
    """Is called from the seats' threads. Temporal's library runs in one more, and so do the run's workflows."""

    def __init__(self, settings: Settings, run_id: str) -> None:
        self._settings, self._queue = settings, f"omc/runs/{run_id}"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._served_at: dict[tuple[str, str], float] = {}

    def __enter__(self) -> "Dispatcher":
        self._thread.start()
        try:
            self._begin(self._connect()).result()
        except BaseException:
            self._end_loop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(TimeoutError):
            self._call(self._worker.shutdown())
        self._end_loop()

    def follow(self, order: Order, queue: str, follower: Follower, on_waiting: Callable[[float], None]) -> Report:
        """An order that was sent before, by this process or a dead one, is not sent again."""
        outcome: Future[Report] | None = None
        handle = self._client.get_workflow_handle(order.id)
        began = looked = reached = time.monotonic()
        called_off, progress = 0.0, None
        try:
            while True:
                try:
                    if not outcome:
                        self._call(self._send(order, queue))
                        outcome = self._begin(self._report_of(order))
                    if wait([outcome], TICK_SECONDS).done:
                        ended, outcome = outcome, None
                        return ended.result()
                    if called_off and time.monotonic() > called_off + HAND_BACK_SECONDS:
                        self._call(handle.terminate())
                        return Report.of_silence("its machine did not answer when it was told to stop", progress)
                    if not called_off and follower.wants_it_back():
                        self._call(handle.cancel())
                        called_off = time.monotonic()
                    if time.monotonic() > looked + LOOK_SECONDS:
                        progress = server.progress_of(self._call(handle.describe()))
                        looked = reached = time.monotonic()
                        follower.take(progress) if progress else on_waiting(looked - began)
                except (RPCError, TimeoutError) as error:
                    # Not found: it has just ended, or the server has forgotten it and gets it again.
                    if not (isinstance(error, RPCError) and error.status == RPCStatusCode.NOT_FOUND):
                        follower.warn(f"Temporal at {self._settings.address} cannot be reached. Trying again.")
                    elif outcome:
                        wait([outcome], 1)
                        continue
                    if follower.is_leaving() or time.monotonic() > reached + PATIENCE_SECONDS:
                        raise OmcError(
                            f"Temporal at {self._settings.address} cannot be reached: {server.cause_of(error)}. "
                            "Tasks that are at work go on."
                        ) from None
                    time.sleep(1)
        finally:
            if outcome:
                outcome.cancel()

    def is_served(self, repository: str, worker: str) -> bool:
        """Many tasks may wait at once, so a yes holds for a while."""
        if time.monotonic() < self._served_at.get((repository, worker), -60) + 20:
            return True
        machines = self._call(server.machines(self._client))
        if found := any(each.repository == repository and worker in each.workers for each in machines):
            self._served_at[repository, worker] = time.monotonic()
        return found

    async def _connect(self) -> None:
        self._client = await server.connect(self._settings)
        # With no cache, a workflow is not tied to this process, which may be killed.
        self._worker = Worker(
            self._client,
            task_queue=self._queue,
            workflows=[OneTry],
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_cached_workflows=0,
        )
        self._running = asyncio.create_task(self._worker.run())

    async def _send(self, order: Order, queue: str) -> None:
        with suppress(exceptions.WorkflowAlreadyStartedError):
            await self._client.start_workflow(
                OneTry.run,
                args=[queue, self._settings.heartbeat_timeout, order.packed()],
                id=order.id,
                task_queue=self._queue,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                memo={"run": order.run, "task": one_line(order.step.task), "worker": order.role.worker},
            )

    async def _report_of(self, order: Order) -> Report:
        try:
            return Report.unpacked(await self._client.get_workflow_handle(order.id).result())
        except WorkflowFailureError as failure:
            cause = failure.cause.__cause__ or failure.cause
            if isinstance(cause, exceptions.CancelledError):
                return Report(cut_short=True)
            if isinstance(cause, exceptions.TimeoutError):
                last = next(map(Progress.unpacked, cause.last_heartbeat_details), None)
                return Report.of_silence(f"its machine was silent for {self._settings.heartbeat_timeout:g} s", last)
            return Report(error=one_line(str(cause), 400))

    def _begin(self, call: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(call, self._loop)

    def _call(self, call: Coroutine[Any, Any, T]) -> T:
        return self._begin(asyncio.wait_for(call, CALL_SECONDS)).result()

    def _end_loop(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
