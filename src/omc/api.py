"""The Python front door. Bad input raises UsageError; a run that does not succeed is a result like any other."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Unpack

from omc.core.errors import OmcError, UsageError, nearest
from omc.engine.result import Event, RunResult
from omc.fleet.settings import FleetOptions, remote_tasks
from omc.hosts.briefing import with_knowledge
from omc.project.place import locate
from omc.runs import launch, manage, store
from omc.runs.options import Caller, GateOptions, ResumeOptions, RunOptions
from omc.runs.prepare import prepare_run
from omc.runs.prepare_verify import prepare_verify
from omc.runs.undo import last_applied

__all__ = ["Event", "OmcError", "RunResult", "UsageError", "apply", "resume", "run", "run_async", "undo", "verify"]

Listener = Callable[[Event], None] | None


class Options(RunOptions, FleetOptions):
    pass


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
    *, base: str | None = None, goal: str | None = None, on_event: Listener = None, **options: Unpack[GateOptions]
) -> RunResult:
    """Runs the gate on the present checkout, as `omc verify` does."""
    _refuse_unknown(options, GateOptions.__annotations__)
    return launch.start(prepare_verify(base, goal, options), Caller(on_event))


def resume(run_id: str, answer: str = "", *, on_event: Listener = None, **options: Unpack[ResumeOptions]) -> RunResult:
    """Goes on with a run, as `omc resume` does."""
    _refuse_unknown(options, ResumeOptions.__annotations__)
    return launch.resume(run_id, answer, options, Caller(on_event))


def apply(run_id: str, *, force: bool = False) -> RunResult:
    """Brings the run's change into the working files, or raises OmcError and changes nothing.

    A run that is not verified needs `force`.
    """
    return manage.apply(store.find(locate(), run_id), force).run


def undo(run_id: str | None = None) -> RunResult:
    """Takes back what the last apply wrote, as `omc undo` does, or raises OmcError and changes nothing."""
    place = locate()
    return manage.undo(store.find(place, run_id) if run_id else last_applied(place)).run


def _run(task: str, options: Options, caller: Caller) -> RunResult:
    _refuse_unknown(options, Options.__annotations__)
    return launch.start(with_knowledge(prepare_run(task, options, remote_tasks(options))), caller)


def _refuse_unknown(options: Mapping[str, object], known: Mapping[str, object]) -> None:
    for name in options.keys() - known.keys():
        hint = f" Did you mean {guess}?" if (guess := nearest(name, known)) else ""
        raise TypeError(f"There is no option named {name}.{hint}")
