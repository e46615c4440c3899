"""Acts on an existing run: cancels it, applies or undoes its change, or sends it a message."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from omc.core import loops
from omc.core.errors import OmcError, UsageError, unknown_name
from omc.engine.result import RunResult
from omc.execution import inbox
from omc.execution.context import RunContext
from omc.execution.tasks import abandon_tasks
from omc.execution.work import commit_work
from omc.project.place import Place
from omc.runs import store, write_log
from omc.runs.apply import Written, apply_work
from omc.runs.dead_owner import clean_up_after_last_owner
from omc.runs.delivery import deliver
from omc.runs.undo import undo_work

CANCEL_TIMEOUT_SECONDS = 30
UNFINISHED = ("running", "interrupted", "paused", "blocked")


def running_run_id(place: Place) -> str | None:
    """Returns the id of the project's running run, if it has one. Raises if it has several."""
    running = [run_id for run_id in store.ids(place) if store.has_owner(run_id) or store.hosts_loop(run_id)]
    if len(running) > 1:
        raise UsageError(f"Several runs are running. Name one: {', '.join(running)}.")
    return next(iter(running), None)


def cancel(run_id: str) -> RunResult:
    """Stops the run and those that it started, and waits for that. Its work so far stays on its branch."""
    store.request_cancel(run_id)
    loops.update(run_id, state="ended", note="The loop was cancelled.", untold=True, brief=None)
    deadline = time.monotonic() + CANCEL_TIMEOUT_SECONDS
    while store.has_owner(run_id):
        if time.monotonic() > deadline:
            raise OmcError(f"The run {run_id} was asked to stop, but has not yet. It may be waiting at its terminal.")
        time.sleep(0.05)
    with take_over(run_id) as (context, result):
        if result.status in UNFINISHED:
            result = result.model_copy(
                update={"status": "cancelled", "reason": "Stopped by the user.", "resumes_at": None}
            )
            store.save(result)
        abandon_tasks(context)
        return result


def apply(run_id: str, force: bool = False) -> Written:
    with _take_over_for_writing(run_id) as (context, result):
        return apply_work(context, result, force)


def undo(run_id: str) -> Written:
    with _take_over_for_writing(run_id) as (context, result):
        return undo_work(context, result)


def tell(run_id: str, task: str, text: str) -> None:
    """Sends a message to a task, or to all. A working author is stopped to read it; a later one finds it waiting."""
    result = store.result_of(run_id)
    if not inbox.validated(text).strip():
        raise UsageError("The message is empty.")
    if result.status not in UNFINISHED or store.spec_of(run_id).works_in_host_checkout:
        raise UsageError(f"No worker of the run {run_id} is there to be told: it is {result.status}.")
    statuses = {each.id: each.status for each in result.tasks}
    if task and task not in statuses:
        raise unknown_name("task", task, statuses)
    if statuses.get(task) in ("landed", "merging"):
        raise UsageError(f"The task {task} is finished already.")
    inbox.send(run_id, task, text)


def find_addressee(place: Place, names: Sequence[str]) -> tuple[str, str]:
    """Reads the `[RUN] [TASK]` of `omc team tell`, and returns the run's id and the task, which may be empty.

    A single name is a run if it has four characters or more and a run's id begins with it.
    """
    if len(names) == 2:
        return store.find(place, names[0]), names[1]
    name = names[0] if names else ""
    if len(name) >= 4 and any(run_id.startswith(name) for run_id in store.ids(None)):
        return store.find(place, name), ""
    return store.find(place, running_run_id(place)), name


@contextmanager
def _take_over_for_writing(run_id: str) -> Iterator[tuple[RunContext, RunResult]]:
    """Like `take_over`, but refuses a running run, and first finishes any interrupted write to the user's files."""
    store.require_not_running(run_id)
    write_log.recover_all()
    with take_over(run_id) as found:
        yield found


@contextmanager
def take_over(run_id: str) -> Iterator[tuple[RunContext, RunResult]]:
    """Becomes the run's owner. If the last owner died, ends the processes that it left and saves its work."""
    with store.owned(run_id, patience=10):
        context = RunContext(store.spec_of(run_id))
        clean_up_after_last_owner(run_id, context.repository)
        yield context, with_work_saved(context)


def with_work_saved(context: RunContext) -> RunResult:
    """The run's result, with the work of a last owner that died. The caller must own the run."""
    result = store.without_owner(store.stored_result(context.spec.id))
    if result.status == "interrupted" and context.repository.root.is_dir():
        result = deliver(context, result, commit_work(context).commit)
        store.save(result)
    return result
