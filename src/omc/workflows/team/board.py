"""Which task may start: those that it needs have landed, and none at work shares its files. Longest path first."""

import re
from bisect import insort
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from omc.plans.plan import Plan, Task


@dataclass(eq=False)
class TaskState:
    """A task, and how far it has come."""

    task: Task
    rank: tuple[int, int]
    commit: str | None = None
    """Its files so far."""
    onto: str = ""
    """The head of the queue that those files build on."""
    member: str = ""
    conversation: str | None = None
    feedback: str = ""
    conflicted: tuple[str, ...] = ()
    account: str = ""
    setbacks: list[str] = field(default_factory=list)
    unanswered: int = 0
    is_empty: bool = False


class TaskBoard:
    def __init__(self, plan: Plan) -> None:
        ordered = plan.in_order()
        self._needed_by: dict[str, list[str]] = defaultdict(list)
        heights: dict[str, int] = {}
        for task in reversed(ordered):
            heights[task.id] = 1 + max((heights[later] for later in self._needed_by[task.id]), default=0)
            for need in set(task.needs):
                self._needed_by[need].append(task.id)
        self.cards = {task.id: TaskState(task, (-heights[task.id], place)) for place, task in enumerate(ordered)}
        self._missing = {task.id: set(task.needs) for task in ordered}
        self._ready = sorted((card for card in self.cards.values() if not card.task.needs), key=_priority)
        self._holding_files: dict[str, TaskState] = {}

    def startable(self) -> Iterator[TaskState]:
        """The caller may `take` each as it comes."""
        for card in list(self._ready):
            others = (other for other in self._holding_files.values() if other is not card)
            if not any(overlap(a, b) for other in others for a in card.task.files for b in other.task.files):
                yield card

    def take(self, card: TaskState) -> None:
        self._ready.remove(card)
        if card.task.files:
            self._holding_files[card.task.id] = card

    def put_back(self, card: TaskState) -> None:
        insort(self._ready, card, key=_priority)

    def give_up(self, card: TaskState) -> None:
        self._holding_files.pop(card.task.id, None)

    def land(self, card: TaskState) -> None:
        self._holding_files.pop(card.task.id, None)
        for later in self._needed_by[card.task.id]:
            self._missing[later].discard(card.task.id)
            if not self._missing[later]:
                self.put_back(self.cards[later])

    def missing(self, card: TaskState) -> list[str]:
        return sorted(self._missing[card.task.id])


def overlap(first: str, second: str) -> bool:
    """Whether some file could match both. In doubt, yes."""
    paths = [path.removeprefix("./").rstrip("/") for path in (first, second)]
    (start, *rest), (other_start, *other_rest) = parts = [re.split(r"[*?]+|\{.*?\}", path) for path in paths]
    if rest and other_rest:
        ends = sorted([rest[-1].lstrip("/"), other_rest[-1].lstrip("/")], key=len)
        return (start.startswith(other_start) or other_start.startswith(start)) and ends[1].endswith(ends[0])
    return any(
        f"{pieces[0]}{'' if len(pieces) > 1 else '/'}".startswith(f"{plain}/")
        or (len(pieces) > 1 and fnmatchcase(plain, "*".join(pieces).replace("/*/", "/*").replace("[", "[[]")))
        for pieces, plain in zip(parts, reversed(paths), strict=True)
    )


def _priority(card: TaskState) -> tuple[bool, tuple[int, int]]:
    """Work that was sent back comes first, since it holds its files."""
    return not card.commit, card.rank
