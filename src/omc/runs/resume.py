"""Resumes a stopped run in this process, and drives it until it stops again."""

from omc.core import loops
from omc.core.errors import UsageError
from omc.core.process import stop_orphans
from omc.engine.result import RunResult
from omc.execution import inbox
from omc.project.place import locate
from omc.runs import store, unused_options
from omc.runs.assign_roles import require_workers
from omc.runs.billing import billing_lines
from omc.runs.caller import Caller
from omc.runs.driver import Driver
from omc.runs.lifecycle import drive_until_it_stops, lock_checkout_if_in_place, open_task_backend
from omc.runs.prepare import settings_for
from omc.runs.prepare_resume import reopen, with_present_settings
from omc.runs.request import ResumeRequest
from omc.runs.restart import replay_or_restart
from omc.runs.start_summary import bills_of, remote_parts


def resume_run(request: ResumeRequest, caller: Caller) -> RunResult:
    """No finished step is done again. For a run that has succeeded already, this returns its stored result."""
    run_id = store.find(locate(request.cwd), request.run_id)
    answer = inbox.validated(request.answer)
    if store.hosts_loop(run_id):
        raise UsageError(f"The run {run_id} belongs to a conversation that is still open. Type `omc continue` there.")
    with store.owned(run_id):
        stop_orphans(run_id)
        earlier, spec = store.stored_result(run_id), store.spec_of(run_id)
        if not spec.place.workspace.is_dir():
            raise UsageError(f"The run {run_id} began in {spec.place.workspace}, which is gone.")
        if earlier.status in store.FINAL:
            unused_options.refuse_for_an_ended_run(request, earlier)
            return earlier
        unused_options.refuse_for_resume(request, spec)

        _, loaded = settings_for(request.overrides, spec.place)
        changes = {
            "host": None,  # a headless worker is the author from now on
            "began_in_host": spec.began_in_host or bool(spec.host),
            "apply": spec.apply or bool(request.apply),
        }
        spec = with_present_settings(spec, loaded, request.overrides, request.checks).model_copy(update=changes)
        new_max_cost = loaded.config.max_cost if request.max_cost else None
        require_workers(spec.roles, spec.config, spec.place.workspace, new_max_cost, remote_parts(spec))

        with lock_checkout_if_in_place(spec), open_task_backend(spec, caller) as caller:
            loops.update(run_id, state="ended")
            replayed = replay_or_restart(spec)
            spec = replayed.state.spec
            limits, remarks = reopen(replayed, loaded, answer, request.overrides)
            driver = Driver(spec, limits, caller)
            driver.tell("started", f"Run {spec.id} ({spec.workflow}) goes on")
            if replayed.warning:
                driver.tell("warning", replayed.warning)
            for remark in (*billing_lines(bills_of(spec), limits.max_cost), *remarks):
                driver.tell("info", remark)
            return drive_until_it_stops(driver, caller, is_resumed=True)
