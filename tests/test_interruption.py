"""kill -9, Ctrl-C and `omc cancel`."""

import signal
import subprocess
import sys

import pytest
from corpus import UNITTEST_TESTS
from support import CALC, CHECK, CLAIM, FIX, FIXED, is_alive, pid_in, wait_for

# The owner dies by SIGKILL at its nth step, before the step or just before its result is journalled.
DIE_AT_STEP = """
import os, sys
from omc.engine.journal import Journal
name, left = sys.argv.pop(1), [int(sys.argv.pop(1))]
original = getattr(Journal, name)
def counted(*args, **options):
    left[0] -= 1
    if not left[0]:
        os.kill(os.getpid(), 9)
    return original(*args, **options)
setattr(Journal, name, counted)
import omc.__main__
"""
COMPARED = ("status", "reason", "iterations", "changed_files", "review", "test_changes")


def hanging_turn(world):
    pid = world.folder / "pid"
    hang = f"(setsid sh -c 'echo $$ > \"{pid}\"; exec sleep 300' &); sleep 300"
    return pid, {"write": {"early": "x"}, "run": f"test -f '{pid}' || {{ {hang}; }}"}


def dying(world, when, step, *args):
    return subprocess.run(
        [sys.executable, "-c", DIE_AT_STEP, when, str(step), *args], cwd=world.root, capture_output=True
    )


@pytest.mark.parametrize("when", [pytest.param("begin", marks=pytest.mark.slow), "record"])
@pytest.mark.slow
@pytest.mark.smoke
def test_a_run_killed_at_every_step_ends_the_same_and_repeats_nothing_finished(world, when):
    world.commit()
    log = world.folder / "checks"
    check = ("--check", f"echo >> '{log}'; sh check.sh")
    agent = world.script({"write": {"test_new.py": UNITTEST_TESTS, "calc.py": FIXED}})
    whole = world.run(*check)
    checks, turns = len(log.read_text()), len(agent.briefs("executor")) + len(agent.briefs("code-reviewer"))
    assert (whole["status"], checks, turns) == ("verified", 3, 2)

    world.write({"second": "another tree, so that the baseline is not cached"})
    deaths = [dying(world, when, 1, "run", "Fix add", *check).returncode]
    assert world.omc("show", "--json")["status"] == "interrupted"
    while deaths[-1] == -signal.SIGKILL:
        deaths.append(dying(world, when, 2, "resume").returncode)
    run = world.omc("show", "--json")
    assert len(deaths) >= 9
    assert [run[key] for key in COMPARED] == [whole[key] for key in COMPARED]
    # A step that was done but not yet journalled is done once more, unless it is the baseline, which is cached.
    times = 2 if when == "begin" else 3
    assert len(log.read_text()) == times * checks - (when == "record")
    assert len(agent.briefs("executor")) + len(agent.briefs("code-reviewer")) == times * turns


@pytest.mark.parametrize("during", ["turn", "check"])
def test_a_resume_stops_the_orphans_first(world, during):
    pid, turn = hanging_turn(world)
    world.commit()
    world.script(turn | {"write": FIX["write"]} if during == "turn" else FIX)
    process = world.start("run", "Fix add", "--check", f"{turn['run']}; sh check.sh" if during == "check" else CHECK[1])
    orphan = pid_in(pid)
    assert world.omc("status", "--json").json[0]["status"] == "running"
    assert "still running" in world.omc("resume").err
    process.kill()
    process.wait()
    assert is_alive(orphan)
    assert world.omc("resume", "--json")["status"] == "verified"
    assert not is_alive(orphan)


def test_the_next_run_stops_a_dead_runs_orphans(world):
    pid, turn = hanging_turn(world)
    world.commit(CALC)
    world.script(turn, FIX)
    process = world.start("run", "Fix add", *CHECK)
    orphan = pid_in(pid)
    process.kill()
    process.wait()
    world.run(*CHECK)
    assert not is_alive(orphan)


@pytest.mark.parametrize("how", ["omc cancel", signal.SIGINT, signal.SIGTERM, "kill, then omc cancel"])
def test_cancelling_stops_everything_and_keeps_the_work(world, how):
    pid, turn = hanging_turn(world)
    world.commit()
    world.script(turn)
    process = world.start("run", "Fix add", "--json", *CHECK)
    orphan = pid_in(pid)
    assert "+x" in world.omc("diff").out
    if how == "kill, then omc cancel":
        process.kill()
        process.wait()
    if isinstance(how, str):
        assert world.omc("cancel").code == 0
    else:
        process.send_signal(how)
    assert world.wait(process).code == (-9 if how == "kill, then omc cancel" else 130)
    run = world.omc("show", "--json")
    assert (run["status"], world.file_in(run, "early")) == ("cancelled", "x\n")
    assert not is_alive(orphan)


def test_logs_can_be_followed_to_the_end(world):
    world.commit()
    gate = world.folder / "go on"
    world.script(CLAIM | {"run": f"echo thinking hard; until test -f '{gate}'; do sleep 0.05; done"}, FIX)
    running = world.start("run", "Fix add", *CHECK)
    wait_for(lambda: "thinking hard" in world.omc("logs").out)
    following = world.start("logs", "-f")
    following.stdout.readline()
    gate.touch()
    assert "verified: " in following.stdout.read()
    assert (following.wait(), world.wait(running).code) == (0, 0)
