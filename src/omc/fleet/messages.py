"""The messages that go through Temporal. They hold no config, environment variable or URL.

Stored runs and Temporal's history hold these field names.
"""

import json
import zlib
from typing import Annotated, Self

from pydantic import StringConstraints

from omc.agents.instructions import Instructions
from omc.agents.roster import Role
from omc.config.schema import Level
from omc.core.record import Record
from omc.core.redact import Masker
from omc.core.text import map_strings
from omc.engine.result import EventKind
from omc.engine.steps import DoTask, Work
from omc.git.refs import run_ref
from omc.models.spending import Spend

TASK_TYPE = "omc-task"
"""The name of the workflow and of its one activity."""
PRESENCE_QUEUE = "omc/machines"
"""A queue that never holds a task. A machine polls it so that it is listed even while all of its slots are busy."""
MAX_BYTES = 1_900_000  # Temporal refuses a payload of 2 MB

Commit = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40,64}$")]
Word = Annotated[str, StringConstraints(pattern=r"^[0-9a-z][0-9a-z-]*$")]


def heartbeat_interval(timeout: float) -> float:
    """The seconds between an attempt's heartbeats. Temporal Cloud bills each one."""
    return max(timeout / 10, 1)


def task_queue(repository: str, worker: str) -> str:
    return f"omc/{repository}/{worker}"


class Message(Record):
    """A record that travels as compressed JSON, with secrets masked."""

    def packed(self) -> bytes:
        return zlib.compress(json.dumps(map_strings(self.model_dump(), Masker().mask)).encode())

    @classmethod
    def unpacked(cls, data: bytes) -> Self:
        return cls.from_json(zlib.decompress(data))


class TaskRequest(Message):
    """Asks for one attempt at a task, by whichever machine takes it."""

    run: Word
    number: Word
    """The number of the run's turn and that of the attempt, as in `3-1`."""
    sent: Commit
    """The commit at `ref` until the machine pushes its work there. Each commit of the step is reachable from it."""
    sealed: str = ""
    """The secrets behind the brief's placeholders, encrypted. See sealing.py."""
    base: Commit
    lfs_since: Commit | None = None
    """The LFS files that changed since this commit or tree were uploaded for the task. None if there are none."""
    start: str
    package_folders: tuple[str, ...]
    step: DoTask
    role: Role
    instructions: Instructions = Instructions()
    budget: float | None
    needs_price: bool = True
    """Whether a worker with no known price must refuse a budget. The default cost limit refuses none."""

    @property
    def id(self) -> str:
        return f"omc-{self.run}-{self.number}"

    @property
    def ref(self) -> str:
        return f"{refs_of(self.run)}{self.number}"


def refs_of(run_id: str) -> str:
    """The prefix of a run's refs on the remote."""
    return run_ref(run_id, "fleet/")


class Progress(Message):
    """What a machine sends with each heartbeat."""

    machine: str = ""
    events: tuple[tuple[EventKind, str], ...] = ()
    activity: str = ""
    log_end: str = ""
    log_length: int = 0
    spending: tuple[Spend, ...] = ()


class Report(Message):
    """The outcome of one attempt."""

    progress: Progress = Progress()
    work: Work | None = None
    """None if the request was cancelled before a machine took it, or if there is an error."""
    error: str = ""
    cost_usd: float | None = 0
    """The attempt's cost, even if its work could not be delivered."""
    cut_short: bool = False
    """Whether the attempt was stopped before its agent had finished."""
    has_lfs_files: bool = False
    """Whether the work changes LFS files, whose content is then on the remote."""
    is_silent: bool = False
    """Whether its machine stopped answering. It may still push what its agent has written."""

    @classmethod
    def of_lost_worker(cls, error: str, last: Progress | None) -> Self:
        """The report for a machine that stopped answering. What it had spent by its last heartbeat counts."""
        last = last or Progress()
        cost = sum(spend.cost_usd or 0 for spend in last.spending)
        return cls(progress=last, error=error, cost_usd=cost, is_silent=True)


class Machine(Record):
    """Describes one `omc fleet worker` process. Its JSON is that process's identity in Temporal."""

    name: str
    repository: str
    workers: tuple[str, ...]
    slots: int
    permissions: Level
