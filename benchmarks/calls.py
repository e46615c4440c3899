"""How long the commands that change something take, and the same calls of the Python API. Usage: calls.py [REPOSITORY]

Agents and the check take no time. The large project is generated, or else a clone of REPOSITORY.
"""

import contextlib
import json
import statistics
import subprocess
import sys
import time
from collections import defaultdict

from projects import in_both_projects
from rig import median_seconds, quietly, report, run_all

from support import ANY_CHANGE  # isort: skip

import omc  # isort: skip

TIMES = {"small": 5, "large": 1}
API_LIMIT = 1.5
"""In times the command's, which does the same and starts a process. One call in the large project varies too much."""


class Commands:
    """The commands, in the shape of the API. Each returns its run's id."""

    def run(self):
        return self._id("run", "Add notes", "--check", ANY_CHANGE)

    def reply(self, run):
        return self._id("reply", run, "Add more")

    def pr(self, run):
        quietly("omc", "pr", run)

    def apply(self, run):
        quietly("omc", "apply", run)

    def verify(self):
        return self._id("verify", "--check", ANY_CHANGE)

    def undo(self, run):
        quietly("omc", "undo", run)

    def _id(self, *arguments):
        return json.loads(quietly("omc", *arguments, "--json").stdout)["id"]


class Api:
    def run(self):
        return self._id(omc.run("Add notes", checks=[ANY_CHANGE]))

    def reply(self, run):
        return self._id(omc.reply(run, "Add more"))

    def verify(self):
        return self._id(omc.verify(checks=[ANY_CHANGE]))

    pr, apply, undo = map(staticmethod, (omc.pr, omc.apply, omc.undo))

    def _id(self, result):
        assert result.status == "verified", result.reason
        return result.id


def one_day(world, interface, number, seconds):
    """A run, and all that one does with it."""

    def timed(name, *arguments):
        began = time.perf_counter()
        result = getattr(interface, name)(*arguments)
        seconds[name].append(time.perf_counter() - began)
        return result

    world.script({"write": {"notes.txt": f"Change {number}.\n"}})
    run = timed("run")
    world.script({"write": {"notes.txt": f"Change {number}, and more.\n"}})
    timed("reply", run)
    timed("pr", run)
    timed("apply", run)
    timed("verify")
    timed("undo", run)


def measure(world, project):
    world.git("clone", "-q", "--bare", "--shared", ".", str(world.folder / "remote"))
    world.git("config", "remote.origin.url", str(world.folder / "remote"))
    for setting, value in (("user.name", "Tester"), ("user.email", "tester@example.invalid")):
        world.git("config", setting, value)
    world.configure(setup=[])
    by_command, by_call = defaultdict(list), defaultdict(list)
    with contextlib.chdir(world.root):
        one_day(world, Commands(), "first", first := defaultdict(list))
        for number in range(TIMES[project]):
            one_day(world, Commands(), 2 * number, by_command)
            one_day(world, Api(), 2 * number + 1, by_call)
    report(f"{project}: the first omc run", f"{first['run'][0]:.2f} s")
    for name, times in by_command.items():
        command, call = statistics.median(times), statistics.median(by_call[name])
        figures = f"{command:.2f}; {call:.2f} s"
        limit = (f"{API_LIMIT} times", call < API_LIMIT * command) if project == "small" else ()
        report(f"{project}: omc {name}; omc.{name}()", figures, *limit)


def imports():
    for code in ("import omc", "from omc import run"):
        seconds = median_seconds(lambda code=code: subprocess.run([sys.executable, "-c", code], check=True), 5)
        report(f"python -c '{code}'", f"{1000 * seconds:.0f} ms")


if __name__ == "__main__":
    run_all(imports, *in_both_projects(measure, __doc__))
