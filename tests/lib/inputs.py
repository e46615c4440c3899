"""What a user gives omc, at any size: each input's usual size, its limit, and the command that takes it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, islice


@dataclass(frozen=True)
class Input:
    usual: int
    limit: int
    unit: str
    command: Callable
    """Given a world and a size, it writes the files and gives omc's arguments."""


def prose(size):
    lines = (f"Step {number}: make the handler for part{number} return a clear error.\n" for number in count())
    return "".join(islice(lines, size // 50 + 1))[: size - 1] + "."


def through_a_file(name, content, *arguments):
    def command(world, size):
        world.write({name: content(size)})
        return arguments

    return command


def settings(size):
    return json.dumps({"testPaths": [f"fixtures/set{number:06}/**" for number in range(size // 26)]}).ljust(size)


def plan(tasks):
    return json.dumps({"tasks": [{"id": f"t{number}", "description": f"Step {number}"} for number in range(tasks)]})


def goals(number):
    return "".join(f"- Goal {each}\n" for each in range(number))


def answer(world, size):
    world.script({"say": "<blocked>Which?</blocked>"}, {"write": {"done": ""}})
    world.omc(*RUN, "Do it")
    return "resume", "--answer", prose(size)


IS_DONE = "git ls-files | grep -q ^done"
RUN = ("run", "--check", IS_DONE)
INPUTS = {
    "A task": Input(2000, 1_000_000, "bytes", through_a_file("../task", prose, *RUN, "--file", "../task")),
    "A config file": Input(2000, 1_000_000, "bytes", through_a_file(".omc/config.jsonc", settings, *RUN, "Do it")),
    "A role": Input(3000, 1_000_000, "bytes", through_a_file(".omc/agents/executor.md", prose, *RUN, "Do it")),
    "A plan": Input(10, 2000, "tasks", through_a_file("../plan", plan, "team", "4", *RUN[1:], "--plan", "../plan")),
    "A check": Input(
        50, 20_000, "characters", lambda _, size: ("run", "--check", f"{IS_DONE} #".ljust(size, "x"), "Do it")
    ),
    "A team": Input(4, 64, "workers", lambda _, size: ("team", size, *RUN[1:], "Do it")),
    "An answer or a message": Input(200, 20_000, "characters", answer),
    "A ledger": Input(
        10, 500, "goals", through_a_file("../goals", goals, "ultragoal", "create-goals", "--brief-file", "../goals")
    ),
    "A brief to scan": Input(
        2000, 1_000_000, "bytes", through_a_file("../task", prose, "lookout", "scan", "--brief", "@../task")
    ),
    "A note": Input(1000, 500_000, "bytes", lambda _, size: ("memory", "add", *prose(size).split(" "))),
    "A preference": Input(50, 500, "characters", lambda _, size: ("pref", "add", "always " + "x" * (size - 7))),
}


def prepare(world):
    world.commit()
    planned = {"say": {"tasks": [{"id": "one", "description": "Do it."}]}}
    world.script({"run": "echo >> done$OMC_TASK_ID"}, planner=[planned])
