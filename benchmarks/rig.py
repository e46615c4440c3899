"""What the benchmarks share: a scratch home, a generated repository, and a table of results."""

import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/lib"))

from support import World, scratch_environment

missed = []

# A program that uses nothing of omc's, and its time at the speed for which the limits were set.
REFERENCE = (sys.executable, "-I", "-S", "-c", "import asyncio, dataclasses, email.message, sqlite3")
REFERENCE_SECONDS = 0.065
NOISE = 1.2


class OutOfTime(BaseException):
    """Not an `Exception`, so that the code which is being timed does not catch it."""


def raise_out_of_time(*_):
    raise OutOfTime


@contextmanager
def scratch_world():
    with tempfile.TemporaryDirectory(prefix="omc-benchmark-", ignore_cleanup_errors=True) as folder:
        home = Path(folder, "home")
        home.mkdir()
        os.environ.clear()
        os.environ.update(scratch_environment(home))
        yield World(Path(folder))


def many_files(number):
    return {f"src/part{index // 100}/file{index}.txt": f"line {index}\n" * 40 for index in range(number)}


def median_seconds(action, times):
    def timed():
        began = time.perf_counter()
        action()
        return time.perf_counter() - began

    return statistics.median(timed() for _ in range(times))


def quietly(*argv, **options):
    try:
        return subprocess.run(argv, check=True, capture_output=True, **options)
    except subprocess.CalledProcessError as error:
        error.add_note(os.fsdecode(error.stderr[-2000:]))
        raise


def reference_seconds(times):
    return median_seconds(lambda: quietly(*REFERENCE), times)


def under(limit, seconds, reference=None):
    """The target's text and whether it is met, for `report`. The limit grows with the reference program's time.

    So a slow machine shows that it is over the limit, but only a slower omc fails.
    """
    target = f"under {limit * 1000:.0f} ms" if limit < 1 else f"under {limit:g} s"
    if seconds < limit:
        return target, True
    slowdown = (reference or reference_seconds(15)) / REFERENCE_SECONDS
    is_explained = seconds < limit * slowdown * NOISE
    return f"{target}: {seconds / limit:.2f} times that, where the reference takes {slowdown:.2f} times", is_explained


def report(what, figure, target="", met=True):
    print(f"{what:<72}{figure:>12}   {target}{'' if met else '   MISSED'}", flush=True)
    missed.extend([] if met else [what])


def run_all(*benchmarks):
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for benchmark in benchmarks:
        benchmark()
    sys.exit(bool(missed))
