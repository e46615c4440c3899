"""What omc remembers of a run's pull request. It is saved before each action that a crash must not repeat or lose."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from omc.core.errors import UsageError
from omc.core.files import write_atomically
from omc.core.paths import run_dir
from omc.core.record import Record
from omc.pull_requests.target import Target


class Wording(Record):
    """The words for one change: its commit's message, and the pull request's description."""

    subject: str
    body: str = ""
    description: str = ""
    """Empty if the pull request keeps the one that it has."""


class Round(Record):
    """A reply that the watch has decided on, until its result has been pushed and answered."""

    heading: str
    """The reply's first line, which no other reply of the run has."""
    subject: str
    """For the commit, if no model writes one."""
    tree: str
    """The files that the author was given."""
    iteration: int
    comments: tuple[str, ...] = ()
    jobs: tuple[str, ...] = ()
    head: str = ""
    """The commit on which those jobs failed."""


class State(Record):
    """Where a run is published, and what its watch has handled."""

    target: Target
    number: int | None = None
    signs_off: bool = False
    wording: Wording | None = None
    worded_tree: str = ""
    commit: str | None = None
    """The last commit that omc made. It may not have been pushed."""
    rounds: int = 0
    round: Round | None = None
    handled_comments: tuple[str, ...] = ()
    handled_failures: dict[str, str] = {}
    """For each CI job, the last commit whose failure the author was given."""
    tries: dict[str, int] = {}
    """For each CI job, how many replies it has cost since it last passed."""


def load(run_id: str) -> State | None:
    file = _file(run_id)
    return State.from_json(file.read_bytes()) if file.exists() else None


def save(run_id: str, state: State) -> None:
    write_atomically(_file(run_id), state.to_json())


@contextmanager
def locked(run_id: str) -> Iterator[None]:
    """Makes this the only `omc pr` of the run."""
    lock = FileLock(_file(run_id).with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UsageError(
            f"Another `omc pr` is at work on the run {run_id}. A watch pushes each result by itself."
        ) from None
    try:
        yield
    finally:
        lock.release()


def _file(run_id: str) -> Path:
    return run_dir(run_id) / "pull-request.json"
