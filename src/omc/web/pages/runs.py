"""The dashboard's list of runs, and its actions on a run."""

from omc.core.errors import OmcError
from omc.core.text import count
from omc.execution import inbox
from omc.runs import actions, detached, queries, store
from omc.runs.request import ResumeRequest
from omc.web.line_comments import reply_with_comments
from omc.web.routes import PAGE_SIZE, ActionResult, Page, PageRequest, action, page

STATUSES = {"": "All"} | {
    name: name.capitalize()
    for name in ("unfinished", "failed", "unverified", "reviewed", "verified", "done", "cancelled")
}


@page("/")
def listing(request: PageRequest) -> Page:
    status, number = request.choice("status", list(STATUSES)), request.number("page")
    is_search = bool(request["q"].strip() or status or number)
    runs = queries.search(request.project, request["q"], status, PAGE_SIZE + 1, number * PAGE_SIZE)
    glance = None if is_search else queries.open_runs(request.project)
    ready = queries.ready_to_apply(request.project) if glance else []
    shown_above = {run.id for run in (*glance.waiting, *glance.working, *ready)} if glance else set()
    context = {
        "runs": [run for run in runs[:PAGE_SIZE] if run.id not in shown_above],
        "has_more": len(runs) > PAGE_SIZE,
    }
    return Page("runs", context | {"glance": glance, "ready": ready, "statuses": STATUSES.items()}, 1)


@page("/waiting")
def badge(_: PageRequest) -> str:
    glance = queries.open_runs()
    if not glance.waiting:
        return ""
    return f"{len(glance.waiting)}+" if glance.is_cut else str(len(glance.waiting))


@action("/runs/{id}/cancel")
def cancel(request: PageRequest) -> ActionResult:
    run = actions.cancel(store.stored_result(request["id"]).id)
    if run.status != "cancelled":
        return ActionResult(f"The run had ended already: {run.status}.")
    return ActionResult("Cancelled." + (f" Its work is on {run.branch}." if run.branch else ""))


@action("/runs/{id}/apply")
def apply(request: PageRequest) -> ActionResult:
    if store.stored_result(request["id"]).commit != request["commit"]:
        raise OmcError("Nothing was applied: the run's work has changed since you saw it. Look at it again.")
    written = actions.apply(request["id"], force=bool(request["force"]))
    run = written.run
    return ActionResult(
        f"Applied {count(len(written.paths), 'file')} to {run.workspace}.", undo=f"/runs/{run.id}/revert"
    )


@action("/runs/{id}/revert")
def undo(request: PageRequest) -> ActionResult:
    run = actions.undo(store.stored_result(request["id"]).id).run
    return ActionResult(f"Took the change out of {run.workspace}.")


@action("/runs/{id}/dismiss")
def dismiss(request: PageRequest) -> ActionResult:
    run_id = store.stored_result(request["id"]).id
    queries.dismiss(run_id, not request["undo"])
    return (
        ActionResult("It is back.")
        if request["undo"]
        else ActionResult("Dismissed.", undo=f"/runs/{run_id}/dismiss?undo=1")
    )


@action("/runs/{id}/tell")
def tell(request: PageRequest) -> ActionResult:
    actions.tell(request["id"], request["task"], inbox.validated(request["text"]))
    return ActionResult("Sent. An agent that is at work stops, and goes on with your message.")


@action("/runs/{id}/resume")
def resume(request: PageRequest) -> ActionResult:
    detached.resume(ResumeRequest(run_id=request["id"], answer=request["answer"]))
    return ActionResult("The run goes on.")


@action("/runs/{id}/reply")
def reply(request: PageRequest) -> ActionResult:
    text = reply_with_comments(request["answer"], request["comments"])
    run = detached.resume(ResumeRequest(run_id=request["id"], answer=text))
    return ActionResult("Sent. The run goes on.", go=f"/runs/{run.id}" if request["comments"] else "")


@action("/runs/{id}/waive")
def waive(request: PageRequest) -> ActionResult:
    number = request.number("finding")
    detached.resume(ResumeRequest(run_id=request["id"], answer=request["reason"], waive=[number]))
    return ActionResult(f"Finding {number} is waived. The gate goes on without it.")


@action("/runs/{id}/attempt")
def take_attempt(request: PageRequest) -> ActionResult:
    number = request.number("number")
    detached.resume(ResumeRequest(run_id=request["id"], attempt=number))
    return ActionResult(f"Attempt {number} goes through the gate.")
