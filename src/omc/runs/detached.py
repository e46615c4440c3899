"""Runs that go on without the process that asked for them. This module is also their program."""

import json
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from omc.core.detach import spawn_detached
from omc.core.errors import OmcError, UsageError
from omc.core.paths import run_dir
from omc.core.redact import learn_dotenv, redact
from omc.engine.result import RunResult
from omc.engine.spec import Spec
from omc.runs import launch, store
from omc.runs.options import Caller
from omc.runs.prepare import Prepared

START_PATIENCE_SECONDS = 60
WAKE_MARGIN_SECONDS = 2
POLL_SECONDS = 1


def start(prepared: Prepared) -> RunResult:
    """The spec goes through a pipe, since its stored form has no secrets."""
    _set_going(prepared.spec.id, {"spec": prepared.spec.to_json(), "warnings": prepared.warnings})
    return store.result_of(prepared.spec.id)


def resume(run_id: str, answer: str = "") -> None:
    if (status := store.result_of(run_id).status) in ("running", *store.FINAL):
        raise UsageError(f"There is nothing to resume: the run is {status}.")
    _set_going(run_id, {"answer": answer})


def resume_at(run_id: str, at: float) -> None:
    """Unless someone has done something else with the run by then."""
    _spawn(run_id, {"at": at}, subprocess.DEVNULL)


def _set_going(run_id: str, orders: dict[str, object]) -> None:
    """Returns once the run is under way, or raises why it is not."""
    reading, writing = os.pipe()
    with open(reading, encoding="utf-8") as told:
        with open(writing, "w"):
            _spawn(run_id, orders, writing)
        line = told.readline() if select.select([told], [], [], START_PATIENCE_SECONDS)[0] else ""
    if not line:
        raise OmcError(f"The run {run_id} has not got under way. See {_log(run_id)}")
    if refusal := json.loads(line):
        raise UsageError(refusal)


def _spawn(run_id: str, orders: dict[str, object], stdout: int) -> None:
    _log(run_id).parent.mkdir(parents=True, exist_ok=True)
    with _log(run_id).open("a") as log:
        spawn_detached("omc.runs.detached", run_id, stdin=json.dumps(orders), stdout=stdout, stderr=log)


def _log(run_id: str) -> Path:
    return run_dir(run_id) / "driver.log"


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
