"""What a fleet's coordinator costs, with tasks that take no time. Needs `temporal` on PATH."""

import json
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass

import psutil
from rig import many_files, report, run_all, scratch_world

from fleet_rig import Fleet, temporal_server  # isort: skip
from team_rig import task

MACHINES, SLOTS = 4, 4


@dataclass
class Measured:
    wall: float
    own: float
    """Processor time of the coordinator's process."""
    children: float
    """That of its git commands, the remote's side included, and of its checks."""
    others: float
    """That of the machines and of Temporal."""
    megabytes: float
    state_megabytes: float


def measure(tasks):
    with scratch_world() as world, temporal_server(world.folder) as address:
        fleet = Fleet(world, address, many_files(200))
        try:
            for number in range(MACHINES):
                fleet.machine(f"m{number}", "echo done = True > src/$OMC_TASK_ID.py", "--slots", SLOTS)
            plan = [task(f"t{number}", files=[f"src/t{number}.py"]) for number in range(tasks)]
            others = psutil.Process().children()
            before, began, peak = processor_seconds(others), time.perf_counter(), 0
            with (world.folder / "out").open("w") as out:
                argv = ["omc", *map(str, fleet.team(f"{MACHINES * SLOTS}:w", plan))]
                child = subprocess.Popen(argv, cwd=world.root, stdout=out, stderr=subprocess.DEVNULL)
            coordinator = psutil.Process(child.pid)
            while coordinator.status() != psutil.STATUS_ZOMBIE:
                peak = max(peak, coordinator.memory_info().rss)
                time.sleep(0.1)
            wall, times, spent = (
                time.perf_counter() - began,
                coordinator.cpu_times(),
                processor_seconds(others) - before,
            )
            child.wait()
        finally:
            fleet.stop()
        run = json.loads((world.folder / "out").read_text())
        assert run["status"] == "verified", run["reason"]
        assert Counter(fleet.landed(run)) == Counter(each["id"] for each in plan) and not fleet.private_refs()
        state = sum(file.stat().st_size for file in world.state.rglob("*") if file.is_file())
        own, children = times.user + times.system, times.children_user + times.children_system
        return Measured(wall, own, children, spent, peak / 1e6, state / 1e6)


def processor_seconds(processes):
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def scale():
    sizes = [int(size) for size in sys.argv[1:]] or [100, 1000]
    each = []
    for tasks in sizes:
        took = measure(tasks)
        each.append((took.own + took.children) / tasks)
        report(f"{tasks} tasks on {MACHINES} machines with {SLOTS} slots each", f"{took.wall:.0f} s")
        own, children, others = (f"{seconds / tasks * 1000:.0f}" for seconds in (took.own, took.children, took.others))
        report("  Processor time for each: the coordinator; its git and checks", f"{own}; {children} ms")
        report("  The same for the machines and Temporal", f"{others} ms")
        report(
            "  The coordinator's memory; its journal and logs", f"{took.megabytes:.0f}; {took.state_megabytes:.0f} MB"
        )
    growth = each[-1] / each[0]
    report(
        f"A task among {sizes[-1]} against one among {sizes[0]}", f"{growth:.2f} times", "at most 1.5", growth <= 1.5
    )


if __name__ == "__main__":
    run_all(scale)
