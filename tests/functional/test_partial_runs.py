"""Whole runs in which the gate runs only some tests, with the real unittest."""

import pytest

import omc
from omc.core.paths import run_dir

pytestmark = pytest.mark.long

CHECK = "python -m unittest"
CALC = "def add(a, b):\n    return a + b\n"
MUL = "\ndef mul(a, b):\n    return a * b\n"
HEAD = "import time, unittest\nimport calc\nclass T(unittest.TestCase):\n"
TEST_ADD = HEAD + "    def test_add(self):\n        self.assertEqual(calc.add(2, 3), 5)\n"
TEST_MUL = "    def test_mul(self):\n        self.assertEqual(calc.mul(2, 3), 6)\n"
FILES = {"calc.py": CALC, "test_add.py": TEST_ADD, "test_other.py": HEAD + "    def test_other(self):\n        pass\n"}


def names_in_logs(run, step):
    """For each log of this step, the names of the tests that ran."""
    logs = sorted(run_dir(run.id).rglob(f"*{step}*test*"))
    names = ("test_add", "test_mul", "test_other")
    return [[name for name in names if f"\n{name} (" in "\n" + log.read_text()] for log in logs]


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({"test_add.py": TEST_ADD + TEST_MUL}, []),
        ({"test_add.py": TEST_ADD.replace("2, 3", "3, 2") + TEST_MUL}, [["test_add"]]),
        ({"test_add.py": TEST_ADD + TEST_MUL, "test_helpers.py": "LIMIT = 1\n"}, [["test_add", "test_other"]]),
    ],
)
def test_the_guard_runs_only_the_originals_that_may_have_changed(world, edit, expected):
    world.commit(FILES)
    world.script({"write": {"calc.py": CALC + MUL, **edit}})
    run = omc.run("Add mul", cwd=world.root, checks=[CHECK])
    assert (run.status, names_in_logs(run, "original")) == ("verified", expected)


def test_a_new_test_cannot_hide_that_an_untouched_one_broke(world):
    world.commit(FILES)
    patch = HEAD + TEST_MUL + "calc.add = lambda a, b: 5\n"
    world.script({"write": {"calc.py": CALC.replace("+", "-") + MUL, "test_a.py": patch}})
    run = omc.run("Add mul", cwd=world.root, checks=[CHECK], max_iterations=1)
    assert run.status == "failed" and "the original test_add.T.test_add fails" in run.reason


@pytest.mark.slow
def test_a_fix_round_on_a_slow_suite_runs_the_failed_test_first(world):
    slow_test = HEAD + "    def test_other(self):\n        time.sleep(10)\n"
    world.commit(FILES | {"calc.py": CALC.replace("+", "-"), "test_other.py": slow_test})
    world.script(*({"write": {"calc.py": CALC.replace("+", sign)}} for sign in "*/+"))
    run = omc.run("Fix add", cwd=world.root, checks=[CHECK])
    whole, first = ["test_add", "test_other"], ["test_add"]
    assert (run.status, names_in_logs(run, "check")) == ("verified", [whole, first, first, whole])
