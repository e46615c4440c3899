"""The fleet as a run's `TaskBackend`: what is checked before the run, and tidied after it."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from omc.core.errors import OmcError, UsageError
from omc.core.text import some
from omc.engine.steps import Work
from omc.execution.context import RunContext
from omc.execution.tasks import TaskRunner, task_ref
from omc.fleet import tries
from omc.fleet.coordinator import FleetTasks
from omc.fleet.messages import refs_of
from omc.fleet.remote import Remote, RemoteError, Withdrawn, find_remote, with_grace
from omc.fleet.settings import Settings
from omc.fleet.temporal.dispatch import Dispatcher


@contextmanager
def opened(context: RunContext) -> Iterator[Callable[[RunContext], TaskRunner]]:
    spec = context.spec
    if not (spec.place.has_git and context.repository.commit_id("HEAD")):
        raise UsageError("A fleet needs a git repository with a commit, and a remote that every machine can push to.")
    if spec.uncommitted:
        raise UsageError(
            f"A fleet would publish your uncommitted files to the remote: {some(spec.uncommitted)}. "
            "Commit, stash or ignore them first."
        )
    settings, remote = _settings_and_remote(context)
    remote.require_access()

    def tasks(drivers: RunContext) -> TaskRunner:
        nonlocal context
        context = drivers
        return FleetTasks(dispatcher, remote, context)

    with Dispatcher(settings, spec.id) as dispatcher:
        _untidy(context).parent.mkdir(exist_ok=True)
        _untidy(context).touch()
        try:
            yield tasks
        finally:
            try:
                _sweep(context, remote.watched_by(with_grace(context.supervisor)))
            except RemoteError as error:
                context.tell("warning", f"{error} `omc clean {spec.id}` removes the run's refs later.")


def abandon(context: RunContext) -> None:
    if not _untidy(context).exists():
        return
    settings, remote = _settings_and_remote(context)
    out, untold = tries.still_out(context.spec.id), ""
    try:
        try:
            if out:
                with Dispatcher(settings, context.spec.id) as dispatcher, ThreadPoolExecutor(len(out)) as pool:
                    tasks = FleetTasks(dispatcher, remote, replace(context, stopping=lambda: True))
                    list(pool.map(tasks.collect, out, out.values()))
        except UsageError as error:
            untold = str(error)
            for file, each in out.items():
                _salvage(context, remote, each).save(file)
        _sweep(context, remote)
    except OmcError as error:
        raise OmcError(
            f"The run's tasks on the fleet are not tidied up. Try `omc clean {context.spec.id}` later. {error}"
        ) from None
    if untold:
        raise OmcError(
            f"The run's refs are removed and its work is kept, but its agents could not be told to stop. {untold}"
        )


def _salvage(context: RunContext, remote: Remote, lost: tries.Tries) -> tries.Tries:
    """Without a report, what the machine has pushed is only something for the next try to go on from."""
    assert lost.out
    order, git, work = lost.out, context.repository, lost.work
    own = context.ref(task_ref(order.step.task))
    with suppress(Withdrawn):
        remote.fetch(f"+{order.ref}:{own}", known=order.sent)
        if (commit := git("rev-parse", own)) != order.sent:
            work = Work(worker=str(order.role.worker), commit=commit, tree=git.tree_of(commit))
    return lost.model_copy(update={"out": None, "ended": lost.ended + 1, "work": work})


def _settings_and_remote(context: RunContext) -> tuple[Settings, Remote]:
    assert context.spec.remote_tasks
    settings = Settings.model_validate(context.spec.remote_tasks.settings)
    return settings, find_remote(context.repository.root, settings.remote, context.supervisor)


def _sweep(context: RunContext, remote: Remote) -> None:
    """A try that is still out keeps its ref, for a resume to find."""
    if not _untidy(context).exists():
        return
    kept = {each.out.ref for each in tries.still_out(context.spec.id).values() if each.out}
    if spent := set(remote.refs(refs_of(context.spec.id))) - kept:
        remote.push(*(f":{ref}" for ref in spent))
    if not kept:
        _untidy(context).unlink()


def _untidy(context: RunContext) -> Path:
    """It exists while the remote may hold refs of the run."""
    return tries.tries_dir(context.spec.id) / "untidy"
