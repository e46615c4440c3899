"""Does a task from a commit, and gives a commit. This is all that the engine knows of where tasks are done."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib import import_module
from typing import Protocol, cast

from omc.core.text import slug
from omc.engine.spec import Spec
from omc.engine.steps import DoTask, Work
from omc.execution.context import Bench
from omc.execution.leftovers import save_before_reuse
from omc.execution.turns import Turn, TurnRunner
from omc.git.snapshot import snapshot_tree


class TaskRunner(Protocol):
    def run(self, step: DoTask, turn: Turn) -> Work:
        """Is called from many threads at once, one for each seat. The commit must be in the run's repository."""


class Venue(Protocol):
    """A place for tasks other than this machine. The spec names it, so whoever owns the run next finds it again."""

    def opened(self, bench: Bench) -> AbstractContextManager[Callable[[Bench], TaskRunner]]:
        """For as long as the run is driven. Raises UsageError if the place cannot be used."""

    def abandon(self, bench: Bench) -> None:
        """Stops the tasks that a dead owner left at work there, keeps their work, and tidies up."""


def venue_of(spec: Spec) -> Venue | None:
    return cast(Venue, import_module(spec.elsewhere.venue)) if spec.elsewhere else None


def abandon_tasks(bench: Bench) -> None:
    if (venue := venue_of(bench.spec)) and bench.repository.root.is_dir():
        venue.abandon(bench)


def task_ref(task: str) -> str:
    """Under the run's refs, it holds the task's latest work."""
    return f"tasks/{slug(task)}-{hashlib.sha256(task.encode()).hexdigest()[:6]}"


class LocalTasks:
    def __init__(self, bench: Bench) -> None:
        self._bench, self._turns = bench, TurnRunner(bench)

    def run(self, step: DoTask, turn: Turn) -> Work:
        bench, checkout = self._bench, self._bench.checkout(step.part)
        # A step that was cut short finds its files as it left them.
        if not (checkout.is_ready and checkout.state.batch.partition(":")[0] == step.name):
            save_before_reuse(bench, checkout)
            checkout.reset(step.commit, [path for package in step.packages for path in package.keeps])
            checkout.update(batch=turn.key)
        reply = self._turns.run_in(checkout, step, turn)
        git = bench.repository
        tree = snapshot_tree(checkout.git, step.onto, [*checkout.state.kept, *step.left_out])
        commit = step.onto if tree == git.tree_of(step.onto) else git.commit(tree, [step.onto], f"{step.task}\n")
        bench.keep(task_ref(step.task), commit)
        return Work(**dict(reply), commit=commit, tree=tree)
