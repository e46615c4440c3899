"""Runs a task, which starts from a commit and ends in one, on this machine or through a `TaskBackend`."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib import import_module
from typing import Protocol, cast

from omc.core.text import slug
from omc.engine.spec import Spec
from omc.engine.steps import DoTask, Work
from omc.execution.context import RunContext
from omc.execution.environments.restore import Keep
from omc.execution.leftovers import save_before_reuse
from omc.execution.services.data_files import with_files_of_services
from omc.execution.turns import Turn, TurnRunner
from omc.execution.work import commit_message
from omc.git.snapshot import snapshot_tree

BACKENDS = {"fleet": "omc.fleet.backend"}
"""The module of each backend. Runs store only the name, so that the module can move."""


class TaskRunner(Protocol):
    def run(self, step: DoTask, turn: Turn) -> Work:
        """Does the task, and leaves its commit in the run's repository. Each member calls it in its own thread."""


class TaskBackend(Protocol):
    """A place for tasks other than this machine. The spec names it, so whoever owns the run next finds it again."""

    def opened(self, context: RunContext) -> AbstractContextManager[Callable[[RunContext], TaskRunner]]:
        """Connects for as long as the run is driven. Raises UsageError if the backend cannot be used."""

    def abandon(self, context: RunContext) -> None:
        """Stops the tasks that a dead owner left at work there, keeps their work, and tidies up."""


def backend_of(spec: Spec) -> TaskBackend | None:
    return cast(TaskBackend, import_module(BACKENDS[spec.remote_tasks.backend])) if spec.remote_tasks else None


def abandon_tasks(context: RunContext) -> None:
    if (backend := backend_of(context.spec)) and context.repository.root.is_dir():
        backend.abandon(context)


def task_ref(task: str) -> str:
    """The name, under the run's refs, of the ref that holds a task's latest work."""
    return f"tasks/{slug(task)}-{hashlib.sha256(task.encode()).hexdigest()[:6]}"


class LocalTasks:
    """Runs each task in its member's worktree on this machine."""

    def __init__(self, context: RunContext) -> None:
        self._context, self._turns = context, TurnRunner(context)

    def run(self, step: DoTask, turn: Turn) -> Work:
        context, checkout = self._context, self._context.checkout(step.part)
        # A step that was cut short finds its files as it left them.
        if not (checkout.is_ready and checkout.state.batch.partition(":")[0] == step.name):
            save_before_reuse(context, checkout)
            checkout.ensure(step.commit)
            checkout.update(batch="")
            checkout.switch_to(step.commit)
            keep = Keep([path for package in step.packages for path in package.keeps], builds=True)
            self._turns.installer(checkout).install(step.packages, step.commit, turn.number, keep)
            checkout.update(batch=turn.key)
        reply = self._turns.run_in(checkout, step, turn)
        git = context.repository
        left_out = [*checkout.state.kept, *with_files_of_services(step.left_out, context.spec.id, checkout.path)]
        tree = snapshot_tree(checkout.git, step.onto, left_out)
        message = commit_message(context.spec.id, context.spec.goal) if step.is_whole_goal else f"{step.task}\n"
        commit = step.onto if tree == git.tree_of(step.onto) else git.commit(tree, [step.onto], message)
        context.set_ref(task_ref(step.task), commit)
        return Work(**dict(reply), commit=commit, tree=tree)
