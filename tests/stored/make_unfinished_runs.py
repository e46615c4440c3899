"""Stores runs that a release left blocked, paused or killed, with their repositories and worktrees.

Run it with that release installed and its `tests` folder on PYTHONPATH: `python make_unfinished_runs.py FOLDER`.
"""

import io
import os
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from fake_host import Host
from fleet_rig import Fleet, task, temporal_server
from support import World, scratch_environment, wait_for

import omc

CHECK = "sleep ${DELAY:-0}; sh check.sh"
FILES = {"answer": "wrong\n", "check.sh": "grep -q right answer\n"}
FINISH = "test -e half && touch kept; echo right > answer"
TASKS = [task("a", check="grep -q good a.txt"), task("b"), task("c", needs=["a", "b"])]
EARLIER_TASKS = {"a": [{"write": {"a.txt": "bad"}}, {"write": {"a.txt": "good"}}], "b": [{"write": {"b.txt": "b"}}]}


def last_turns(world, stop):
    """They write the file `half`, stop, and finish after a resume. `kept` shows that `half` was still there."""
    if stop == "blocked":
        return [{"write": {"half": ""}, "say": "<blocked>Go on?</blocked>"}, {"run": FINISH}]
    hold = f"touch half {world.folder}/holding; sleep 40; exit 1"
    return [{"run": f"if [ -e {world.folder}/go ]; then {FINISH}; else {hold}; fi"}]


def drive(world, stop, *args):
    process = world.start(*args, *["--max-time", "25s"] * (stop == "paused"))
    if stop == "killed":
        wait_for((world.folder / "holding").exists)
        process.kill()
    world.wait(process)


def solo(world, stop):
    world.commit(FILES)
    world.write({"untracked": "mine"})
    world.script({"write": {"first": ""}}, *last_turns(world, stop))
    drive(world, stop, "run", "Give the right answer", "--check", CHECK)


def planned(world, stop):
    world.commit(FILES)
    plan = {"tasks": [task("a"), task("c", needs=["a"])]}
    world.script({"write": {"a.txt": "good"}}, *last_turns(world, stop), planner=[{"say": plan}], analyst=[{}])
    drive(world, stop, "run", "Give the right answer", "--workflow", "autopilot", "--check", CHECK)


def team(world, stop):
    world.commit(FILES)
    plan = {"tasks": [task("a"), *TASKS[1:]]}
    breaks_a_test = [{"write": {"a.txt": "bad", "check.sh": "exit 1"}}, {"write": {"a.txt": "good", **FILES}}]
    verdicts = [{"say": {"verdict": "approve"}}]
    world.script(
        {}, reviewer=verdicts, planner=[{"say": plan}], a=breaks_a_test, b=EARLIER_TASKS["b"], c=last_turns(world, stop)
    )
    drive(world, stop, "team", "2", "Give the right answer", "--check", CHECK, "--protect", "check.sh")


def fleet(world, stop):
    with temporal_server(Path(tempfile.mkdtemp())) as address:
        rig = Fleet(world, address, FILES)
        rig.machine("machine", rig.script(**EARLIER_TASKS, c=last_turns(world, stop)))
        drive(world, stop, *rig.team("2:w", TASKS, "--heartbeat-timeout", "5s", check=CHECK))
        rig.stop()
    return {address: "@TEMPORAL@"}


def host(world, stop):
    world.commit(FILES)
    world.script({"run": FINISH})
    world.configure(**{"maxTime": "20s"} if stop == "paused" else {})
    env = os.environ | {"PYTHONPATH": os.path.dirname(sys.modules[World.__module__].__file__)}
    subprocess.run([sys.executable, __file__, "--host", stop, world.folder], env=env, check=True)


def converse(stop, folder):
    """In a process of its own, which stands for the host and ends with the loop unfinished."""
    world = World.__new__(World)
    world.folder, world.root = folder, folder / "my project"
    conversation = Host(world)
    conversation.prompt(f"ralph: give the right answer --check '{CHECK}'")
    world.write({"first": ""})
    conversation.stop()
    world.write({"half": ""})
    if stop != "killed":
        conversation.stop("<blocked>Go on?</blocked>" if stop == "blocked" else "Done.", env={"DELAY": "30"})


def pack(world, target, more_places):
    places = {str(world.folder): "@FOLDER@", sys.executable: "@PYTHON@", omc.__path__[0]: "@OMC@", **more_places}
    with closing(sqlite3.connect(world.state / "omc.db")) as database:
        database.execute("DELETE FROM processes")
        version = database.execute("PRAGMA user_version").fetchone()[0]
        (world.state / "omc.sql").write_text("\n".join([*database.iterdump(), f"PRAGMA user_version = {version};"]))
    with tarfile.open(target, "w:xz") as archive:
        for file in sorted(world.folder.rglob("*")):
            name = str(file.relative_to(world.folder))
            if name.startswith(("machine", "holding", "home/.claude")) or "omc.db" in name or name.endswith(".sample"):
                continue
            entry, data = tarfile.TarInfo(name), b"" if file.is_dir() else file.read_bytes()
            for place, placeholder in places.items():
                data = data.replace(place.encode(), placeholder.encode())
            entry.type = tarfile.DIRTYPE if file.is_dir() else tarfile.REGTYPE
            entry.size, entry.mode = len(data), file.stat().st_mode & 0o777
            archive.addfile(entry, io.BytesIO(data))


def make(kind, stop, target):
    world = World(Path(tempfile.mkdtemp()))
    (home := world.folder / "home").mkdir()
    identity = {f"GIT_{who}_{part}": "omc" for who in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    environment = scratch_environment(home) | identity
    os.environ.clear()
    os.environ.update(environment)
    more_places = kind(world, stop) or {}
    print(kind.__name__, stop, world.wait(world.start("status")).out.splitlines()[1], flush=True)
    pack(world, target / f"{kind.__name__}-{stop}.tar.xz", more_places)


if __name__ == "__main__":
    if sys.argv[1] == "--host":
        converse(sys.argv[2], Path(sys.argv[3]))
    else:
        for kind in (solo, planned, team, host, fleet):
            for stop in ("blocked", "paused", "killed"):
                make(kind, stop, Path(sys.argv[1]).absolute())
