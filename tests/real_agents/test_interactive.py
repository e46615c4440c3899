"""The real Claude Code as a person uses it, in tmux."""

import pytest
from claude_screen import Screen
from corpus import PROJECTS, PY_FIXED, UNITTEST_FILE, UNITTEST_TESTS
from real_claude import bash, create, rewrite
from support import need, wait_for, write

from omc.testing import Refuse, Say

pytestmark = [pytest.mark.agent, pytest.mark.slow]


@pytest.fixture
def screen(world, claude, host, home):
    need("tmux")
    world.commit(PROJECTS["unittest"])
    write(home, {".claude/settings.json": '{"statusLine": {"type": "command", "command": "echo my own line"}}'})
    world.omc("setup", "--host", "claude")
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


def test_a_gated_turn_shows_its_check_and_after_esc_is_judged_with_the_next(world, claude, host, screen):
    waits = "test ! -f slow.py || until test -f ../go; do sleep .2; done"
    world.configure(gateTurns="checks", checks=[waits, "python3 -m unittest discover -v"])
    claude.moves[""] = [create("slow.py", ""), *rewrite("calc.py", PY_FIXED)]
    screen.type("Mend add")
    screen.shows("turn 1/3 ▸ test ! -f slow.py")
    assert "my own line" in screen.text and "omc is checking the work" in screen.text
    print(screen.text.rstrip())
    screen.tmux("send-keys", "Escape")
    wait_for(lambda: host.run["status"] == "interrupted")
    (world.folder / "go").touch()
    screen.tmux("send-keys", "C-u")
    claude.moves[""] = [bash("rm slow.py")]
    screen.type("Drop the empty file")
    screen.shows("omc: turn checked:")
    screen.shows("✓ python3 -m unittest")
    assert host.run["changed_files"] == ["calc.py"]


def test_the_reviewer_gets_what_was_said_and_nothing_that_the_host_added(world, claude, host, screen):
    claude.moves[""] = [Say("It subtracts."), bash(f"touch {world.folder}/waiting; sleep 300")]
    screen.type("What is wrong with @calc.py here")
    screen.shows("It subtracts.")
    screen.type("Time it")
    wait_for((world.folder / "waiting").exists)
    screen.tmux("send-keys", "Escape")
    screen.shows("Interrupted")
    screen.tmux("send-keys", "C-u")
    screen.type("/compact")
    screen.shows("Compacted")
    claude.moves[""] = rewrite("calc.py", PY_FIXED)
    screen.tmux("set-buffer", "\n".join(f"Line {number} of the report" for number in range(30)))
    screen.tmux("paste-buffer", "-p")
    screen.shows("Pasted text")
    screen.type("Fix that, ulw")
    screen.shows("ultrawork verified:")
    goal, _, rest = claude.requests["code-reviewer"][0].text.partition("# The conversation that led to the goal")
    assert "Line 0 of the report" in goal and "pasted_content" not in goal
    said = "user: What is wrong with @calc.py here\\n\\nassistant: It subtracts.\\n\\nuser: Time it"
    assert rest.startswith(f"\\n\\n```\\n{said}\\n```")
