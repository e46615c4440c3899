"""The program that drives a run in the background."""

import json
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from omc.core.errors import OmcError, UsageError
from omc.core.paths import run_dir
from omc.core.redact import learn_dotenv, redact
from omc.engine.spec import Spec
from omc.runs import launch, store
from omc.runs.options import Caller
from omc.runs.prepare import Prepared

WAKE_MARGIN_SECONDS = 2
POLL_SECONDS = 1


def _tell(refusal: str = "") -> None:
    """Whoever waits reads this one line, and goes."""
    with suppress(BrokenPipeError):
        os.write(1, f"{json.dumps(refusal)}\n".encode())
    os.dup2(2, 1)


def _main(run_id: str, orders: dict[str, Any]) -> None:
    caller = Caller(lambda event: _tell() if event.kind == "started" else None, is_detached=True)
    signal.signal(signal.SIGTERM, lambda *_: caller.stop.set())
    try:
        if "spec" in orders:
            spec = Spec.from_json(orders["spec"])
            learn_dotenv(spec.place.workspace, everywhere=True)
            launch.start(Prepared(spec, orders["warnings"]), caller)
        elif "at" not in orders or _is_still_paused(run_id, orders["at"], caller):
            launch.resume(run_id, orders.get("answer", ""), {"cwd": Path.home()}, caller)
    except OmcError as error:
        if "at" in orders:
            _record_refusal(run_id, error)
        else:
            _tell(redact(str(error)))


def _is_still_paused(run_id: str, until: float, caller: Caller) -> bool:
    while run_dir(run_id).exists():
        run = store.stored_result(run_id)
        if (run.status, run.resumes_at) != ("paused", until):
            break
        if time.time() > until + WAKE_MARGIN_SECONDS:
            return True
        if caller.stop.wait(POLL_SECONDS):
            break
    return False


def _record_refusal(run_id: str, error: OmcError) -> None:
    """Nobody is waiting to be told. A run that has another owner has gone on after all."""
    with suppress(UsageError), store.owned(run_id, patience=0):
        run = store.stored_result(run_id)
        reason = f"{run.reason}\nIt could not go on by itself: {redact(str(error))}"
        store.save_outcome(store.spec_of(run_id), run.model_copy(update={"reason": reason, "resumes_at": None}))


if __name__ == "__main__":
    _main(sys.argv[1], json.load(sys.stdin))
