"""The Python API. Bad input raises UsageError; a run that does not succeed is a result like any other."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from typing import TypedDict, Unpack

from omc.core.errors import OmcError, UsageError, nearest
from omc.engine.result import Event, RunResult
from omc.fleet.settings import FleetOptions, split_fleet_options
from omc.project.place import locate
from omc.pull_requests.request import PublishRequest
from omc.pull_requests.start import publish_run
from omc.runs import actions, store
from omc.runs.caller import Caller
from omc.runs.prepare import prepare
from omc.runs.request import ResumeRequest, RunRequest
from omc.runs.resume import resume_run
from omc.runs.start import start_run
from omc.runs.undo import last_applied

__all__ = [
    "Event",
    "OmcError",
    "RunResult",
    "UsageError",
    "apply",
    "pr",
    "reply",
    "resume",
    "run",
    "run_async",
    "undo",
    "verify",
]

Listener = Callable[[Event], None] | None


class CommonOptions(TypedDict, total=False):
    """The keywords that `run`, `verify` and `resume` all take. Each is the request's field of that name."""

    cwd: str | PathLike[str]
    checks: Sequence[str]
    max_iterations: int | str | None
    max_cost: float | str | None
    max_time: float | str | None


class VerifyOptions(CommonOptions, total=False):
    protect: Sequence[str]
    allow_failing: Sequence[str]
    pages: Sequence[str]
    require_proof: bool | None
    consensus: bool | None
    worker: str | None
    reviewer: str | None
    routing: str | None


class Options(VerifyOptions, FleetOptions, total=False):
    workflow: str | None
    plan: str | PathLike[str] | None
    role: str | None
    category: str | None
    model: str | None
    permissions: str | None
    team: str | None
    attempts: int | str | None
    evaluator: str | None
    minimize: bool
    start_from: str | None
    fresh: bool
    in_place: bool
    apply: bool


class ResumeOptions(CommonOptions, total=False):
    permissions: str | None
    reviewer: str | None
    attempt: int | None
    apply: bool


class PrOptions(TypedDict, total=False):
    cwd: str | PathLike[str]
    watch: bool
    base: str | None
    remote: str | None
    draft: bool
    template: str | None
    message: str | None
    signoff: bool
    no_verify: bool
    include_local: bool
    force: bool
    interval: float | None
    max_iterations: int | str | None
    max_cost: float | str | None
    max_time: float | str | None


def run(task: str = "", *, on_event: Listener = None, **options: Unpack[Options]) -> RunResult:
    """Takes the task through a workflow, as `omc run` does."""
    return _run(task, options, Caller(on_event))


async def run_async(task: str = "", *, on_event: Listener = None, **options: Unpack[Options]) -> RunResult:
    """Like `run`. `on_event` is called in the event loop, and cancelling the awaiting task cancels the run."""
    loop = asyncio.get_running_loop()

    def pass_on(event: Event) -> None:
        if on_event:
            loop.call_soon_threadsafe(on_event, event)

    caller = Caller(pass_on)
    running = loop.run_in_executor(None, _run, task, options, caller)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        caller.stop.set()
        with suppress(OmcError):
            await running
        raise


def verify(
    *, base: str | None = None, goal: str | None = None, on_event: Listener = None, **options: Unpack[VerifyOptions]
) -> RunResult:
    """Runs the gate on the present checkout, as `omc verify` does."""
    _refuse_unknown(options, VerifyOptions.__annotations__)
    return start_run(prepare(RunRequest(kind="verify", task=goal or "", base=base, **options)), Caller(on_event))


def resume(run_id: str, answer: str = "", *, on_event: Listener = None, **options: Unpack[ResumeOptions]) -> RunResult:
    """Goes on with a run, as `omc resume` does."""
    _refuse_unknown(options, ResumeOptions.__annotations__)
    return resume_run(ResumeRequest(run_id=run_id, answer=answer, **options), Caller(on_event))


def reply(
    run_id: str,
    text: str = "",
    *,
    waive: Sequence[int] = (),
    on_event: Listener = None,
    **options: Unpack[ResumeOptions],
) -> RunResult:
    """Answers a blocked run or follows up an ended one, as `omc reply` does. With `waive`, the text is the reason."""
    _refuse_unknown(options, ResumeOptions.__annotations__)
    if not text.strip() and options.get("attempt") is None:
        raise UsageError("The reply is empty.")
    return resume_run(ResumeRequest(run_id=run_id, answer=text, waive=waive, **options), Caller(on_event))


def pr(run_id: str | None = None, *, on_event: Listener = None, **options: Unpack[PrOptions]) -> RunResult:
    """Pushes the run's change and opens or updates its pull request, as `omc pr` does, or raises OmcError."""
    _refuse_unknown(options, PrOptions.__annotations__)
    return publish_run(PublishRequest(run_id=run_id, **options), Caller(on_event))


def apply(run_id: str, *, force: bool = False) -> RunResult:
    """Brings the run's change into the working files, or raises OmcError and changes nothing.

    A run that is neither verified nor reviewed needs `force`.
    """
    return actions.apply(store.find(locate(), run_id), force).run


def undo(run_id: str | None = None, *, cwd: str | PathLike[str] = ".") -> RunResult:
    """Takes back what the last apply wrote, as `omc undo` does, or raises OmcError and changes nothing."""
    place = locate(cwd)
    return actions.undo(store.find(place, run_id) if run_id else last_applied(place)).run


def _run(task: str, options: Options, caller: Caller) -> RunResult:
    _refuse_unknown(options, Options.__annotations__)
    remote_tasks, other_options = split_fleet_options(options)
    return start_run(prepare(RunRequest(task=task, remote_tasks=remote_tasks, **other_options)), caller)


def _refuse_unknown(options: Mapping[str, object], known: Mapping[str, object]) -> None:
    for name in options.keys() - known.keys():
        hint = f" Did you mean {guess}?" if (guess := nearest(name, known)) else ""
        raise TypeError(f"There is no option named {name}.{hint}")
