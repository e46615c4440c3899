"""Small tasks, each done by one bare attempt and by omc, and then judged by tests that neither saw.

With an agent and your own login:   python benchmarks/trial/run.py --worker claude --model haiku
With a model that calls no tools:   python benchmarks/trial/run.py --url http://127.0.0.1:11434/v1 --model NAME

What the model writes is run on this machine.
"""

import argparse
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path

import omc
from omc.agents.workers import find_worker
from omc.agents.workers.contract import Access, Job
from omc.config.load import load
from omc.core.output import Log
from omc.core.process import Supervisor
from omc.project.place import locate
from omc.turns.asking import blocked_by
from omc.turns.brief_parts import BLOCKED_INSTRUCTION

HERE = Path(__file__).parent
TASKS = tomllib.loads((HERE / "tasks.toml").read_text())
CHECK = "python -m pytest -q --tb=short -p no:cacheprovider"


@dataclass
class Attempt:
    status: str
    code: str
    cost_usd: float | None
    seconds: float = 0.0
    solved: bool = False

    @property
    def says_done(self):
        return self.status in ("done", "verified")


def git(folder, *arguments):
    identity = ["-c", "user.name=Trial", "-c", "user.email=trial@example.invalid", "-c", "commit.gpgSign=false"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, capture_output=True, text=True).stdout


def project(folder, task):
    folder.mkdir(parents=True)
    tests = "".join(f"\n\ndef test_{number}():\n    assert {claim}\n" for number, claim in enumerate(task["visible"]))
    name = task["start"].removeprefix("def ").partition("(")[0]
    (folder / "task.py").write_text(task["start"])
    (folder / "test_task.py").write_text(f"from task import {name}\n{tests}")
    (folder / ".gitignore").write_text("__pycache__/\n")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(folder, *arguments)
    return folder


def holds(code, claims):
    program = "\n".join([code, *(f"assert {claim}" for claim in claims)])
    try:
        return subprocess.run([sys.executable, "-I", "-c", program], capture_output=True, timeout=10).returncode == 0
    except subprocess.TimeoutExpired:
        return False


def bare(folder, task, options):
    """The goal and the same way out as omc gives. An attempt that does not take it has reported the task as done."""
    worker = find_worker(options.worker, load(locate(folder)).config, folder)
    with Log(folder.parent / "bare.log") as log:
        given = {"cwd": folder, "env": dict(os.environ), "level": "workspace", "model": options.model, "timeout": 1800}
        access, brief = Access(runners=["python -m pytest", "pytest"]), f"{task['goal']}\n\n{BLOCKED_INSTRUCTION}"
        reply = worker.run(Job("executor", "", brief, supervisor=Supervisor("bare"), log=log, access=access, **given))
    status = reply.failure or ("blocked" if blocked_by(reply.text) else "done")
    return Attempt(status, (folder / "task.py").read_text(), reply.cost_usd)


def with_omc(folder, task, options):
    workers = {"worker": options.worker, "reviewer": options.worker}
    run = omc.run(task["goal"], cwd=folder, checks=[CHECK], max_iterations=options.max_iterations, **workers)
    return Attempt(run.status, git(folder, "show", f"{run.commit or 'HEAD'}:task.py"), run.cost_usd)


def summary(attempts):
    costs = [attempt.cost_usd for attempt in attempts]
    return {
        "solved": sum(attempt.solved for attempt in attempts),
        "reported as done": sum(attempt.says_done for attempt in attempts),
        "wrongly reported as done": sum(attempt.says_done and not attempt.solved for attempt in attempts),
        "cost": "no price" if None in costs else f"${sum(costs):.2f}",
        "time": f"{sum(attempt.seconds for attempt in attempts):.0f} s",
    }


def trial(folder, options):
    os.environ["OMC_STATE_DIR"] = str(folder / "state")
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    os.environ.update({f"OMC_MODEL_{tier}": options.model for tier in ("HAIKU", "SONNET", "OPUS")})
    if options.url:
        options.worker, os.environ["XDG_CONFIG_HOME"] = "whole-files", str(folder)
        command = [sys.executable, str(HERE / "whole_files.py"), options.url, options.model]
        (folder / "oh-my-crew").mkdir()
        (folder / "oh-my-crew/config.jsonc").write_text(json.dumps({"workers": {"whole-files": {"command": command}}}))
    attempts = {bare: [], with_omc: []}
    for name in options.tasks or TASKS:
        task, claims = TASKS[name], TASKS[name]["visible"] + TASKS[name]["hidden"]
        assert holds(task["solution"], claims) and not holds(task["start"], task["visible"]), f"{name} is unsound"
        for way, made in attempts.items():
            began = time.monotonic()
            made.append(attempt := way(project(folder / name / way.__name__, task), task, options))
            attempt.seconds, attempt.solved = time.monotonic() - began, holds(attempt.code, claims)
            print(
                f"{name:12}{way.__name__:10}{attempt.status:12}{'solved' if attempt.solved else 'not solved'}",
                flush=True,
            )
    plain, gated = map(summary, attempts.values())
    print(f"\n{f'Of {len(attempts[bare])} tasks':28}{'bare':>10}{'omc':>10}")
    for row in plain:
        print(f"{row:28}{plain[row]:>10}{gated[row]:>10}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=f"of {', '.join(TASKS)}; by default all")
    who = parser.add_mutually_exclusive_group(required=True)
    who.add_argument("--worker", help="one of omc's workers")
    who.add_argument("--url", help="the base URL of an OpenAI-compatible server")
    parser.add_argument("--model", required=True, help="for the author and the reviewer")
    parser.add_argument("--max-iterations", type=int, default=3)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new folder for the projects and logs")
    given = parser.parse_args()
    if unknown := set(given.tasks) - set(TASKS):
        parser.error(f"there is no task named {', '.join(unknown)}")
    with tempfile.TemporaryDirectory(prefix="omc-trial-") as scratch:
        if given.keep:
            given.keep.mkdir()
        trial((given.keep or Path(scratch)).resolve(), given)
