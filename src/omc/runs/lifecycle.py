"""What starting and resuming a run have in common: its locks, its task backend, and how its driver ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from filelock import FileLock, Timeout

from omc.core.errors import UsageError
from omc.core.redact import redact
from omc.engine.result import RunResult
from omc.engine.spec import Spec
from omc.engine.steps import Refused
from omc.execution.context import RunContext
from omc.execution.tasks import backend_of
from omc.execution.warm_checkouts import remove_warm_checkouts
from omc.runs import detached, store, write_log
from omc.runs.caller import Caller
from omc.runs.driver import Driver
from omc.runs.remove_checkouts import forget


def drive_until_it_stops(driver: Driver, caller: Caller, is_resumed: bool = False) -> RunResult:
    """Drives the run. One that its workflow refuses is deleted, and one that hit a rate limit is set to resume."""
    try:
        if is_resumed:
            driver.skip_old_events()
        result = driver.drive()
    except Refused as refusal:
        remove_warm_checkouts(driver.context.spec.place.workspace)
        # The record is then the only place where anyone will see why, or holds earlier work.
        if caller.is_detached or driver.context.spec.follow_up:
            return store.save_refusal(driver.context.spec.id, str(refusal))
        forget(driver.context)
        raise UsageError(redact(str(refusal))) from None
    if result.resumes_at:
        detached.resume_at(result.id, result.resumes_at)
    return result


@contextmanager
def open_task_backend(spec: Spec, caller: Caller) -> Iterator[Caller]:
    """If the run's tasks are done on other machines, connects to those and yields a caller that uses them."""
    backend = backend_of(spec)
    if not backend:
        yield caller
        return
    with backend.opened(RunContext(spec, stopping=caller.stop.is_set)) as tasks:
        yield replace(caller, tasks=tasks)


@contextmanager
def lock_checkout_if_in_place(spec: Spec) -> Iterator[None]:
    """Keeps two `--in-place` runs from working in one checkout at the same time."""
    lock = FileLock(write_log.lock_file(spec.place.workspace, "in-place"))
    try:
        if spec.in_place:
            lock.acquire(blocking=False)
    except Timeout:
        raise UsageError("Another run is working in this checkout. Wait for it, or leave out --in-place.") from None
    try:
        yield
    finally:
        lock.release()
