"""Going on at the reset."""

import shutil
import time

import pytest
from real_claude import rewrite
from support import CHECK, FIXED, wait_for

from omc.testing import Refuse


@pytest.mark.agent
@pytest.mark.slow
def test_a_paused_run_goes_on_by_itself_at_the_reset(world, claude):
    world.commit()
    world.configure(fallbackCooldown=5)
    claude.moves["executor"] = [Refuse(429, {"retry-after": "3600"}), *rewrite("calc.py", FIXED)]
    run = world.run(*CHECK)
    assert (run.code, run["status"]) == (5, "paused")
    assert "goes on by itself" in world.omc("show").out
    wait_for(lambda: time.sleep(1) or world.omc("show", "--json")["status"] == "verified", 200)
    assert time.time() > run["resumes_at"]


@pytest.mark.agent
@pytest.mark.slow
def test_a_paused_run_that_cannot_go_on_says_why(world, claude):
    world.commit()
    world.configure(fallbackCooldown=10)
    claude.moves["executor"] = [Refuse(429, {"retry-after": "3600"})]
    run = world.run(*CHECK)
    shutil.rmtree(world.root)
    world.root = world.folder
    wait_for(lambda: time.sleep(1) or not world.omc("show", run["id"], "--json")["resumes_at"])
    assert "which is gone" in world.omc("show", run["id"]).out
