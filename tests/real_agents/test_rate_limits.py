"""Going on at the reset."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from real_claude import rewrite
from support import CHECK, FIXED, wait_for

from omc.hosts.waiting import reset_time
from omc.testing import Refuse

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("You've hit your limit · resets 3pm (Europe/Berlin)", datetime(2030, 12, 30, 15, tzinfo=BERLIN)),
        ("limit reached, resets at 12:30am (Europe/Berlin)", datetime(2030, 12, 31, 0, 30, tzinfo=BERLIN)),
        ("resets Jan 2, 9am (Europe/Berlin)", datetime(2031, 1, 2, 9, tzinfo=BERLIN)),
        ("resets 3pm (Nowhere/Land)", None),
        ("API Error: Request rejected (429)", None),
    ],
)
def test_reset_time(message, expected):
    assert reset_time(message, datetime(2030, 12, 30, 13, tzinfo=BERLIN)) == (expected and expected.timestamp())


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
    world.root.rename(world.folder / "moved")
    world.root = world.folder / "moved"
    wait_for(lambda: time.sleep(1) or not world.omc("show", run["id"], "--json")["resumes_at"])
    assert "which is gone" in world.omc("show", run["id"]).out
