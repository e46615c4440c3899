"""A check that falls silent is stopped early, but only where that cannot fail good work."""

import pytest
from support import CALC, CHECK, CLAIM, FIX, FIXED

pytestmark = pytest.mark.long

NAME_A_TEST = "echo 1..1; sh add.sh && echo 'ok 1 - adds' || { echo 'not ok 1 - adds'; exit 1; }\n"
ENDLESS = {"write": {"calc.py": "def add(a, b):\n    while True:\n        pass\n"}}
SLOW = {"write": {"calc.py": f"import time\ntime.sleep(8)\n{FIXED}"}}
SLOW_BUT_PRINTING = "import time\nfor _ in range(25):\n    print('# building', flush=True)\n    time.sleep(0.2)\n"


@pytest.fixture
def project(world):
    """Its check may be silent for 3 s."""
    world.commit(CALC | {"add.sh": CALC["check.sh"], "check.sh": NAME_A_TEST})
    world.configure(checkTimeout=30)
    return world


def test_an_endless_loop_goes_back_to_the_author_before_the_time_limit(project):
    agent = project.script(ENDLESS, FIX)
    run = project.run(*CHECK)
    assert (run["status"], run["iterations"]) == ("verified", 2), run.err
    feedback = agent.briefs("executor")[1]
    assert "stopped, since it printed nothing for" in feedback and "end your turn with no change" in feedback


def test_the_same_files_get_the_whole_time_when_they_come_again(project):
    project.script(SLOW, CLAIM)
    run = project.run(*CHECK, "--max-iterations", 5)
    assert (run["status"], run["iterations"]) == ("verified", 2), run.err


def test_a_fix_round_that_was_only_slow_is_not_taken_back(project):
    project.write({"other.sh": "cat other.txt\n", "other.txt": "\n"})
    project.commit({})
    slow_elsewhere = {"write": {"other.sh": "sleep 8\n"}}
    project.script(CLAIM, slow_elsewhere, FIX)
    run = project.run(*CHECK, "--check", "sh other.sh", "--max-iterations", 3)
    assert "stopped, since it printed nothing for" in run.err
    assert project.file_in(run, "other.sh") == "sleep 8\n"


def test_the_last_round_gets_the_whole_time(project):
    project.script(SLOW)
    run = project.run(*CHECK, "--max-iterations", 1)
    assert run["status"] == "verified", run.err


def test_a_slow_check_that_keeps_printing_is_not_stopped(project):
    project.script({"write": {"calc.py": SLOW_BUT_PRINTING + FIXED}})
    run = project.run(*CHECK)
    assert (run["status"], run["iterations"]) == ("verified", 1), run.err
