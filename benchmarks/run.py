"""What `omc run` itself costs: time for a round, memory under a flood of output, and start-up."""

import statistics
import sys
import time
from itertools import pairwise

import psutil
from rig import many_files, median_seconds, quietly, report, run_all, scratch_world, under

import omc

ROUNDS = 8


def round_seconds(files):
    """A whole round, with an agent and a check that take no time; and git's own time for the same work."""
    with scratch_world() as world:
        world.commit(many_files(files))
        world.configure(worker="instant", workers={"instant": {"command": ["sh", "-c", "echo x >> notes"]}})
        turns = []

        def on_event(event):
            if event.kind == "step" and "executor" in event.text:
                turns.append(time.perf_counter())

        omc.run("Work", cwd=world.root, checks=["false"], max_iterations=ROUNDS + 1, on_event=on_event)
        assert len(turns) == ROUNDS + 1
        world.git("worktree", "add", "--detach", "../second")
        time.sleep(1)
        by_hand = "echo x >> notes && git add -A && commit=$(git -c user.name=a -c user.email=a@b commit-tree -m x "
        by_hand += "$(git write-tree)) && cd ../second && git checkout -qf $commit && git clean -qffdx"
        gits = median_seconds(lambda: quietly("sh", "-c", by_hand, cwd=world.root), ROUNDS)
        rounds = [later - earlier for earlier, later in pairwise(turns)]
        return statistics.median(rounds), max(rounds[1:]), gits


def rounds():
    (small, slowest, git_small), (large, _, git_large) = round_seconds(5_000), round_seconds(50_000)
    report("A round at 5,000 files, median", f"{small:.2f} s")
    report("A round at 5,000 files, slowest after the first", f"{slowest:.2f} s", *under(0.5, slowest))
    report("A round at 50,000 files, median", f"{large:.2f} s")
    report("git's add, commit, checkout and clean at 5,000 and 50,000", f"{git_small:.2f}, {git_large:.2f} s")
    growth, gits = large / small, git_large / git_small
    report("Growth from 5,000 to 50,000 files", f"{growth:.1f}x", f"at most git's {gits:.1f}x", growth <= gits)


def memory():
    floods = {
        "lines": "yes no | head -c 1000000000",
        "one line": "head -c 1000000000 /dev/zero | tr '\\0' x",
    }
    for name, flood in floods.items():
        with scratch_world() as world:
            world.commit()
            world.configure(worker="loud", workers={"loud": {"command": ["sh", "-c", f"{flood}; {flood} >&2"]}})
            process = world.start("run", "Work", "--check", f"{flood}; false", "--max-iterations", 1)
            watched, peak = psutil.Process(process.pid), 0
            while process.poll() is None:
                peak = max(peak, watched.memory_info().rss / 1e6)
                time.sleep(0.002)
            assert process.returncode == 1
            report(f"Peak memory while worker and check print 3 GB ({name})", f"{peak:.0f} MB", "under 100", peak < 100)


def start_up():
    with scratch_world():
        seconds = median_seconds(lambda: quietly("omc", "--help"), 21)
        report("omc --help", f"{seconds * 1000:.0f} ms", *under(0.15, seconds))
        report("python -c pass", f"{median_seconds(lambda: quietly(sys.executable, '-c', 'pass'), 21) * 1000:.0f} ms")


if __name__ == "__main__":
    run_all(start_up, memory, rounds)
