"""The dashboard's list of runs, and its actions on a run."""

from omc.core.errors import OmcError
from omc.core.text import count
from omc.execution import inbox
from omc.runs import detached, manage, overview, store
from omc.web.routes import PAGE_SIZE, Done, Page, Visit, action, page

STATUSES = {"": "All"} | {
    name: name.capitalize() for name in ("unfinished", "failed", "unverified", "verified", "done", "cancelled")
}


@page("/")
def listing(visit: Visit) -> Page:
    status, number = visit.choice("status", list(STATUSES)), visit.number("page")
    is_search = bool(visit["q"].strip() or status or number)
    runs = overview.search(visit.project, visit["q"], status, PAGE_SIZE + 1, number * PAGE_SIZE)
    glance = None if is_search else overview.glance(visit.project)
    ready = overview.ready_to_apply(visit.project) if glance else []
    shown_above = {run.id for run in (*glance.waiting, *glance.working, *ready)} if glance else set()
    context = {
        "runs": [run for run in runs[:PAGE_SIZE] if run.id not in shown_above],
        "has_more": len(runs) > PAGE_SIZE,
    }
    return Page("runs", context | {"glance": glance, "ready": ready, "statuses": STATUSES.items()}, 1)


@page("/waiting")
def badge(_: Visit) -> str:
    glance = overview.glance()
    if not glance.waiting:
        return ""
    return f"{len(glance.waiting)}+" if glance.is_cut else str(len(glance.waiting))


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
    written = manage.apply(visit["id"], force=bool(visit["force"]))
    run = written.run
    return Done(f"Applied {count(len(written.paths), 'file')} to {run.workspace}.", undo=f"/runs/{run.id}/revert")


@action("/runs/{id}/revert")
def undo(visit: Visit) -> Done:
    run = manage.undo(store.stored_result(visit["id"]).id).run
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
    detached.resume(visit["id"], visit["answer"])
    return Done("The run goes on.")
