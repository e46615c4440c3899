"""Runs that go on without the process that asked for them. This module is also their program."""

import json
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from omc.base import db
from omc.base.detach import spawn_detached
from omc.base.errors import OmcError, UsageError
from omc.base.paths import run_dir
from omc.base.redact import learn_dotenv, redact
from omc.engine.result import RunResult
from omc.engine.runs import launch, store
from omc.engine.runs.options import Caller
from omc.engine.runs.prepare import Prepared
from omc.engine.spec import Spec

START_PATIENCE_SECONDS = 60
WAKE_MARGIN_SECONDS = 2
POLL_SECONDS = 1
REFUSED = "\nIt could not be resumed: "


def start(prepared: Prepared) -> RunResult:
    """The spec goes through a pipe, since its stored form has no secrets."""
    run_id = prepared.spec.id
    _spawn(run_id, {"spec": prepared.spec.to_json(), "warnings": prepared.warnings})
    deadline = time.monotonic() + START_PATIENCE_SECONDS
    while not db.execute("SELECT 1 FROM runs WHERE id = ?", run_id):
        if (told := _log(run_id).read_text(errors="replace").strip()) or time.monotonic() > deadline:
            raise OmcError(f"The run did not start. {told[-1000:]}")
        time.sleep(0.02)
    return store.result_of(run_id)


def resume(run_id: str, answer: str = "", at: float = 0) -> None:
    """At that time, unless someone has done something else with the run by then."""
    _spawn(run_id, {"answer": answer, "at": at})


def _spawn(run_id: str, orders: dict[str, object]) -> None:
    _log(run_id).parent.mkdir(parents=True, exist_ok=True)
    with _log(run_id).open("a") as log:
        spawn_detached(
            "omc.engine.runs.detached", run_id, stdin=json.dumps(orders), stdout=subprocess.DEVNULL, stderr=log
        )


def _log(run_id: str) -> Path:
    return run_dir(run_id) / "driver.log"


def _main(run_id: str) -> None:
    orders, caller = json.load(sys.stdin), Caller(is_detached=True)
    signal.signal(signal.SIGTERM, lambda *_: caller.stop.set())
    if "spec" in orders:
        spec = Spec.from_json(orders["spec"])
        learn_dotenv(spec.place.workspace)
        launch.start(Prepared(spec, orders["warnings"]), caller)
        return
    while at := orders["at"]:
        run = store.stored_result(run_id) if run_dir(run_id).exists() else None
        if not run or (run.status, run.resumes_at) != ("paused", at):
            return
        if time.time() > at + WAKE_MARGIN_SECONDS:
            break
        if caller.stop.wait(POLL_SECONDS):
            return
    try:
        launch.resume(run_id, orders["answer"], {"cwd": store.stored_result(run_id).workspace}, caller)
    except OmcError as error:
        _record_refusal(run_id, error)


def _record_refusal(run_id: str, error: OmcError) -> None:
    """Nobody reads this process's output. A run that has another owner has gone on after all."""
    with suppress(UsageError), store.owned(run_id, patience=0):
        if not store.hosts_loop(run_id):
            run = store.without_owner(store.stored_result(run_id))
            reason = f"{run.reason.partition(REFUSED)[0]}{REFUSED}{redact(str(error))}"
            store.save_outcome(store.spec_of(run_id), run.model_copy(update={"reason": reason, "resumes_at": None}))


if __name__ == "__main__":
    try:
        _main(sys.argv[1])
    except OmcError as error:
        sys.exit(str(error))
