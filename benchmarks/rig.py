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


def report(what, figure, target="", met=True):
    print(f"{what:<72}{figure:>12}   {target}{'' if met else '   MISSED'}", flush=True)
    missed.extend([] if met else [what])


def run_all(*benchmarks):
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for benchmark in benchmarks:
        benchmark()
    sys.exit(bool(missed))
