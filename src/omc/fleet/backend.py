"""The fleet as a run's `Venue`: what is checked before the run, and tidied after it."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from omc.core.errors import OmcError, UsageError
from omc.core.text import some
from omc.engine.steps import Work
from omc.execution.context import Bench
from omc.execution.tasks import TaskRunner, task_ref
from omc.fleet import tries
from omc.fleet.coordinator import FleetTasks
from omc.fleet.messages import refs_of
from omc.fleet.remote import Remote, RemoteError, Withdrawn, find_remote, with_grace
from omc.fleet.settings import Settings
from omc.fleet.temporal.dispatch import Dispatcher


@contextmanager
def opened(bench: Bench) -> Iterator[Callable[[Bench], TaskRunner]]:
    spec = bench.spec
    if not (spec.place.has_git and bench.repository.commit_id("HEAD")):
        raise UsageError("A fleet needs a git repository with a commit, and a remote that every machine can push to.")
    if spec.uncommitted:
        raise UsageError(
            f"A fleet would publish your uncommitted files to the remote: {some(spec.uncommitted)}. "
            "Commit, stash or ignore them first."
        )
    settings, remote = _settings_and_remote(bench)
    remote.require_access()

    def tasks(drivers: Bench) -> TaskRunner:
        nonlocal bench
        bench = drivers
        return FleetTasks(dispatcher, remote, bench)

    with Dispatcher(settings, spec.id) as dispatcher:
        _untidy(bench).parent.mkdir(exist_ok=True)
        _untidy(bench).touch()
        try:
            yield tasks
        finally:
            try:
                _sweep(bench, remote.watched_by(with_grace(bench.supervisor)))
            except RemoteError as error:
                bench.tell("warning", f"{error} `omc clean {spec.id}` removes the run's refs later.")


def abandon(bench: Bench) -> None:
    if not _untidy(bench).exists():
        return
    settings, remote = _settings_and_remote(bench)
    out, untold = tries.still_out(bench.spec.id), ""
    try:
        try:
            if out:
                with Dispatcher(settings, bench.spec.id) as dispatcher, ThreadPoolExecutor(len(out)) as pool:
                    tasks = FleetTasks(dispatcher, remote, replace(bench, stopping=lambda: True))
                    list(pool.map(tasks.collect, out, out.values()))
        except UsageError as error:
            untold = str(error)
            for file, each in out.items():
                _salvage(bench, remote, each).save(file)
        _sweep(bench, remote)
    except OmcError as error:
        raise OmcError(
            f"The run's tasks on the fleet are not tidied up. Try `omc clean {bench.spec.id}` later. {error}"
        ) from None
    if untold:
        raise OmcError(
            f"The run's refs are removed and its work is kept, but its agents could not be told to stop. {untold}"
        )


def _salvage(bench: Bench, remote: Remote, lost: tries.Tries) -> tries.Tries:
    """Without a report, what the machine has pushed is only something for the next try to go on from."""
    assert lost.out
    order, git, work = lost.out, bench.repository, lost.work
    own = bench.ref(task_ref(order.step.task))
    with suppress(Withdrawn):
        remote.fetch(f"+{order.ref}:{own}", known=order.sent)
        if (commit := git("rev-parse", own)) != order.sent:
            work = Work(worker=str(order.role.worker), commit=commit, tree=git.tree_of(commit))
    return lost.model_copy(update={"out": None, "ended": lost.ended + 1, "work": work})


def _settings_and_remote(bench: Bench) -> tuple[Settings, Remote]:
    assert bench.spec.elsewhere
    settings = Settings.model_validate(bench.spec.elsewhere.settings)
    return settings, find_remote(bench.repository.root, settings.remote, bench.supervisor)


def _sweep(bench: Bench, remote: Remote) -> None:
    """A try that is still out keeps its ref, for a resume to find."""
    if not _untidy(bench).exists():
        return
    kept = {each.out.ref for each in tries.still_out(bench.spec.id).values() if each.out}
    if spent := set(remote.refs(refs_of(bench.spec.id))) - kept:
        remote.push(*(f":{ref}" for ref in spent))
    if not kept:
        _untidy(bench).unlink()


def _untidy(bench: Bench) -> Path:
    """It exists while the remote may hold refs of the run."""
    return tries.tries_dir(bench.spec.id) / "untidy"
