"""The four ways in which the trial has a task done."""

import os
import shlex
import subprocess
from dataclasses import dataclass

from tasks import CHECK, TIME_LIMIT, git

import omc
from omc.agents.workers import find_worker
from omc.agents.workers.contract import Access, Job
from omc.config.load import load
from omc.core.output import Log
from omc.core.process import Supervisor
from omc.project.place import locate


@dataclass
class Work:
    status: str
    code: str
    calls: int
    """Turns of an agent, authors and reviewers alike."""
    cost_usd: float | None


def alone(folder, task, options):
    """One turn with nothing but the goal. A turn that ends has reported the task as done."""
    reply = _one_turn(folder, task, options, 1)
    return Work(reply.failure or "done", (folder / "task.py").read_text(), 1, reply.cost_usd)


def plain_loop(folder, task, options, calls):
    """Tries again from the start until the visible tests pass, or its calls are used up."""
    costs, has_passed = [], False
    while len(costs) < calls and not has_passed:
        git(folder, "reset", "--hard")
        git(folder, "clean", "-fdx")
        costs.append(_one_turn(folder, task, options, len(costs) + 1).cost_usd)
        has_passed = _visible_tests_pass(folder)
    cost = None if None in costs else sum(costs)
    return Work("done" if has_passed else "failed", (folder / "task.py").read_text(), len(costs), cost)


def omc_run(folder, task, options, attempts=None):
    turns = []

    def count(event):
        if event.kind == "step" and event.text.endswith("is at work"):
            turns.append(event)

    workers = {"worker": options.worker, "reviewer": options.worker}
    limits = {"max_iterations": options.max_iterations, "attempts": attempts}
    run = omc.run(task.goal, cwd=folder, checks=[CHECK], on_event=count, **workers, **limits)
    return Work(run.status, git(folder, "show", f"{run.commit or 'HEAD'}:task.py"), len(turns), run.cost_usd)


def _one_turn(folder, task, options, number):
    worker = find_worker(options.worker, load(locate(folder)).config, folder)
    with Log(folder.with_name(f"{folder.name}-{number}.log")) as log:
        given = {"cwd": folder, "env": dict(os.environ), "level": "workspace", "model": options.model, "timeout": 1800}
        access = Access(runners=["python -m pytest", "pytest"])
        return worker.run(
            Job("executor", "", task.goal, supervisor=Supervisor("trial"), log=log, access=access, **given)
        )


def _visible_tests_pass(folder):
    git(folder, "checkout", "test_task.py")
    try:
        return not subprocess.run(shlex.split(CHECK), cwd=folder, capture_output=True, timeout=TIME_LIMIT).returncode
    except subprocess.TimeoutExpired:
        return False
