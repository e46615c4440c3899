"""Starts runs that go on without the process that asked for them."""

import json
import os
import select
import subprocess
from pathlib import Path

from omc.core.detach import spawn_detached
from omc.core.errors import OmcError, UsageError
from omc.core.paths import run_dir
from omc.engine.result import RunResult
from omc.runs import store
from omc.runs.prepare import Prepared

START_PATIENCE_SECONDS = 60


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
        spawn_detached("omc.runs.detached_driver", run_id, stdin=json.dumps(orders), stdout=stdout, stderr=log)


def _log(run_id: str) -> Path:
    return run_dir(run_id) / "driver.log"
