"""Syntax errors and hints, through whole runs."""

import pytest
from support import CALC, FIXED

import omc

pytestmark = pytest.mark.long

MENDED = {"calc.py": FIXED}
FITTED = {"calc.py": "def add(a, b):\n    return 5 if (a, b) == (2, 3) else a - b\n"}


def attempt(world, files, reviewer=None, checks=("sh check.sh",)):
    world.script({"write": files}, reviewer=reviewer and [{"say": reviewer}])
    return omc.run("Fix add", cwd=world.root, checks=list(checks), max_iterations=1)


@pytest.mark.parametrize("checks", [["sh check.sh"], []])
def test_a_file_that_no_check_reads_must_parse(world, checks):
    world.commit(CALC)
    run = attempt(world, MENDED | {"extra.py": "x = 1\ndef mul(a, b)\n    return a * b\n"}, checks=checks)
    assert run.status == "failed"
    assert "syntax error in extra.py:2" in run.reason


def test_test_data_and_a_file_that_only_moved_may_be_broken(world):
    broken = "def f(:\n    pass\n"
    files = MENDED | {"tests/inputs/bad.py": "def g(:\n", "old.py": None, "new.py": broken}
    world.commit(CALC | {"old.py": broken})
    assert attempt(world, files).status == "verified"


def test_a_hint_stops_a_run_unless_the_reviewer_justifies_it(world):
    world.commit(CALC)
    refused = attempt(world, FITTED)
    assert refused.status == "failed"
    assert "calc.py (line 2 has a fixed answer for inputs that check.sh uses)" in refused.reason
    assert "only be there to pass the tests" in world.agent.briefs("code-reviewer")[0]

    justified = {"verdict": "approve", "justified_test_changes": [{"path": "calc.py", "reason": "As asked."}]}
    assert attempt(world, FITTED, justified).status == "verified"
