"""Seeded faults, struck into real runs: none may leave a false `verified`, lost work or an orphan.

A seed fixes which faults come and after how long. Where that lands in the run also depends on the machine.
"""

import os
import random
import subprocess
from collections import Counter

import pytest
from real_claude import rewrite
from soak_episodes import EPISODES, processes_in
from support import CHECK, FIXED, missing

from omc.testing import Refuse

pytestmark = pytest.mark.slow
SEEDS = range(int(os.environ.get("OMC_SOAK_FROM", 0)), int(os.environ.get("OMC_SOAK_TO", 100)))
FAULTS_FOR_EACH_SEED = 10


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


@pytest.mark.parametrize("seed", SEEDS)
def test_faults_lose_nothing_and_verify_nothing_false(disk, tmp_path, seed):
    dice, struck, number = random.Random(seed), Counter(), 0
    kind = EPISODES[seed % len(EPISODES)]
    while struck.total() < FAULTS_FOR_EACH_SEED:
        number += 1
        episode = kind(disk / f"episode {number}", tmp_path / f"notes {number}", dice)
        while episode.strike():
            pass
        episode.check()
        struck.update(episode.struck)
    print(kind.__name__, dict(struck))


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
