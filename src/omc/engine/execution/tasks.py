"""Does a task from a commit, and gives a commit. This is all that the engine knows of where tasks are done."""

import hashlib
from typing import Protocol

from omc.base.snapshot import snapshot_tree
from omc.base.text import slug
from omc.engine.execution.bench import Bench
from omc.engine.execution.turns import Turn, TurnRunner
from omc.engine.steps import DoTask, Work


class TaskRunner(Protocol):
    def run(self, step: DoTask, turn: Turn) -> Work:
        """Is called from many threads at once, one for each seat. The commit must be in the run's repository."""


class LocalTasks:
    def __init__(self, bench: Bench) -> None:
        self._bench, self._turns = bench, TurnRunner(bench)

    def run(self, step: DoTask, turn: Turn) -> Work:
        bench, checkout = self._bench, self._bench.checkout(step.part)
        # A step that was cut short finds its files as it left them.
        if not (checkout.is_ready and checkout.state.batch == turn.key):
            checkout.reset(step.commit, [path for package in step.packages for path in package.keeps])
            checkout.update(batch=turn.key)
        reply = self._turns.run_in(checkout, step, turn)
        git = bench.repository
        tree = snapshot_tree(checkout.git, step.onto, [*checkout.state.kept, *step.left_out])
        commit = step.onto if tree == git.tree_of(step.onto) else git.commit(tree, [step.onto], f"{step.task}\n")
        bench.keep(f"tasks/{slug(step.task)}-{hashlib.sha256(step.task.encode()).hexdigest()[:6]}", commit)
        return Work(**dict(reply), commit=commit, tree=tree)
