"""A project's durable task list, for agents that keep track of their own work."""

import json
import re
from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Literal

from omc.core import db
from omc.core.errors import UsageError
from omc.core.record import Record
from omc.core.redact import redact
from omc.core.text import one_line, plain, some

TaskStatus = Literal["pending", "in_progress", "completed", "deleted"]
OPEN = ("pending", "in_progress")
DESCRIPTION_LIMIT = 20_000


class ListedTask(Record):
    number: int
    subject: str
    description: str
    status: TaskStatus = "pending"
    needs: tuple[int, ...]
    conversation: str
    owner: str = ""

    @property
    def id(self) -> str:
        return _id(self.number)


class TaskList:
    def __init__(self, project: str, conversation: str) -> None:
        self._project, self._conversation = project, conversation

    def all(self) -> dict[int, ListedTask]:
        rows = db.execute("SELECT * FROM tasks WHERE project = ? ORDER BY number", self._project)
        return {row["number"]: ListedTask(**{**row, "needs": json.loads(row["needs"])}) for row in rows}

    def get(self, name: str) -> ListedTask:
        number = re.fullmatch(r"(?:T-?|#)?(\d{1,9})", name.strip(), re.I)
        task = self.all().get(int(number[1])) if number else None
        if not task:
            raise UsageError(f"There is no task {one_line(name)}.")
        return task

    def create(self, subject: str, description: str, blocked_by: Iterable[str]) -> ListedTask:
        if not subject.strip():
            raise UsageError("A task needs a subject.")
        with db.transaction():
            needs = tuple(self.get(name).number for name in blocked_by)
            number = max(self.all(), default=0) + 1
            given = {"number": number, "subject": subject, "description": description, "needs": needs}
            return self._save(ListedTask.model_validate(given | {"conversation": self._conversation}))

    def update(self, name: str, agent: str, changes: dict[str, str], add_blocked_by: Sequence[str]) -> ListedTask:
        """Changes a task. Setting `in_progress` claims it, and of several agents that try at once one gets it."""
        with db.transaction():
            task, tasks = self.get(name), self.all()
            needs = tuple(dict.fromkeys([*task.needs, *(self.get(other).number for other in add_blocked_by)]))
            try:
                TopologicalSorter({n: t.needs for n, t in tasks.items()} | {task.number: needs}).prepare()
            except CycleError as error:
                raise UsageError(f"That makes a cycle: {' -> '.join(map(_id, error.args[1]))}.") from None
            status = changes.get("status")
            waiting = [tasks[number].id for number in needs if tasks[number].status in OPEN]
            if waiting and status in ("in_progress", "completed"):
                raise UsageError(f"{task.id} is blocked by {some(waiting)}.")
            if status == "in_progress":
                if task.status == "completed" or (task.status == "in_progress" and task.owner != agent):
                    raise UsageError(
                        f"{task.id} is {task.status} already, by {task.owner}. To take it, set it to pending first."
                    )
                changes = changes | {"owner": agent, "conversation": self._conversation}
            return self._save(task.model_copy(update={**changes, "needs": needs}))

    def lines(self, tasks: Iterable[ListedTask]) -> list[str]:
        still_open = {number for number, task in self.all().items() if task.status in OPEN}

        def line(task: ListedTask) -> str:
            waiting = some(_id(number) for number in task.needs if number in still_open)
            text = f"{task.id} [{task.status}] {task.subject}"
            if waiting:
                text += f" (blocked by {waiting})"
            if task.conversation != self._conversation:
                text += " (from another conversation)"
            return text

        return list(map(line, tasks))

    def own(self) -> list[ListedTask]:
        """The tasks of this conversation."""
        return [
            task for task in self.all().values() if task.conversation == self._conversation and task.status != "deleted"
        ]

    def _save(self, task: ListedTask) -> ListedTask:
        if len(task.description) > DESCRIPTION_LIMIT:
            raise UsageError(f"A task's description may have {DESCRIPTION_LIMIT:,} characters.")
        texts = one_line(redact(task.subject), 200), redact(plain(task.description))
        db.execute(
            "REPLACE INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            *(self._project, task.number, *texts, task.status, json.dumps(task.needs), task.conversation, task.owner),
        )
        return self.all()[task.number]


def _id(number: int) -> str:
    return f"T-{number:03}"
