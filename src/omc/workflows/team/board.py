"""Decides which of a team's tasks may start, and in which order.

A task may start when those that it needs have landed, and no task in progress shares its files. The one with the
longest chain of tasks waiting for it goes first.
"""

import re
from bisect import insort
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from omc.plans.plan import Plan, Task

WILDCARD = re.compile(r"[*?]+|\{.*?\}")


@dataclass(eq=False)
class TaskState:
    """A task, and how far it has come."""

    task: Task
    rank: tuple[int, int]
    """Lower goes first."""
    commit: str | None = None
    """Its files so far."""
    onto: str = ""
    """The head of the merge queue that those files build on."""
    member: str = ""
    """Who had its last turn."""
    conversation: str | None = None
    feedback: str = ""
    conflicted: tuple[str, ...] = ()
    """The files that went back to its author with conflict markers."""
    summary: str = ""
    """What its author said at the end of the last turn."""
    rejections: list[str] = field(default_factory=list)
    """The reason for each time that the merge queue sent it back."""
    failed_turns: int = 0
    """How many turns in a row ended with a failure of the worker."""
    is_empty: bool = False
    """Whether merging it changed nothing."""


class TaskBoard:
    def __init__(self, plan: Plan) -> None:
        ordered = plan.in_order()
        self._needed_by: dict[str, list[str]] = defaultdict(list)
        heights: dict[str, int] = {}
        for task in reversed(ordered):
            heights[task.id] = 1 + max((heights[later] for later in self._needed_by[task.id]), default=0)
            for need in set(task.needs):
                self._needed_by[need].append(task.id)
        self.entries = {task.id: TaskState(task, (-heights[task.id], place)) for place, task in enumerate(ordered)}
        self._missing = {task.id: set(task.needs) for task in ordered}
        self._ready = sorted((entry for entry in self.entries.values() if not entry.task.needs), key=_priority)
        self._holding_files: dict[str, TaskState] = {}

    def startable(self) -> Iterator[TaskState]:
        """The tasks that may start now, best first. The caller may `take` each as it comes."""
        for entry in list(self._ready):
            others = (other for other in self._holding_files.values() if other is not entry)
            if not any(overlap(a, b) for other in others for a in entry.task.files for b in other.task.files):
                yield entry

    def take(self, entry: TaskState) -> None:
        self._ready.remove(entry)
        if entry.task.files:
            self._holding_files[entry.task.id] = entry

    def put_back(self, entry: TaskState) -> None:
        insort(self._ready, entry, key=_priority)

    def give_up(self, entry: TaskState) -> None:
        self._holding_files.pop(entry.task.id, None)

    def land(self, entry: TaskState) -> None:
        self._holding_files.pop(entry.task.id, None)
        for later in self._needed_by[entry.task.id]:
            self._missing[later].discard(entry.task.id)
            if not self._missing[later]:
                self.put_back(self.entries[later])

    def missing(self, entry: TaskState) -> list[str]:
        """The tasks that it needs and that have not landed."""
        return sorted(self._missing[entry.task.id])


def overlap(first: str, second: str) -> bool:
    """Whether some file could match both of these paths or globs. In doubt, it says yes."""
    first, second = (path.removeprefix("./").rstrip("/") for path in (first, second))
    first_pieces, second_pieces = WILDCARD.split(first), WILDCARD.split(second)
    if len(first_pieces) > 1 and len(second_pieces) > 1:
        short_start, long_start = sorted([first_pieces[0], second_pieces[0]], key=len)
        short_end, long_end = sorted([first_pieces[-1].lstrip("/"), second_pieces[-1].lstrip("/")], key=len)
        return long_start.startswith(short_start) and long_end.endswith(short_end)
    return _reaches(first_pieces, second) or _reaches(second_pieces, first)


def _reaches(pieces: list[str], path: str) -> bool:
    """Whether a pattern, given as the pieces between its wildcards, matches the path or lies inside it."""
    if len(pieces) == 1:
        return f"{pieces[0]}/".startswith(f"{path}/")
    glob = "*".join(pieces).replace("/*/", "/*").replace("[", "[[]")
    return pieces[0].startswith(f"{path}/") or fnmatchcase(path, glob)


def _priority(entry: TaskState) -> tuple[bool, tuple[int, int]]:
    """Work that was sent back comes first, since it holds its files."""
    return not entry.commit, entry.rank
