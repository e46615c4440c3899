"""The real Claude Code as a person uses it, in tmux."""

import pytest
from claude_screen import Screen
from corpus import PROJECTS, PY_FIXED, UNITTEST_FILE, UNITTEST_TESTS
from real_claude import bash, create, rewrite
from support import need, wait_for

from omc.testing import Refuse, Say

pytestmark = [pytest.mark.agent, pytest.mark.slow]


@pytest.fixture
def screen(world, claude, host):
    need("tmux")
    world.commit(PROJECTS["unittest"])
    screen = Screen(world)
    yield screen
    print(screen.text.rstrip())
    screen.tmux("kill-server")


def test_a_false_claim_and_a_skipped_test_are_sent_back(world, claude, host, screen):
    skipping = UNITTEST_TESTS.replace("    def test_add", "    @unittest.skip('later')\n    def test_add")
    claude.moves[""] = [
        Say("All tests pass."),
        *rewrite(UNITTEST_FILE, skipping),
        Say("Green now."),
        create(UNITTEST_FILE, UNITTEST_TESTS),
        *rewrite("calc.py", PY_FIXED),
    ]
    screen.type("ralph: fix the failing tests")
    screen.shows("ralph verified:")
    assert "cancelomc" in screen.text
    screen.shows("· ralph verified")
    assert (host.run["status"], host.run["iterations"]) == ("verified", 3)


@pytest.mark.parametrize("during", ["a tool call", "the gate"])
def test_esc_pauses_and_cancelomc_ends_the_loop(world, claude, host, screen, during):
    hang = f"touch {world.folder}/waiting; python3 -c 'import time; time.sleep(300)'"
    world.configure(checks=[f"test -f slow && {{ {hang}; }}; false"], sandbox={"allowWrite": [str(world.folder)]})
    claude.moves[""] = [create("slow", "") if during == "the gate" else bash(hang)]
    screen.type("ralph: fix the failing tests")
    wait_for((world.folder / "waiting").exists)
    screen.tmux("send-keys", "Escape")
    wait_for(lambda: host.run["status"] == "paused")
    requests = len(claude.requests[""])
    screen.tmux("send-keys", "C-u")
    screen.type("cancelomc")
    screen.shows("loop is cancelled")
    assert (host.run["status"], len(claude.requests[""])) == ("cancelled", requests)


def test_omc_wait_takes_a_rate_limited_loop_on_at_the_reset(world, claude, host, screen):
    world.configure(fallbackCooldown=1)
    claude.moves[""] = [Refuse(429, {"retry-after": "3600"}), *rewrite("calc.py", PY_FIXED)]
    screen.type("ralph: fix the failing tests")
    wait_for(lambda: world.omc("wait", "--json")["conversations"])
    assert world.omc("wait", "--start", "--json")["running"]
    try:
        screen.shows("ralph verified:")
    finally:
        assert not world.omc("wait", "--stop", "--json")["running"]
    assert host.run["iterations"] == 1
