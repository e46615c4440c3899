"""A run that a release left unfinished is resumed with no finished turn repeated and no work lost."""

import json
import os
import sqlite3
import sys
import tarfile
from contextlib import closing, contextmanager

import pytest
from fleet_rig import Fleet, temporal_server
from support import CHECK, FIX, REPOSITORY

import omc

pytestmark = pytest.mark.long

SAMPLES = REPOSITORY / "tests/stored" / "1/unfinished"
STOPS = ("blocked", "paused", "killed")
WORK = {
    "solo": ["answer", "first", "half", "kept"],
    "host": ["answer", "first", "half", "kept"],
    "planned": ["a.txt", "answer", "half", "kept"],
    "team": ["a.txt", "answer", "b.txt", "half", "kept"],
    "fleet": ["a.txt", "answer", "b.txt", "half", "kept"],
}


def unpack(world, name, **more_places):
    places = {"FOLDER": world.folder, "PYTHON": sys.executable, "OMC": omc.__path__[0], **more_places}
    with tarfile.open(SAMPLES / f"{name}.tar.xz") as archive:
        archive.extractall(world.folder, filter="data")
        for file in (world.folder / entry.name for entry in archive if entry.isfile()):
            data = file.read_bytes()
            for placeholder, place in places.items():
                data = data.replace(f"@{placeholder}@".encode(), str(place).encode())
            file.write_bytes(data)
    os.environ["HOME"] = str(world.folder / "home")
    with database(world) as stored:
        stored.executescript((world.state / "omc.sql").read_text())
    (world.folder / "go").touch()


@contextmanager
def database(world):
    with closing(sqlite3.connect(world.state / "omc.db", isolation_level=None)) as connection:
        yield connection


def turns(world):
    return {file.name for file in (world.folder / "agent").glob("*.txt")}


def resumed(world, *flags, **options):
    """The result, and the roles or tasks that had a turn."""
    before = turns(world)
    run = world.omc("resume", "--json", *flags, **options)
    assert run["status"] == "verified", run.err
    return run, sorted(name.partition(".")[0] for name in turns(world) - before)


@pytest.mark.parametrize("stop", STOPS)
@pytest.mark.parametrize("kind", ["solo", "planned", "team", "host"])
def test_a_stored_run_is_replayed(world, kind, stop):
    unpack(world, f"{kind}-{stop}")
    run, roles = resumed(world, *["--answer", "Yes"] * (stop == "blocked"), "--max-time", "10m")
    assert "cannot replay" not in run.err
    assert (run["changed_files"], roles) == (
        WORK[kind],
        sorted(["c" if kind == "team" else "executor", "code-reviewer"]),
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "stop"), [("solo", "paused"), ("planned", "killed"), ("team", "killed"), ("host", "killed")]
)
def test_a_stored_run_takes_a_reply_and_then_a_follow_up(world, kind, stop):
    unpack(world, f"{kind}-{stop}")
    resumed(world, "--answer", "Mind the details", "--max-time", "10m")
    run, roles = resumed(world, "--answer", "Look again")
    assert (run["changed_files"], roles) == (WORK[kind], ["code-reviewer", "executor"])
    assert run["replies"][-2:] == ["Mind the details", "Look again"]


@pytest.mark.parametrize("stop", ["blocked", *(pytest.param(stop, marks=pytest.mark.slow) for stop in STOPS[1:])])
def test_a_stored_run_on_a_fleet_is_replayed(world, tmp_path_factory, stop):
    with temporal_server(tmp_path_factory.mktemp("temporal")) as address:
        unpack(world, f"fleet-{stop}", TEMPORAL=address)
        fleet = Fleet.__new__(Fleet)
        fleet.world, fleet.address, fleet.machines = world, address, []
        fleet.remote = fleet.url = world.folder / "remote.git"
        agent = [sys.executable, f"{omc.__path__[0]}/testing/agent.py", str(world.folder / "agent")]
        try:
            fleet.machine("machine", agent)
            run, roles = resumed(world, *["--answer", "Yes"] * (stop == "blocked"), "--max-time", "10m")
        finally:
            fleet.stop()
    assert "cannot replay" not in run.err and roles == ["c"], run.err
    assert run["changed_files"] == WORK["fleet"]


@pytest.mark.parametrize("kind", ["solo", "planned", "team"])
def test_a_journal_that_does_not_fit_goes_on_from_the_last_snapshot(world, kind):
    unpack(world, f"{kind}-killed")
    with database(world) as stored:
        stored.execute("UPDATE steps SET key = 'unknown' || key WHERE number = 2")
    run, roles = resumed(world)
    assert "goes on from its last snapshot" in run.err and "last snapshot" in run["notes"][0]
    assert roles == sorted(["c" if kind == "team" else "executor", "code-reviewer"])
    if kind == "team":
        (saved,) = world.git("for-each-ref", "--format=%(refname)", f"refs/omc/{run['id']}/saved-*").split()
        assert saved in run["notes"][0] and "half" in world.git("ls-tree", "--name-only", saved)
    assert run["changed_files"] == [name for name in WORK[kind] if kind != "team" or name not in ("half", "kept")]


def test_advice_on_the_plan_outlasts_a_journal_that_does_not_fit(world):
    world.commit()
    advice = {"say": {"verdict": "approve", "findings": [{"severity": "minor", "summary": "Mind the sign"}]}}
    plan = {"say": {"tasks": [{"id": "a", "description": "Fix it"}]}}
    agent = world.script({"say": "<blocked>Go on?</blocked>"}, FIX, planner=[plan], critic=[advice])
    assert world.run("--workflow", "autopilot", "--consensus", *CHECK)["status"] == "blocked"
    with database(world) as stored:
        stored.execute("UPDATE steps SET key = 'unknown' || key WHERE number = 2")
    run, roles = resumed(world)
    assert "last snapshot" in run["notes"][0] and roles == ["code-reviewer", "executor"]
    assert agent.briefs("executor")[-1].count("Mind the sign") == 1


def test_a_result_is_never_taken_for_another_commit(world):
    world.commit()
    world.script(FIX, reviewer=[{"say": "No verdict."}, {"say": "None again."}, {"say": {"verdict": "approve"}}])
    assert world.run(*CHECK)["status"] == "unverified"
    with database(world) as stored:
        stored.execute("UPDATE steps SET subject = 'another commit' WHERE key = 'check:1'")
    run, roles = resumed(world)
    assert "check:1 worked on something else" in run.err and "Running sh check.sh" in run.err
    assert roles == ["code-reviewer"]


def test_a_new_secret_or_a_reworded_brief_repeats_nothing(world):
    world.commit()
    world.script({"write": {"early": ""}}, {"say": "<blocked>Go on?</blocked>"}, FIX)
    world.run(*CHECK, task="Fix add for customer-4711-north")
    with database(world) as stored:
        spec = json.loads(stored.execute("SELECT spec FROM runs").fetchone()[0])
        stored.execute("UPDATE runs SET spec = ?", [json.dumps(spec | {"instructions": "Other words in every brief."})])
    run, roles = resumed(world, env={"SOME_TOKEN": "customer-4711-north"})
    assert "cannot replay" not in run.err and roles == ["code-reviewer", "executor"]
