"""The program that drives a run in the background."""

import json
import os
import signal
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from omc.core.errors import OmcError, UsageError
from omc.core.paths import run_dir
from omc.core.redact import learn_dotenv, redact
from omc.engine.spec import Spec
from omc.runs import store
from omc.runs.caller import Caller
from omc.runs.detached import DriverInput
from omc.runs.prepare import Prepared
from omc.runs.request import ResumeRequest
from omc.runs.resume import resume_run
from omc.runs.start import start_run

WAKE_MARGIN_SECONDS = 2
POLL_SECONDS = 1


def _report_to_parent(refusal: str = "") -> None:
    """Writes the one line that the parent waits for. It then stops reading, so stdout goes to the log from here on."""
    with suppress(BrokenPipeError):
        os.write(1, f"{json.dumps(refusal)}\n".encode())
    os.dup2(2, 1)


def _main(run_id: str, given: DriverInput) -> None:
    caller = Caller(lambda event: _report_to_parent() if event.kind == "started" else None, is_detached=True)
    signal.signal(signal.SIGTERM, lambda *_: caller.stop.set())
    try:
        if given.spec:
            spec = Spec.from_json(given.spec)
            learn_dotenv(spec.place.workspace, everywhere=True)
            start_run(Prepared(spec, given.warnings), caller)
        elif given.at is None or _wait_while_paused(run_id, given.at, caller):
            resume_run(replace(ResumeRequest(**given.request), run_id=run_id, cwd=Path.home()), caller)
    except OmcError as error:
        if given.at is not None:
            _record_refusal(run_id, error)
        else:
            _report_to_parent(redact(str(error)))


def _wait_while_paused(run_id: str, until: float, caller: Caller) -> bool:
    """Waits until that time. Returns False at once if the run is resumed, cancelled or deleted meanwhile."""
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
    """Stores why a timed resume failed, since nobody is waiting. A run that has another owner has gone on after all."""
    with suppress(UsageError), store.owned(run_id, patience=0):
        run = store.stored_result(run_id)
        reason = f"{run.reason}\nIt could not go on by itself: {redact(str(error))}"
        store.save_outcome(store.spec_of(run_id), run.model_copy(update={"reason": reason, "resumes_at": None}))


if __name__ == "__main__":
    _main(sys.argv[1], DriverInput(**json.load(sys.stdin)))
