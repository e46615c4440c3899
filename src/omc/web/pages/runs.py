"""The list of runs, and what can be done to one."""

import json
import tempfile
import time
from contextlib import suppress

from omc.base.detach import spawn_detached
from omc.base.errors import OmcError, UsageError
from omc.base.paths import run_dir
from omc.base.text import count
from omc.engine.execution import inbox
from omc.engine.runs import manage, overview, store
from omc.web.routes import PAGE_SIZE, Done, Page, Visit, action, page
from omc.web.timeline import events_file

STATUSES = {"": "All"} | {
    name: name.capitalize() for name in ("unfinished", "failed", "unverified", "verified", "done", "cancelled")
}
RESUME_PATIENCE_SECONDS = 60


@page("/")
def listing(visit: Visit) -> Page:
    status, number = visit.choice("status", list(STATUSES)), visit.number("page")
    is_search = bool(visit["q"].strip() or status or number)
    runs = overview.search(visit.project, visit["q"], status, PAGE_SIZE + 1, number * PAGE_SIZE)
    glance = None if is_search else overview.glance(visit.project)
    ready = overview.ready_to_apply(visit.project) if glance else []
    above = {run.id for run in (*glance.waiting, *glance.working, *ready)} if glance else set()
    context = {"runs": [run for run in runs[:PAGE_SIZE] if run.id not in above], "has_more": len(runs) > PAGE_SIZE}
    return Page("runs", context | {"glance": glance, "ready": ready, "statuses": STATUSES.items()}, 1)


@page("/waiting")
def badge(_: Visit) -> str:
    glance = overview.glance()
    return f"{len(glance.waiting)}{'+' * glance.is_cut}" if glance.waiting else ""


@action("/runs/{id}/cancel")
def cancel(visit: Visit) -> Done:
    run = manage.cancel(store.stored_result(visit["id"]).id)
    if run.status != "cancelled":
        return Done(f"The run had ended already: {run.status}.")
    return Done("Cancelled." + (f" Its work is on {run.branch}." if run.branch else ""))


@action("/runs/{id}/apply")
def apply(visit: Visit) -> Done:
    if store.stored_result(visit["id"]).commit != visit["commit"]:
        raise OmcError("Nothing was applied: the run's work has changed since you saw it. Look at it again.")
    run = manage.apply(visit["id"])
    return Done(f"Applied {count(len(run.changed_files), 'file')} to {run.workspace}.", undo=f"/runs/{run.id}/revert")


@action("/runs/{id}/revert")
def revert(visit: Visit) -> Done:
    run = manage.revert(store.stored_result(visit["id"]).id)
    return Done(f"Took the change out of {run.workspace}.")


@action("/runs/{id}/dismiss")
def dismiss(visit: Visit) -> Done:
    run_id = store.stored_result(visit["id"]).id
    overview.dismiss(run_id, not visit["undo"])
    return Done("It is back.") if visit["undo"] else Done("Dismissed.", undo=f"/runs/{run_id}/dismiss?undo=1")


@action("/runs/{id}/tell")
def tell(visit: Visit) -> Done:
    manage.tell(visit["id"], visit["task"], inbox.checked(visit["text"]))
    return Done("Sent. An agent that is at work stops, and goes on with your message.")


@action("/runs/{id}/resume")
def resume(visit: Visit) -> Done:
    """Through `omc resume` in a process of its own, so that the run outlives the dashboard and a refusal is seen."""
    run = store.result_of(visit["id"])
    if run.status in ("running", "verified", "done"):
        raise UsageError(f"There is nothing to resume: the run is {run.status}.")
    events = events_file(run.id)
    events.parent.mkdir(parents=True, exist_ok=True)
    events.touch()
    size, deadline = events.stat().st_size, time.monotonic() + RESUME_PATIENCE_SECONDS
    with (
        tempfile.NamedTemporaryFile("r") as told,
        open(told.name, "w") as out,
        (run_dir(run.id) / "driver.log").open("a") as log,
    ):
        arguments = ("resume", run.id, "--json", f"--answer={inbox.checked(visit['answer'])}")
        spawn_detached("omc", *arguments, stdout=out.fileno(), stderr=log)
        said = ""
        while events.stat().st_size == size:
            with suppress(ValueError, KeyError):
                raise UsageError(json.loads(said := said + told.read())["error"])
            if time.monotonic() > deadline:
                raise OmcError(f"The run has not gone on yet. See {log.name}.")
            time.sleep(0.05)
    return Done("The run goes on.")
