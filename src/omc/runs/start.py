"""Starts a prepared run in this process, and drives it until it stops."""

from omc.engine.result import RunResult
from omc.runs import auto_clean, store
from omc.runs.build_result import initial_result
from omc.runs.caller import Caller
from omc.runs.driver import Driver
from omc.runs.lifecycle import drive_until_it_stops, lock_checkout_if_in_place, open_task_backend
from omc.runs.prepare import Prepared
from omc.runs.start_summary import summary_lines


def start_run(prepared: Prepared, caller: Caller) -> RunResult:
    spec = prepared.spec
    with lock_checkout_if_in_place(spec), store.owned(spec.id), open_task_backend(spec, caller) as caller:
        store.insert(spec, prepared.limits, initial_result(spec))
        driver = Driver(spec, prepared.limits, caller)
        driver.tell("started", f"Run {spec.id} ({spec.workflow})")
        for warning in prepared.warnings:
            driver.tell("warning", warning)
        for line in summary_lines(spec):
            driver.tell("info", line)
        auto_clean.clean_up_earlier_runs(driver.context)
        return drive_until_it_stops(driver, caller)
