"""The fleet as a `TaskBackend`: checks the repository and the remote before a run, and cleans up after it."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from omc.core.errors import OmcError, UsageError
from omc.core.text import some
from omc.execution.context import RunContext
from omc.execution.tasks import TaskRunner
from omc.fleet import attempts
from omc.fleet.coordinator import FleetTasks, salvage
from omc.fleet.messages import refs_of
from omc.fleet.remote import Remote, RemoteError, find_remote, with_grace_period
from omc.fleet.settings import Settings
from omc.fleet.temporal.dispatch import Dispatcher


@contextmanager
def opened(context: RunContext) -> Iterator[Callable[[RunContext], TaskRunner]]:
    """Connects to Temporal while the run is driven, and afterwards deletes the run's refs from the remote."""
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

    def make_runner(driver_context: RunContext) -> TaskRunner:
        nonlocal context
        context = driver_context
        return FleetTasks(dispatcher, remote, context)

    with Dispatcher(settings, spec.id) as dispatcher:
        _cleanup_marker(context).parent.mkdir(exist_ok=True)
        _cleanup_marker(context).touch()
        try:
            yield make_runner
        finally:
            try:
                _delete_remote_refs(context, remote.with_supervisor(with_grace_period(context.supervisor)))
            except RemoteError as error:
                context.tell("warning", f"{error} `omc clean {spec.id}` removes the run's refs later.")


def abandon(context: RunContext) -> None:
    """Cancels the attempts that a dead coordinator left running, keeps their work, and deletes the run's refs."""
    if not _cleanup_marker(context).exists():
        return
    settings, remote = _settings_and_remote(context)
    pending = attempts.pending(context.spec.id)
    stop_error = ""
    try:
        try:
            if pending:
                with Dispatcher(settings, context.spec.id) as dispatcher, ThreadPoolExecutor(len(pending)) as pool:
                    tasks = FleetTasks(dispatcher, remote, replace(context, stopping=lambda: True))
                    list(pool.map(tasks.collect, pending, pending.values()))
        except UsageError as error:
            stop_error = str(error)
            for file, history in pending.items():
                salvage(context, remote, history).save(file)
        _delete_remote_refs(context, remote)
    except OmcError as error:
        raise OmcError(
            f"The run's tasks on the fleet are not tidied up. Try `omc clean {context.spec.id}` later. {error}"
        ) from None
    if stop_error:
        raise OmcError(
            f"The run's refs are removed and its work is kept, but its agents could not be told to stop. {stop_error}"
        )


def _settings_and_remote(context: RunContext) -> tuple[Settings, Remote]:
    assert context.spec.remote_tasks
    settings = Settings.model_validate(context.spec.remote_tasks.settings)
    return settings, find_remote(context.repository.root, settings.remote, context.supervisor)


def _delete_remote_refs(context: RunContext, remote: Remote) -> None:
    """Deletes the run's refs from the remote, except those of pending attempts, which a resume needs."""
    if not _cleanup_marker(context).exists():
        return
    kept = {each.out.ref for each in attempts.pending(context.spec.id).values() if each.out}
    if spent := set(remote.refs(refs_of(context.spec.id))) - kept:
        remote.push(*(f":{ref}" for ref in spent))
    if not kept:
        _cleanup_marker(context).unlink()


def _cleanup_marker(context: RunContext) -> Path:
    """A file that exists for as long as the remote may hold refs of the run."""
    return attempts.state_folder(context.spec.id) / "untidy"
