"""Starts or resumes a run in a background process, which outlives the process that asked for it."""

import json
import os
import select
import subprocess
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from omc.core.detach import spawn_detached
from omc.core.errors import OmcError, UsageError
from omc.core.paths import run_dir
from omc.engine.result import RunResult
from omc.project.place import locate
from omc.runs import store
from omc.runs.prepare import Prepared
from omc.runs.request import ResumeRequest

START_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class DriverInput:
    """What `detached_driver` reads from its stdin. With a `spec` it starts a run, and without one it resumes."""

    spec: str | None = None
    """As JSON. It goes through a pipe, since the stored form has no secrets."""
    warnings: list[str] = field(default_factory=list)
    request: dict[str, Any] = field(default_factory=dict)
    """The fields of a `ResumeRequest`."""
    at: float | None = None
    """The time to wait for before resuming."""


def start(prepared: Prepared) -> RunResult:
    """Returns once the run is under way, or raises the reason why it is not."""
    _spawn_and_wait(prepared.spec.id, DriverInput(spec=prepared.spec.to_json(), warnings=prepared.warnings))
    return store.result_of(prepared.spec.id)


def resume(request: ResumeRequest) -> RunResult:
    """Returns once the run is under way again, or raises the reason why it is not."""
    run_id = store.find(locate(request.cwd), request.run_id)
    status = store.result_of(run_id).status
    if status == "running" or (status in store.FINAL and not request.is_reply):
        raise UsageError(f"There is nothing to resume: the run is {status}.")
    _spawn_and_wait(run_id, DriverInput(request=asdict(request)))
    return store.result_of(run_id)


def resume_at(run_id: str, at: float) -> None:
    """Has a paused run resumed at that time, unless someone has done something else with it by then."""
    _spawn(run_id, DriverInput(at=at), subprocess.DEVNULL)


def _spawn_and_wait(run_id: str, driver_input: DriverInput) -> None:
    """The driver writes one line: a JSON string with its error, which is empty if the run has started."""
    reading, writing = os.pipe()
    with open(reading, encoding="utf-8") as pipe:
        with open(writing, "w"):
            _spawn(run_id, driver_input, writing)
        is_readable = select.select([pipe], [], [], START_TIMEOUT_SECONDS)[0]
        line = pipe.readline() if is_readable else ""
    if not line:
        raise OmcError(f"The run {run_id} has not got under way. See {_log(run_id)}")
    if refusal := json.loads(line):
        raise UsageError(refusal)


def _spawn(run_id: str, driver_input: DriverInput, stdout: int) -> None:
    stdin = json.dumps(asdict(driver_input), default=os.fspath)
    _log(run_id).parent.mkdir(parents=True, exist_ok=True)
    with _log(run_id).open("a") as log:
        spawn_detached("omc.runs.detached_driver", run_id, stdin=stdin, stdout=stdout, stderr=log)


def _log(run_id: str) -> Path:
    return run_dir(run_id) / "driver.log"
