"""kill -9, Ctrl-C, `omc cancel` and closed pipes."""

import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest
from corpus import UNITTEST_TESTS
from real_claude import bash
from support import CALC, CHECK, CLAIM, FIX, FIXED, detached_sleeper, is_alive, pid_in, wait_for, write

from omc.core.lifeline import WATCHER

pytestmark = pytest.mark.long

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
SLEEP = f"sleep 300.{os.getpid()}"


def sleepers():
    return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == SLEEP.split()]


def hanging_turn(world):
    pid = world.folder / "pid"
    hang = f"{detached_sleeper(pid)}; sleep 300"
    return pid, {"write": {"early": "x"}, "run": f"test -f '{pid}' || {{ {hang}; }}"}


def kill_with_its_watcher(process):
    """As when the kernel runs out of memory: nobody is left to end the workers."""
    for other in psutil.process_iter(["cmdline", "environ"]):
        if WATCHER in (other.info["cmdline"] or ()) and (other.info["environ"] or {}).get("HOME") == os.environ["HOME"]:
            other.kill()
    process.kill()
    process.wait()


def dying(world, when, step, *args):
    return subprocess.run(
        [sys.executable, "-c", DIE_AT_STEP, when, str(step), *args], cwd=world.root, capture_output=True
    )


@pytest.mark.parametrize("when", ["begin", pytest.param("record", marks=pytest.mark.smoke)])
@pytest.mark.slow
def test_a_run_killed_at_every_step_ends_the_same_and_repeats_nothing_finished(world, when):
    world.commit()
    log = world.folder / "checks"
    check = ("--check", f"echo >> '{log}'; sh check.sh")
    agent = world.script({"write": {"test_new.py": UNITTEST_TESTS, "calc.py": FIXED}})
    whole = world.run(*check)
    checks, turns = len(log.read_text()), len(agent.briefs("executor")) + len(agent.briefs("code-reviewer"))
    most_checks = 7  # the start, the result, the original tests, and up to four for the proof
    assert (whole["status"], turns) == ("verified", 2) and checks <= most_checks

    world.write({"second": "another tree, so that the baseline is not cached"})
    deaths = [dying(world, when, 1, "run", "Fix add", *check).returncode]
    assert world.omc("show", "--json")["status"] == "interrupted"
    while deaths[-1] == -signal.SIGKILL:
        deaths.append(dying(world, when, 2, "resume").returncode)
    run = world.omc("show", "--json")
    assert len(deaths) >= 9
    assert [run[key] for key in COMPARED] == [whole[key] for key in COMPARED]
    # A step that was done but not yet journalled is done once more.
    times = 2 if when == "begin" else 3
    assert len(log.read_text()) - checks <= (times - 1) * most_checks
    assert len(agent.briefs("executor")) + len(agent.briefs("code-reviewer")) == times * turns


