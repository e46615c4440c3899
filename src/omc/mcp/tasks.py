"""Tools for the project's task list."""

from typing import TYPE_CHECKING, Literal

from omc.core.text import progress_bar
from omc.mcp.caller import Caller
from omc.mcp.registry import tool

if TYPE_CHECKING:
    from omc.plans.task_list import TaskList

MAX_LISTED = 200


@tool("TaskCreate")
def create(caller: Caller, subject: str, description: str = "", blockedBy: tuple[str, ...] = ()) -> str:
    """Add a task to the project's list, which outlives the conversation. blockedBy names tasks to finish first."""
    tasks = _tasks(caller)
    return tasks.lines([tasks.create(subject, description, blockedBy)])[0]


@tool("TaskUpdate")
def update(
    caller: Caller,
    id: str,
    status: Literal["pending", "in_progress", "completed", "deleted"] | None = None,
    subject: str | None = None,
    description: str | None = None,
    addBlockedBy: tuple[str, ...] = (),
) -> str:
    """Change a task. in_progress claims it, and fails if another agent has it or it is blocked."""
    tasks = _tasks(caller)
    given = {"status": status, "subject": subject, "description": description}
    changes = {name: value for name, value in given.items() if value is not None}
    task = tasks.update(id, caller.agent or caller.conversation, changes, addBlockedBy)
    return f"{tasks.lines([task])[0]}\n{_progress(tasks)}"


@tool("TaskList", read_only=True)
def listing(caller: Caller) -> str:
    """List this conversation's tasks, and those that others left open in this project."""
    from omc.plans.task_list import OPEN

    tasks = _tasks(caller)
    own = tasks.own()
    listed = [*own, *(task for task in tasks.all().values() if task.status in OPEN and task not in own)]
    listed.sort(key=lambda task: task.status not in OPEN)
    rest = [f"and {len(listed) - MAX_LISTED} more"] if len(listed) > MAX_LISTED else []
    return "\n".join([_progress(tasks), *tasks.lines(listed[:MAX_LISTED]), *rest]).strip() or "There are no tasks."


@tool("TaskGet", read_only=True)
def get(caller: Caller, id: str) -> str:
    """Read one task with its description."""
    tasks = _tasks(caller)
    task = tasks.get(id)
    return f"{tasks.lines([task])[0]}\n{task.description}".strip()


def _tasks(caller: Caller) -> "TaskList":
    from omc.plans.task_list import TaskList

    return TaskList(caller.settings["project"], caller.conversation)


def _progress(tasks: "TaskList") -> str:
    own = tasks.own()
    return progress_bar(sum(task.status == "completed" for task in own), len(own)) if own else ""
