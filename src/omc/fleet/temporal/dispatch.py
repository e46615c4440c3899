"""The coordinator's side of Temporal: sends a request, and waits for its report."""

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
from omc.fleet.messages import TASK_TYPE, Progress, Report, TaskRequest, heartbeat_interval
from omc.fleet.settings import Settings
from omc.fleet.temporal import server

T = TypeVar("T")

TICK_SECONDS = 0.1
POLL_SECONDS = 2.0
CALL_TIMEOUT_SECONDS = 5
DELIVERY_SECONDS = 15
"""The time that a machine gets to end its agent and push the files."""
GIVE_UP_SECONDS = 600
MAX_ATTEMPT_TIME = timedelta(days=7)  # Temporal requires a limit; the machine enforces the real ones


@workflow.defn(name=TASK_TYPE)
class AttemptWorkflow:
    """Runs one attempt as an activity. Temporal must not retry it, since each attempt needs a ref of its own."""

    @workflow.run
    async def run(self, queue: str, heartbeat_seconds: float, request: bytes) -> bytes:
        report: bytes = await workflow.execute_activity(
            TASK_TYPE,
            request,
            task_queue=queue,
            start_to_close_timeout=MAX_ATTEMPT_TIME,
            heartbeat_timeout=timedelta(seconds=heartbeat_seconds),
            retry_policy=RetryPolicy(maximum_attempts=1),
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        return report


class AttemptObserver(Protocol):
    """Is told of an attempt's progress, and decides when to stop waiting for it."""

    def show(self, progress: Progress) -> None: ...

    def warn(self, text: str) -> None: ...

    def should_cancel(self) -> bool:
        """Whether the machine should stop now and deliver what it has."""

    def is_stopping(self) -> bool:
        """Whether the run is stopping, so that an unreachable server is not waited for."""


class Dispatcher:
    """A run's connection to Temporal, shared by its members' threads. Its event loop has a thread of its own."""

    def __init__(self, settings: Settings, run_id: str) -> None:
        self._settings, self._queue = settings, f"omc/runs/{run_id}"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._served_at: dict[tuple[str, str], float] = {}

    def __enter__(self) -> "Dispatcher":
        self._thread.start()
        try:
            self._submit(self._connect()).result()
        except BaseException:
            self._end_loop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(TimeoutError):
            self._call(self._worker.shutdown())
        self._end_loop()

    @property
    def seconds_to_stop(self) -> float:
        """How long a machine may take to stop an attempt. It hears of that in the answer to its next heartbeat."""
        return heartbeat_interval(self._settings.heartbeat_timeout) + DELIVERY_SECONDS

    def follow(
        self, request: TaskRequest, queue: str, observer: AttemptObserver, on_waiting: Callable[[float], None]
    ) -> Report:
        """Sends the request and waits for its report. One that any process has sent before is not sent again.

        While no machine has taken it, `on_waiting` is called with the seconds waited.
        """
        outcome: Future[Report] | None = None
        handle = self._client.get_workflow_handle(request.id)
        began = polled_at = reached_at = time.monotonic()
        cancelled_at, progress = 0.0, None
        try:
            while True:
                try:
                    if not outcome:
                        self._call(self._send(request, queue))
                        outcome = self._submit(self._report_of(request))
                    if wait([outcome], TICK_SECONDS).done:
                        ended, outcome = outcome, None
                        return ended.result()
                    if cancelled_at and time.monotonic() > cancelled_at + self.seconds_to_stop:
                        self._call(handle.terminate())
                        return Report.of_lost_worker("its machine did not answer when it was told to stop", progress)
                    if not cancelled_at and observer.should_cancel():
                        self._call(handle.cancel())
                        cancelled_at = time.monotonic()
                    if time.monotonic() > polled_at + POLL_SECONDS:
                        progress = server.progress_of(self._call(handle.describe()))
                        polled_at = reached_at = time.monotonic()
                        if progress:
                            observer.show(progress)
                        else:
                            on_waiting(polled_at - began)
                except (RPCError, TimeoutError) as error:
                    # Not found: it has just ended, or the server has forgotten it and gets it again.
                    if not (isinstance(error, RPCError) and error.status == RPCStatusCode.NOT_FOUND):
                        observer.warn(f"Temporal at {self._settings.address} cannot be reached. Trying again.")
                    elif outcome:
                        wait([outcome], 1)
                        continue
                    if observer.is_stopping() or time.monotonic() > reached_at + GIVE_UP_SECONDS:
                        raise OmcError(
                            f"Temporal at {self._settings.address} cannot be reached: {server.cause_of(error)}. "
                            "Tasks that are at work go on."
                        ) from None
                    time.sleep(1)
        finally:
            if outcome:
                outcome.cancel()

    def has_forgotten(self, request: TaskRequest) -> bool:
        """Whether the server says that it has no such attempt, as a development server does after a restart."""
        try:
            self._call(self._client.get_workflow_handle(request.id).describe())
        except (RPCError, TimeoutError) as error:
            return isinstance(error, RPCError) and error.status == RPCStatusCode.NOT_FOUND
        return False

    def is_served(self, repository: str, worker: str) -> bool:
        """Whether a machine offers that worker. A yes is cached briefly, since many tasks may ask at once."""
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
            workflows=[AttemptWorkflow],
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_cached_workflows=0,
        )
        self._running = asyncio.create_task(self._worker.run())

    async def _send(self, request: TaskRequest, queue: str) -> None:
        with suppress(exceptions.WorkflowAlreadyStartedError):
            await self._client.start_workflow(
                AttemptWorkflow.run,
                args=[queue, self._settings.heartbeat_timeout, request.packed()],
                id=request.id,
                task_queue=self._queue,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                memo={"run": request.run, "task": one_line(request.step.task), "worker": request.role.worker},
            )

    async def _report_of(self, request: TaskRequest) -> Report:
        try:
            return Report.unpacked(await self._client.get_workflow_handle(request.id).result())
        except WorkflowFailureError as failure:
            cause = failure.cause.__cause__ or failure.cause
            if isinstance(cause, exceptions.CancelledError):
                return Report(cut_short=True)
            if isinstance(cause, exceptions.TimeoutError):
                last = next(map(Progress.unpacked, cause.last_heartbeat_details), None)
                return Report.of_lost_worker(f"its machine was silent for {self._settings.heartbeat_timeout:g} s", last)
            return Report(error=one_line(str(cause), 400))

    def _submit(self, call: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(call, self._loop)

    def _call(self, call: Coroutine[Any, Any, T]) -> T:
        return self._submit(asyncio.wait_for(call, CALL_TIMEOUT_SECONDS)).result()

    def _end_loop(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
