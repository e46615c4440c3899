"""Goes on with a run in this process, with or without a reply from the user, and drives it until it stops again."""

from contextlib import ExitStack

from omc.core import loops
from omc.engine.result import RunResult
from omc.execution import inbox
from omc.execution.context import RunContext
from omc.project.place import locate
from omc.runs import follow_up, store, unused_options
from omc.runs.actions import with_work_saved
from omc.runs.assign_roles import require_workers
from omc.runs.billing import billing_lines
from omc.runs.caller import Caller
from omc.runs.dead_owner import clean_up_after_last_owner
from omc.runs.driver import Driver
from omc.runs.lifecycle import drive_until_it_stops, lock_checkout_if_in_place, open_task_backend
from omc.runs.prepare_resume import reopen, with_present_settings
from omc.runs.request import ResumeRequest
from omc.runs.restart import replay_or_restart
from omc.runs.settings import settings_for
from omc.runs.start_summary import bills_of, remote_parts


def resume_run(request: ResumeRequest, caller: Caller) -> RunResult:
    """No finished step is done again. Without a reply, a run that has succeeded only gives its stored result."""
    run_id = store.find(locate(request.cwd), request.run_id)
    answer = inbox.validated(request.answer)
    if request.is_reply:
        inbox.refuse_the_runs_own_agents(run_id)
    store.require_stopped(run_id)
    with store.owned(run_id):
        earlier, spec = store.stored_result(run_id), store.spec_of(run_id)
        clean_up_after_last_owner(run_id, spec.place.git())
        store.require_workspace(spec.id, spec.place)
        if earlier.status in store.FINAL and not request.is_reply:
            unused_options.refuse_for_an_ended_run(request, earlier)
            return earlier
        unused_options.refuse_for_resume(request, spec)

        _, loaded = settings_for(request.overrides, spec.place)
        changes = {
            "host": None,  # a headless worker is the author from now on
            "began_in_host": spec.began_in_host or bool(spec.host),
            "apply": spec.apply or bool(request.apply),
            "needs_costs": bool(loaded.config.max_cost) if request.max_cost else spec.needs_costs,
        }
        spec = with_present_settings(spec, loaded, request.overrides, request.checks).model_copy(update=changes)

        with lock_checkout_if_in_place(spec), ExitStack() as backend:
            replayed = replay_or_restart(spec)
            follows_up = follow_up.is_needed(request, earlier, replayed)
            if follows_up:
                earlier = with_work_saved(RunContext(spec))
            spec = follow_up.prepare(request, earlier, replayed.state) if follows_up else replayed.state.spec
            new_max_cost = loaded.config.max_cost if request.max_cost else None
            require_workers(spec.roles, spec.config, spec.place.workspace, new_max_cost, remote_parts(spec))
            caller = backend.enter_context(open_task_backend(spec, caller))
            loops.update(run_id, state="ended")
            if follows_up:
                follow_up.begin(spec, earlier, request.renews_limits)
                replayed, answer = replay_or_restart(spec), ""
            limits, remarks = reopen(replayed, loaded, answer, request.overrides, request.renews_limits)
            driver = Driver(spec, limits, caller)
            driver.tell("started", f"Run {spec.id} ({spec.workflow}) goes on")
            if replayed.warning:
                driver.tell("warning", replayed.warning)
            for remark in (*billing_lines(bills_of(spec), limits.max_cost), *remarks):
                driver.tell("info", remark)
            return drive_until_it_stops(driver, caller, is_resumed=True)
