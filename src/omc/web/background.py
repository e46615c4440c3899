"""Runs slow work, such as reading transcripts, in threads. A page shows the last result while the next is computed."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")

WAIT_SECONDS = 0.04
REST_FOR_EACH_SECOND = 5  # a result is reused for this many times as long as it took to compute
MAX_KEPT = 40


@dataclass
class _Job:
    earlier: Future[Any] | None
    result: Future[Any] = field(default_factory=Future)
    good_until: float = 0
    is_expired: bool = False

    def do(self, work: Callable[[], object]) -> None:
        began = time.monotonic()
        try:
            value = work()
            self.good_until = began + (time.monotonic() - began) * (1 + REST_FOR_EACH_SECOND)
            self.result.set_result(value)
        except Exception as error:
            self.result.set_exception(error)


_jobs: dict[Hashable, _Job] = {}
_lock = threading.Lock()


def latest_result(function: Callable[..., T], *arguments: Hashable, patience: float | None = WAIT_SECONDS) -> T | None:
    """The latest result of this call, or None before the first. Starts the call again if that result is old.

    `patience` is how many seconds to wait for a new result. None waits until it is there.
    """
    key = (function, arguments)
    with _lock:
        job = _jobs.pop(key, None)
        is_due = not job or (job.result.done() and (job.is_expired or time.monotonic() > job.good_until))
        if is_due or not job:
            job = _Job(job.result if job else None)
            threading.Thread(target=job.do, args=(lambda: function(*arguments),), daemon=True).start()
        _jobs[key] = job
        if len(_jobs) > MAX_KEPT:
            del _jobs[next(iter(_jobs))]
    wait([job.result], patience if is_due or patience is None else 0)
    ready = job.result if job.result.done() else job.earlier
    return ready.result() if ready else None


def expire() -> None:
    """Marks every result as old. Call it after anything has changed."""
    with _lock:
        for job in _jobs.values():
            job.is_expired = True
