"""What the coordinator keeps on disk about a task that is out, so that a resume neither loses nor repeats a try."""

from pathlib import Path

from omc.core.files import write_atomically
from omc.core.paths import run_dir
from omc.core.record import Record
from omc.engine.steps import Work
from omc.fleet.messages import Order


class Tries(Record):
    ended: int = 0
    out: Order | None = None
    """The try whose report has not been taken yet."""
    work: Work | None = None
    """The latest."""
    is_finished: bool = False
    costs: tuple[float | None, ...] = ()
    steering: str = ""
    """What the user has said to the task."""
    news: str = ""
    """The part of that which no agent has heard."""

    def save(self, file: Path) -> "Tries":
        write_atomically(file, self.to_json(exclude_defaults=True))
        return self


def tries_dir(run_id: str) -> Path:
    return run_dir(run_id) / "fleet"


def load(file: Path) -> Tries:
    return Tries.from_json(file.read_bytes()) if file.exists() else Tries()


def still_out(run_id: str) -> dict[Path, Tries]:
    return {file: tries for file in tries_dir(run_id).glob("*.json") if (tries := load(file)).out}
