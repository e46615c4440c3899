"""A plan: tasks, and the order in which they can be done."""

import posixpath
import re
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from omc.config.section import Text, Texts, without_nul
from omc.core.record import Record
from omc.toolchains import kind_of
from omc.toolchains.commands import MAX_CHECK_LENGTH
from omc.toolchains.model import Check

MAX_TASKS = 2000
Command = Annotated[str, Field(max_length=MAX_CHECK_LENGTH), AfterValidator(without_nul)]


class Task(Record):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: Text
    description: Text
    needs: Texts = Field(default=[], description="Ids of the tasks whose results this one requires.")
    files: Texts = Field(default=[], description="Paths or globs that it will change.")
    checks: list[Command] = Field(default=[], description="Plain test-runner commands that prove it. Usually one.")

    @model_validator(mode="before")
    @classmethod
    def _with_single_check(cls, given: Any) -> Any:
        """Stored runs have one `check`, and models often write that."""
        if not isinstance(given, dict):
            return given
        values = (given.get("check"), given.get("checks"))
        checks = [each for value in values for each in (value if isinstance(value, list) else [value]) if each]
        return given | {"checks": checks}


def _known_size(given: object) -> str:
    """Another tool's plan may have a `size` of its own, and a model may leave the form's placeholder in."""
    word = str(given).strip().lower()
    return word if word in ("large", "risky") else "small"


class Plan(Record):
    summary: str = Field(default="", description="The approach, and why it was chosen.")
    tasks: Annotated[list[Task], Field(min_length=1, max_length=MAX_TASKS)]
    acceptance: Texts = Field(default=[], description="What a user can observe once the whole goal is met.")
    changes_code: bool = Field(default=True, description="true, or false if the goal is only a question or a review.")
    size: Annotated[Literal["small", "large", "risky"], BeforeValidator(_known_size)] = "small"
    """The planner's own estimate. Its prompt says what each means."""
    done: SkipJsonSchema[list[str]] = []
    """The ids and titles of the tasks that the plan's file marks as finished."""

    def with_advice(self, advice: str) -> "Plan":
        """Adds what its reviewers said to the summary, which every author of a task is given."""
        if not advice:
            return self
        summary = f"{self.summary}\n\nAdvice from the reviews of this plan:\n{advice}"
        return self.model_copy(update={"summary": summary.strip()})

    def without_duplicates(self) -> "Plan":
        """Merges tasks with the same description and files, so that no two workers are given the same job."""
        first_id_of_job: dict[tuple[str, ...], str] = {}
        kept_id = {}
        for task in self.in_order():
            kept_id[task.id] = first_id_of_job.setdefault((task.description, *task.files), task.id)
        tasks = []
        for task in self.tasks:
            if kept_id[task.id] == task.id:
                tasks.append(task.model_copy(update={"needs": [kept_id[need] for need in task.needs]}))
        return self.model_copy(update={"tasks": tasks})

    @model_validator(mode="after")
    def _is_a_graph(self) -> Self:
        ids: set[str] = set()
        for task in self.tasks:
            if task.id in ids:
                raise ValueError(f"two tasks have the id {task.id}")
            ids.add(task.id)
        for task in self.tasks:
            if unknown := [need for need in task.needs if need not in ids]:
                raise ValueError(f"the task {task.id} needs {unknown[0]}, which is not in the plan")
        try:
            self.in_order()
        except CycleError as error:
            raise ValueError(f"the tasks need each other in a cycle: {' -> '.join(error.args[1])}") from None
        return self

    @property
    def done_ids(self) -> list[str]:
        return [each.partition(": ")[0] for each in self.done]

    @property
    def folders(self) -> tuple[str, ...]:
        """The folders of the tasks' files. A name without a dot is taken for a folder itself."""
        paths = (posixpath.normpath(file) for task in self.tasks for file in task.files)
        return tuple(sorted({posixpath.dirname(path) if re.search(r"[.*][^/]*$", path) else path for path in paths}))

    def in_order(self) -> list[Task]:
        """The tasks in the order in which they are written, except that a task waits for those that it needs."""
        position = {task.id: number for number, task in enumerate(self.tasks)}
        graph = TopologicalSorter({task.id: task.needs for task in self.tasks})
        graph.prepare()
        ready: list[int] = []
        ordered = []
        while graph.is_active():
            ready = sorted([*ready, *(position[name] for name in graph.get_ready())])
            ordered.append(self.tasks[ready.pop(0)])
            graph.done(ordered[-1].id)
        return ordered


def own_checks(task: Task) -> list[Check]:
    return list(map(plan_check, task.checks))


def plan_check(command: str) -> Check:
    return Check(command=command, kind=kind_of(command), origin="plan")
