"""Limits how many agents work at once. A slot is a file lock: it holds across processes, and a crash frees it."""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock, Timeout

from omc.config.schema import Concurrency
from omc.core.paths import state_dir

POLL_SECONDS = 0.05


@contextmanager
def concurrency_slot(limits: Concurrency, provider: str, model: str, gives_up: Callable[[], bool]) -> Iterator[None]:
    """Waits for a free slot under each limit, and holds them during the block."""
    # The narrowest limit comes first, so that nobody holds a slot of a wider one while waiting.
    of_model = limits.per_model.get(f"{provider}/{model}") or limits.per_model.get(model)
    wanted = {f"model {provider}/{model}": of_model, provider: limits.per_provider.get(provider), "": limits.overall}
    with ExitStack() as held:
        for name, limit in wanted.items():
            while limit and not _take(name, limit, held) and not gives_up():
                time.sleep(POLL_SECONDS)
        yield


def _take(name: str, limit: int, held: ExitStack) -> bool:
    for number in range(limit):
        with suppress(Timeout):
            file = state_dir() / "slots" / f"{hashlib.sha256(name.encode()).hexdigest()[:12]}-{number}"
            held.enter_context(FileLock(file).acquire(blocking=False))
            return True
    return False
