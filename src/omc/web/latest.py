"""For work that can take long, such as reading transcripts: a page shows the latest result while the next is made."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")

PATIENCE_SECONDS = 0.04
REST_FOR_EACH_SECOND = 5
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


def result_of(function: Callable[..., T], *arguments: Hashable) -> T | None:
    """None until there is a first one."""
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
    wait([job.result], PATIENCE_SECONDS * is_due)
    ready = job.result if job.result.done() else job.earlier
    return ready.result() if ready else None


def expire() -> None:
    with _lock:
        for job in _jobs.values():
            job.is_expired = True