@pytest.mark.parametrize(("during", "kill"), [("turn", os.kill), ("check", os.killpg), ("setup", os.killpg)])
def test_nothing_outlives_a_killed_omc(world, during, kill):
    # A plain child, one in a session of its own, one without the environment, and one that ignores SIGTERM.
    hang = f"(setsid {SLEEP} &); (env -i {SLEEP} &); (trap '' TERM; {SLEEP} &); {SLEEP}"
    world.commit()
    world.script({"run": hang})
    world.configure(setup=[hang] if during == "setup" else None)
    argv = [sys.executable, "-m", "omc", "run", "Fix add", "--check", hang if during == "check" else CHECK[1]]
    with subprocess.Popen(argv, cwd=world.root, stderr=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            wait_for(lambda: len(sleepers()) == 4)
        finally:
            kill(process.pid, signal.SIGKILL)
    wait_for(lambda: not sleepers(), seconds=10)


@pytest.mark.agent
def test_claude_code_and_its_commands_end_with_a_killed_omc(world, home, claude):
    world.commit()
    write(home, {".claude/settings.json": '{"permissions": {"allow": ["Bash"]}}'})
    claude.moves = {"executor": [bash(f"(setsid {SLEEP} &); {SLEEP}")]}
    process = world.start("run", "Fix add", *CHECK)
    wait_for(lambda: len(sleepers()) == 2)
    started = [*psutil.Process(process.pid).children(recursive=True), *sleepers()]
    process.kill()
    wait_for(lambda: not any(is_alive(each.pid) for each in started), seconds=10)


@pytest.mark.parametrize(
    ("command", "closed", "status", "code"),
    [
        (["run", "Fix add", *CHECK], ("stdout", "stderr"), "verified", 0),
        (["run", "Fix add", "--json", *CHECK], ("stdout",), "verified", 0),
        (["team", "1", "--plan", "plan.md", *CHECK], ("stderr",), "verified", 0),
        (["resume"], ("stdout", "stderr"), "blocked", 3),
        (["verify", "--check", "true"], ("stdout", "stderr"), "unverified", 4),
    ],
)
def test_a_closed_pipe_ends_the_output_only(world, command, closed, status, code):
    world.commit()
    world.write({"plan.md": "- Fix add\n"})
    world.script({"say": "<blocked>Which way?</blocked>"} if command == ["resume"] else FIX)
    if command == ["resume"]:
        world.run(*CHECK)
    reading, writing = os.pipe()
    os.close(reading)
    streams = {name: writing if name in closed else subprocess.PIPE for name in ("stdout", "stderr")}
    ended = subprocess.run([sys.executable, "-m", "omc", *command], cwd=world.root, **streams)
    os.close(writing)
    assert (ended.returncode, world.omc("show", "--json")["status"]) == (code, status)
    assert b"BrokenPipe" not in (ended.stderr or b"")
    assert "stdout" in closed or status.encode() in ended.stdout.lower()


@pytest.mark.parametrize("during", ["turn", "check"])
def test_a_resume_stops_the_orphans_first(world, during):
    pid, turn = hanging_turn(world)
    world.commit()
    world.script(turn | {"write": FIX["write"]} if during == "turn" else FIX)
    process = world.start("run", "Fix add", "--check", f"{turn['run']}; sh check.sh" if during == "check" else CHECK[1])
    orphan = pid_in(pid)
    assert world.omc("status", "--json").json[0]["status"] == "running"
    assert "still running" in world.omc("resume").err
    kill_with_its_watcher(process)
    assert is_alive(orphan)
    assert world.omc("resume", "--json")["status"] == "verified"
    assert not is_alive(orphan)


@pytest.mark.parametrize(("command", "status"), [("resume", "verified"), ("cancel", "cancelled")])
def test_locks_that_a_killed_git_left_on_a_runs_refs_do_not_hold_it_up(world, command, status):
    pid, turn = hanging_turn(world)
    world.commit()
    world.script(turn | {"write": FIX["write"]})
    process = world.start("run", "Fix add", *CHECK)
    pid_in(pid)
    kill_with_its_watcher(process)
    run_id, users_lock = world.omc("show", "--json")["id"], ".git/refs/heads/omc/other.lock"
    locks = f".git/refs/omc/{run_id}/latest.lock", f".git/refs/heads/omc/fix-add-{run_id}.lock", users_lock
    world.write(dict.fromkeys(locks, ""))
    for name in ("HEAD.lock", "index.lock"):
        (world.root / ".git/worktrees" / run_id / name).touch()
    world.omc(command)
    run = world.omc("show", "--json")
    assert (run["status"], run["branch"]) == (status, f"omc/fix-add-{run_id}")
    assert world.file_in(run, "calc.py") == FIXED and (world.root / users_lock).exists()


def test_a_worktree_whose_removal_was_killed_half_way_is_made_again(world):
    pid, turn = hanging_turn(world)
    world.commit()
    world.script(turn, FIX)
    process = world.start("run", "Fix add", *CHECK)
    pid_in(pid)
    kill_with_its_watcher(process)
    worktree = world.state / "worktrees" / world.omc("show", "--json")["id"]
    worktree.with_suffix(".json").unlink()
    shutil.rmtree(worktree)
    assert world.omc("resume", "--json")["status"] == "verified"


def test_the_next_run_stops_a_dead_runs_orphans(world):
    pid, turn = hanging_turn(world)
    world.commit(CALC)
    world.script(turn, FIX)
    process = world.start("run", "Fix add", *CHECK)
    orphan = pid_in(pid)
    kill_with_its_watcher(process)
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
