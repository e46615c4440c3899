"""All that goes through Temporal. No config, variable or URL is among it."""

import json
import zlib
from typing import Annotated, Self

from pydantic import StringConstraints

from omc.agents.roster import Role
from omc.config.schema import Level
from omc.core.record import Record
from omc.core.redact import Masker
from omc.core.text import map_strings
from omc.engine.result import EventKind
from omc.engine.steps import DoTask, Work
from omc.models.spending import Spend

TASK_TYPE = "omc-task"
"""The name of the workflow and of its one activity."""
PRESENCE_QUEUE = "omc/machines"
"""It never holds a task. A machine polls it to be seen, also while all of its slots are taken."""
MAX_BYTES = 1_900_000  # Temporal refuses a payload of 2 MB

Commit = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40,64}$")]
Word = Annotated[str, StringConstraints(pattern=r"^[0-9a-z][0-9a-z-]*$")]


def task_queue(repository: str, worker: str) -> str:
    return f"omc/{repository}/{worker}"


class Message(Record):
    def packed(self) -> bytes:
        return zlib.compress(json.dumps(map_strings(self.model_dump(), Masker().mask)).encode())

    @classmethod
    def unpacked(cls, data: bytes) -> Self:
        return cls.from_json(zlib.decompress(data))


class Order(Message):
    """One try at a task, by whichever machine takes it."""

    run: Word
    number: Word
    sent: Commit
    """What the order's ref holds until the machine moves it to its work. It reaches each commit of the step."""
    sealed: str = ""
    """The secrets behind the brief's placeholders, encrypted. See sealing.py."""
    base: Commit
    start: str
    package_folders: tuple[str, ...]
    step: DoTask
    role: Role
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
    return f"refs/omc/{run_id}/fleet/"


class Progress(Message):
    machine: str = ""
    events: tuple[tuple[EventKind, str], ...] = ()
    activity: str = ""
    log_end: str = ""
    log_length: int = 0
    spending: tuple[Spend, ...] = ()


class Report(Message):
    progress: Progress = Progress()
    work: Work | None = None
    """None if the order was called off before a machine took it, or if there is an error."""
    error: str = ""
    cost_usd: float | None = 0
    """Also of work that could not be delivered."""
    cut_short: bool = False

    @classmethod
    def of_silence(cls, error: str, last: Progress | None) -> Self:
        """What the machine had spent by its last heartbeat still counts."""
        last = last or Progress()
        return cls(progress=last, error=error, cost_usd=sum(spend.cost_usd or 0 for spend in last.spending))


class Machine(Record):
    """A worker process. This is its identity in Temporal."""

    name: str
    repository: str
    workers: tuple[str, ...]
    slots: int
    permissions: Level
