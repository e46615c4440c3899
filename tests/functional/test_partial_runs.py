"""Whole runs in which the gate runs only some tests, with the real unittest."""

import pytest

import omc
from omc.core.paths import run_dir
from omc.gate.affected_tests import find_changed_tests, find_near_tests
from omc.gate.journal_steps import FindChangedTests, FindNearTests
from omc.git.repository import Git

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


def test_an_original_that_fails_where_it_was_rewritten_runs_once_and_needs_a_justification(world):
    world.commit(FILES)
    world.script({"write": {"calc.py": CALC.replace("a + b", "a + b + 1"), "test_add.py": TEST_ADD.replace("5", "6")}})
    run = omc.run("Add one", checks=[CHECK], cwd=world.root, max_iterations=1)
    assert names_in_logs(run, "original") == [["test_add"]]
    assert run.status == "failed" and "test_add.py" in run.reason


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


def changed_in(world, before, after):
    """The commits before and after a change, and the repository."""
    world.commit(before)
    old = world.git("rev-parse", "HEAD")
    world.commit(after)
    return Git(world.root), old, world.git("rev-parse", "HEAD")


def test_the_nearest_tests_come_first(world):
    tests = {"a": "from app.calc import sub", "b": "from app import add", "calc": "", "edited": "", "far": "# calc"}
    before = {"app/calc.py": CALC, **{f"tests/test_{name}.py": text for name, text in tests.items()}}
    after = {"app/calc.py": CALC.replace("+", "-"), "tests/test_edited.py": "pass"}
    git, old, new = changed_in(world, before, after)
    near = find_near_tests(git, FindNearTests(name="near", since=old, commit=new, changed=tuple(after)))
    assert near.files == tuple(f"tests/test_{name}.py" for name in ("edited", "calc", "b", "a"))


def test_an_edited_test_file_brings_in_those_that_use_its_helpers(world):
    go = "package a\n\nfunc Test{}(t *testing.T) {{\n\t{}\n}}\n"
    before = {
        "a_test.go": go.format("A", "") + "func check() { strictly() }\n",
        "b_test.go": go.format("B", "check()"),
        "c_test.go": go.format("C", ""),
        "test_add.py": TEST_ADD,
        "test_user.py": "from test_add import T\n",
        "test_other.py": FILES["test_other.py"],
    }
    after = {"a_test.go": go.format("A", "") + "func check() {}\n", "test_add.py": TEST_ADD.replace("5", "6")}
    git, old, new = changed_in(world, before, after)
    changed = find_changed_tests(git, FindChangedTests(name="changed", original=old, commit=new, paths=tuple(after)))
    assert changed.files == ("a_test.go", "b_test.go", "test_add.py", "test_user.py")
