"""What a team costs beyond its workers' own time."""

import json
import resource
import subprocess
import time

import psutil
from rig import many_files, report, run_all, scratch_world, under
from support import ANY_CHANGE

APPROVE = ["echo", '{"verdict": "approve"}']


def team(tasks, workers, seconds):
    """Wall time, the supervisor's and its children's processor time, and the supervisor's peak memory."""
    with scratch_world() as world:
        world.commit(many_files(200))
        work = ["sh", "-c", f"sleep {seconds}; echo done > $OMC_TASK_ID.txt"]
        world.configure(reviewer="r", workers={"w": {"command": work}, "r": {"command": APPROVE}})
        plan = {"tasks": [{"id": f"t{n}", "description": f"Task {n}", "files": [f"t{n}.txt"]} for n in range(tasks)]}
        (world.folder / "plan.json").write_text(json.dumps(plan))
        before, began, peak = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter(), 0
        with (world.folder / "out").open("w") as out:
            command = ["omc", "team", f"{workers}:w", "--plan", "../plan.json", "--check", ANY_CHANGE]
            process = subprocess.Popen(command, cwd=world.root, stdout=out, stderr=out)
            while process.poll() is None:
                peak = max(peak, psutil.Process(process.pid).memory_info().rss / 1e6)
                time.sleep(0.02)
        wall, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
        assert "**Verified.**" in (world.folder / "out").read_text()
        return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, peak


def speed():
    """What a team adds is mostly fixed: omc's start, the baseline, the last landings, the proof and the review."""
    for seconds, limit in ((5, 2.5), (15, 3)):
        wall, ideal = team(16, 8, seconds)[0], 2 * seconds
        what = f"Added to 16 tasks of {seconds} s on 8 workers ({wall:.1f} s, {wall / ideal:.2f} times the ideal)"
        report(what, f"{wall - ideal:.1f} s", *under(limit, wall - ideal))


def scale():
    (_, few, _), (_, many, _) = team(20, 8, 0), team(200, 8, 0)
    report("Processor time for each of 20 tasks", f"{few / 20 * 1000:.0f} ms")
    report("Processor time for each of 200 tasks", f"{many / 200 * 1000:.0f} ms", "no more", many / 200 <= few / 20)


def memory():
    (_, _, one), (_, _, sixteen) = team(1, 1, 2), team(16, 16, 2)
    report(
        "The supervisor's memory with one worker, and for each further one", f"{one:.0f}, {(sixteen - one) / 15:.1f} MB"
    )


if __name__ == "__main__":
    run_all(speed, scale, memory)
