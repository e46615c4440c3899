"""A whole command's time and memory for each input: at its usual size, at ten times that, and past its limit."""

import os
import subprocess
import time

from rig import report, run_all, scratch_world, under


def measured(given, size):
    from inputs import prepare

    with scratch_world() as world:
        prepare(world)
        command, began = ["omc", *map(str, given.command(world, size))], time.perf_counter()
        process = subprocess.Popen(command, cwd=world.root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        assert process.returncode == (2 if size > given.limit else 0)
        return time.perf_counter() - began, usage.ru_maxrss / 1000


def sizes():
    from inputs import INPUTS

    for name, given in INPUTS.items():
        usual, larger, refused = (measured(given, size) for size in (given.usual, 10 * given.usual, given.limit + 1))
        for size, (seconds, megabytes) in ((given.usual, usual), (10 * given.usual, larger)):
            report(f"{name} of {size:,} {given.unit}", f"{seconds:.1f} s, {megabytes:.0f} MB")
        report(f"{name} past its limit", f"{refused[0]:.1f} s", *under(2, refused[0]))


if __name__ == "__main__":
    run_all(sizes)
