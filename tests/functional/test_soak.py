"""Seeded faults, struck into real runs: none may leave a false `verified`, lost work or an orphan.

A seed fixes which faults come and after how long. Where that lands in the run also depends on the machine.
"""

import json
import os
import random
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from real_claude import rewrite
from support import CHECK, FIXED, LIB, World, missing

from omc.core.db import BUSY_SECONDS
from omc.testing import Refuse

pytestmark = pytest.mark.slow
SEEDS = range(int(os.environ.get("OMC_SOAK_FROM", 0)), int(os.environ.get("OMC_SOAK_TO", 20)))
FAULTS_FOR_EACH_SEED = 10
PARTS = "abc"
ALL_MENDED = "grep -c mended a.part && grep -c mended b.part && grep -c mended c.part"
PLAN = {"tasks": [{"id": part, "description": f"Mend {part}", "check": f"grep mended {part}.part"} for part in PARTS]}


@pytest.fixture
def disk(tmp_path):
    """Small, and holds the project and omc's state."""
    (folder := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "soak", folder], capture_output=True).returncode:
        missing("The right to mount a tmpfs")
    os.environ["OMC_STATE_DIR"] = str(folder)
    yield folder
    for process in processes_in(folder):
        process.kill()
    subprocess.run(["umount", "--lazy", folder], check=True)


def processes_in(folder):
    return [each for each in psutil.process_iter(["cwd"]) if Path(each.info["cwd"] or "/").is_relative_to(folder)]


class Episode:
    """One run, struck until it ends."""

    def __init__(self, folder, notes, dice):
        for each in (folder, notes):
            each.mkdir()
        self.world, self.notes, self.dice, self.struck = World(folder), notes, dice, []
        self.is_team, self.lies = dice.random() < 0.5, dice.random() < 0.3
        self.world.commit({f"{part}.part": "broken" for part in PARTS})
        self.world.write({"uncommitted": "the user's"})
        (notes / "plan.json").write_text(json.dumps(PLAN))
        (notes / "ledger").touch()
        if self.lies:
            (notes / "lies").touch()
        command = [sys.executable, "-I", "-S", str(LIB / "soak_agent.py"), str(notes)]
        self.world.configure(worker="soak", workers={"soak": {"command": command}})
        self.view = self.world.users_view()

    def command(self):
        if self.world.omc("status", "--json").json:
            return ["resume"]
        how = ["team", "3:soak", "--plan", self.notes / "plan.json"] if self.is_team else ["run", "Mend the parts"]
        return [*how, "--check", ALL_MENDED, "--max-iterations", 2]

    def strike(self):
        """Says whether the run can be struck again."""
        fault = self.dice.choice([self.kill, self.kill_all, self.fill_disk, self.fill_disk, self.lock, self.garble])
        lines, seconds = self.dice.randrange(1, 6), self.dice.uniform(0, 0.25)
        process = self.world.start(*self.command())
        for _ in range(lines):
            process.stderr.readline()
        time.sleep(seconds)
        if process.poll() is None:
            with fault(process):
                ended = self.world.wait(process)
            assert "Traceback" not in ended.err, ended.err
            if fault != self.garble or not (self.notes / "garbage").exists():
                self.struck.append(fault.__name__)
        (self.notes / "garbage").unlink(missing_ok=True)
        runs = self.world.omc("status", "--json").json
        return len(self.struck) < 5 and not (runs and runs[0]["status"] == "verified")

    @contextmanager
    def kill(self, process):
        process.kill()
        yield

    @contextmanager
    def kill_all(self, process):
        """As a power cut does, with git in the middle of its work."""
        with suppress(psutil.Error):
            (owner := psutil.Process(process.pid)).suspend()
            for child in owner.children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
        process.kill()
        yield

    @contextmanager
    def fill_disk(self, _):
        filler = self.world.folder.parent / "filler"
        with filler.open("wb", buffering=0) as file:
            with suppress(OSError):
                while True:
                    file.write(bytes(1 << 20))
            file.truncate(file.tell() - self.dice.choice([0, 0, 8, 40]) * 1024)
        yield
        filler.unlink()

    @contextmanager
    def lock(self, process):
        with closing(sqlite3.connect(self.world.folder.parent / "oh-my-crew/omc.db", timeout=60)) as database:
            database.execute("BEGIN IMMEDIATE")
            with suppress(subprocess.TimeoutExpired):
                process.wait(self.dice.choice([0.5] * 7 + [BUSY_SECONDS + 2]))
        yield

    @contextmanager
    def garble(self, _):
        (self.notes / "draft").write_text(str(self.dice.random()))
        (self.notes / "draft").rename(self.notes / "garbage")
        yield

    def check(self):
        world, about = self.world, f"{'team' if self.is_team else 'run'} after {self.struck}"
        # The first resume may only report a halt that a fault had caused.
        for _ in range(1 if self.lies else 3):
            if (run := world.omc(*self.command(), "--json")).json.get("status") == "verified":
                break
        assert run.json.get("status") == ("failed" if self.lies else "verified"), f"{about}: {run.err}"
        ledger = [json.loads(line) for line in (self.notes / "ledger").read_text().splitlines()]
        written = sorted(entry["wrote"] for entry in ledger if "wrote" in entry)
        if not self.lies:
            delivered = sorted(name for name in world.files_in(run) if name.endswith(".txt"))
            assert all(world.file_in(run, f"{part}.part") == "mended\n" for part in PARTS), about
            assert {"approved": delivered} in ledger, about
        assert not processes_in(world.folder.parent), about
        assert world.omc("clean", "--all").code == 0
        kept = world.git("log", "--all", "--name-only", "--format=").split()
        assert set(written) <= set(kept), about
        assert world.users_view() == self.view, about
        world.git("fsck", "--no-dangling")


@pytest.mark.parametrize("seed", SEEDS)
def test_faults_lose_nothing_and_verify_nothing_false(disk, tmp_path, seed):
    dice, struck, number = random.Random(seed), Counter(), 0
    while struck.total() < FAULTS_FOR_EACH_SEED:
        number += 1
        episode = Episode(disk / f"episode {number}", tmp_path / f"notes {number}", dice)
        while episode.strike():
            pass
        episode.check()
        struck.update(episode.struck)
    print(dict(struck))


@pytest.mark.agent
@pytest.mark.parametrize("seed", range(3))
def test_storms_of_refusals_pause_a_run_and_spend_no_round(world, claude, seed):
    dice = random.Random(seed)
    world.commit()

    def storm():
        waits = [dice.choice(["0", "1", "3600"]) for _ in range(dice.randrange(2, 6))]
        return [Refuse(dice.choice([429, 429, 529]), {"retry-after": wait}) for wait in waits]

    read, write = rewrite("calc.py", FIXED)
    claude.moves = {"executor": [*storm(), read, *storm(), read, write, *storm()], "code-reviewer": storm()}
    world.configure(fallbackCooldown=3600)
    run = world.run(*CHECK)
    while run["status"] == "paused":
        run = world.omc("resume", "--json")
    assert (run["status"], run["iterations"], world.file_in(run, "calc.py")) == ("verified", 1, FIXED)
    assert not any(claude.moves.values())
    world.omc("cancel", run["id"])
