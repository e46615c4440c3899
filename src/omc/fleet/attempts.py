"""The coordinator's file for each remote task, so that a resumed run neither loses nor repeats an attempt."""

from pathlib import Path

from omc.core.files import write_atomically
from omc.core.paths import run_dir
from omc.core.record import Record
from omc.engine.steps import Work
from omc.fleet.messages import TaskRequest


class AttemptHistory(Record):
    """What is known of a task's attempts so far. Stored runs hold these field names."""

    ended: int = 0
    """How many attempts are over."""
    out: TaskRequest | None = None
    """The attempt that was sent, and whose report has not been collected yet."""
    work: Work | None = None
    """The latest work that was delivered."""
    is_finished: bool = False
    costs: tuple[float | None, ...] = ()
    """The cost of each attempt, or None where it is unknown."""
    steering: str = ""
    """All messages that the user has sent to the task."""
    messages: dict[int, str] = {}
    """The same by their numbers."""
    news: str = ""
    """The messages that no agent has been given yet."""

    @property
    def known_cost(self) -> float:
        return sum(cost for cost in self.costs if cost is not None)

    def with_message(self, text: str, all_so_far: dict[int, str]) -> "AttemptHistory":
        """Adds a message from the user, which reopens a task that was finished."""
        steering = f"{self.steering}\n{text}".strip()
        news = f"{self.news}\n{text}".strip()
        changes = {"steering": steering, "messages": dict(all_so_far), "news": news, "is_finished": False}
        return self.model_copy(update=changes)

    def save(self, file: Path) -> "AttemptHistory":
        write_atomically(file, self.to_json(exclude_defaults=True))
        return self


def state_folder(run_id: str) -> Path:
    return run_dir(run_id) / "fleet"


def load(file: Path) -> AttemptHistory:
    return AttemptHistory.from_json(file.read_bytes()) if file.exists() else AttemptHistory()


def pending(run_id: str) -> dict[Path, AttemptHistory]:
    """The run's tasks that have an uncollected attempt, by their file."""
    histories = {file: load(file) for file in state_folder(run_id).glob("*.json")}
    return {file: history for file, history in histories.items() if history.out}
