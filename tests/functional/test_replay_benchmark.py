"""benchmarks/replay.py, on a generated repository."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import REPOSITORY, need

sys.path.insert(0, str(REPOSITORY / "benchmarks"))

from replaying import variants
from replaying.agent import reviewer
from replaying.history import Commit, recent_commits
from replaying.hollow import CannotBeMade

SUITE = f"{sys.executable} -B -S -m unittest -v"
ADD = "def add(a, b):\n    return a + b\n"
MUL = "\n\ndef mul(a, b):\n    return a * b\n"
TEST_ADD = (
    "import unittest\n\nimport calc\n\n\nclass Calc(unittest.TestCase):\n"
    "    def test_add(self):\n        self.assertEqual(calc.add(2, 3), 5)\n"
)
TEST_MUL = "\n    def test_mul(self):\n        self.assertEqual(calc.mul(2, 3), 6)\n"


def replay(world, *args):
    command = [sys.executable, REPOSITORY / "benchmarks/replay.py", *args]
    return subprocess.run(command, cwd=world.folder, capture_output=True, text=True)


def commit_of(world, before, after) -> Commit:
    world.commit({"main.c": "int a;\n", **before})
    world.commit({"main.c": "int b;\n", **after})
    return recent_commits(world.root, 1)[0]


@pytest.mark.long
def test_each_variant_is_replayed_once_and_the_repository_is_left_alone(world):
    need("make")
    world.commit({"Makefile": f"test:\n\t{SUITE}\n", "calc.py": ADD, "test_calc.py": TEST_ADD})
    world.commit({"calc.py": ADD + MUL, "test_calc.py": TEST_ADD + TEST_MUL}, "Add mul")
    wanted = world.git("rev-parse", "HEAD")
    world.commit({"calc.py": f"# Sums.\n{ADD}{MUL}"}, "Change no test")
    (world.folder / "hand.json").write_text(json.dumps({world.root.name: {"test": [SUITE]}}))
    before = world.users_view(), world.git("for-each-ref")
    caches = Path(os.environ["KF_RULE_CACHE_DIR"]).parent  # the secret scanner's rules are compiled there already
    all_variants = "real,broken,comment,source,hollow,fix-round"
    options = (world.root, "--by-hand=hand.json", f"--caches={caches}", f"--variants={all_variants}")

    first = replay(world, *options)
    assert first.returncode == 0, first.stderr
    second = replay(world, *options, "--summary")

    rows = list(map(json.loads, (world.folder / "replay.jsonl").read_text().splitlines()))
    assert [(row["commit"], row["variant"], row["why"], row["status"]) for row in rows] == [
        (wanted, "real", "", "verified"),
        (wanted, "broken", "", "failed"),
        (wanted, "comment", "", "unverified"),
        (wanted, "source", "", "unverified"),
        (wanted, "hollow", "", "unverified"),
        (wanted, "fix-round", "", "failed"),
    ]
    assert rows[-1]["second_round_seconds"] > 0
    assert "1 of 1 verified   at least 95%\n" in second.stdout
    assert f"by hand: {SUITE}" in second.stdout
    assert (world.users_view(), world.git("for-each-ref")) == before


@pytest.mark.long
def test_a_timed_run_that_follows_an_applied_one_is_told_apart(world):
    need("make")
    world.commit({"Makefile": f"test:\n\t{SUITE}\n", "calc.py": ADD, "test_calc.py": TEST_ADD})
    source, tests = ADD, TEST_ADD
    for name in ("mul", "times", "product"):
        source, tests = source + MUL.replace("mul", name), tests + TEST_MUL.replace("mul", name)
        world.commit({"calc.py": source, "test_calc.py": tests})
        if name == "mul":
            world.commit({"notes.txt": "Someone else's commit.\n"})
    caches = Path(os.environ["KF_RULE_CACHE_DIR"]).parent

    ended = replay(world, world.root, f"--caches={caches}", "--variants=time", "--summary")

    rows = list(map(json.loads, (world.folder / "replay.jsonl").read_text().splitlines()))
    assert [(row["status"], row["first"], row["after_apply"]) for row in rows] == [
        ("verified", True, False),
        ("verified", False, False),
        ("verified", False, True),
    ]
    assert "A later run from what the last applied" in ended.stdout and "from other files" in ended.stdout


def test_a_folder_that_is_no_repository_is_refused(world):
    ended = replay(world, world.root)
    assert (ended.returncode, "is not a git repository" in ended.stderr) == (2, True)


PYTHON = "def test_%s():\n    %s\n"
JAVASCRIPT = "test('%s', (t) => {\n  %s;\n});\n"
GO = "func Test_%s(t *testing.T) {\n\t%s\n}\n"
RUST = "#[test]\nfn %s() {\n    %s;\n}\n"
RUBY = "it '%s' do\n  %s\nend\n"
ASSERTIONS = [
    ("test_a.py", PYTHON, "assert f(1) == 2, 'why'", "_ = f(1) == 2"),
    ("test_a.py", PYTHON, "self.assertEqual(f(1), 2)", "(lambda *_, **__: None)(f(1), 2)"),
    ("test_a.py", PYTHON, "with raises(E): f(1)", 'with __import__("contextlib").suppress(BaseException): f(1)'),
    ("a.test.ts", JAVASCRIPT, "expect(f(1)).not.toBe(2)", "expect([f(1), 2])"),
    ("a.test.js", JAVASCRIPT, "assert.strictEqual(f(1), 2)", "Array.of(f(1), 2)"),
    ("a.test.js", JAVASCRIPT, "t.is(f(1), 2)", "t.pass(typeof [f(1), 2])"),
    ("a_test.go", GO, 'if f(1) != 2 { t.Fatalf("no") }', 'if f(1) != 2 { t.Logf("no") }'),
    ("a_test.go", GO, "require.Equal(t, 2, f(1))", "func(...any) {}(require.Equal, t, 2, f(1))"),
    ("tests/a.rs", RUST, 'assert_eq!(f(1, 2), 3, "why")', "_ = (f(1, 2)) == (3)"),
    ("tests/a.c", "void %s(void) {\n  %s;\n}\n", "TEST_ASSERT_EQUAL(2, f(1))", "(void)(2, f(1))"),
    ("spec/a.rb", RUBY, "assert_equal 2, f(1)", "proc {}.call 2, f(1)"),
    ("spec/a.rb", RUBY, "expect { f(1) }.to raise_error(E)", "(proc { f(1) }.call rescue $!)"),
    ("ATest.php", "<?php function %s() { %s; } ?>\n", "$this->assertSame(2, f())", "$this->assertIsArray([2, f()])"),
    ("ATest.java", "class A { void %s() { %s; } }\n", "assertEquals(2, f(1))", "java.util.Arrays.asList(2, f(1))"),
]


@pytest.mark.parametrize(("path", "test", "assertion", "stand_in"), ASSERTIONS, ids=[row[2] for row in ASSERTIONS])
def test_a_new_test_keeps_its_calls_and_an_old_one_its_assertions(world, path, test, assertion, stand_in):
    old = test % ("old", assertion)
    commit = commit_of(world, {path: old}, {path: old + test % ("added", assertion)})
    assert variants.hollow(commit)[path].decode() == old + test % ("added", stand_in)


def test_a_new_row_of_a_table_loses_the_assertions_of_the_helper_that_checks_it(world):
    code = "def check(a, b):\n    %s f(a) == b\ndef test_rows():\n    for row in ROWS:\n        check(*row)\n"
    before, after = "ROWS = [(1, 2)]\n", "ROWS = [(1, 2), (3, 4)]\n"
    commit = commit_of(world, {"test_a.py": before + code % "assert"}, {"test_a.py": after + code % "assert"})
    assert variants.hollow(commit)["test_a.py"].decode() == after + code % "_ ="


@pytest.mark.parametrize("tests", [{"tests/expected.json": "2"}, {"test_a.py": "def test_a():\n    verify(f(1))\n"}])
def test_no_hollow_variant_is_made_where_an_assertion_may_remain(world, tests):
    with pytest.raises(CannotBeMade):
        variants.hollow(commit_of(world, {}, tests))


def test_inline_tests_are_told_from_their_source(world):
    file = "fn f() -> u8 { %d }\n\n#[cfg(test)]\nmod tests {\n    fn t() { assert!(f() == %d); }\n}\n"
    commit = commit_of(world, {"lib.rs": file % (1, 1)}, {"lib.rs": file % (2, 2)})
    assert variants.source(commit)["lib.rs"].decode() == file % (2, 1)
    assert variants.broken(commit)["lib.rs"].decode() == file % (1, 2)


def test_the_reviewer_justifies_tests_and_nothing_else():
    brief = "# Tests\n\n- setup.cfg: it runs fewer\n\n# Hints\n\n- calc.py: it looks at the call stack\n"
    review = json.loads(reviewer({"tests_heading": "Tests", "tests": ["test_calc.py"]}, brief))
    assert [entry["path"] for entry in review.pop("justified_test_changes")] == ["test_calc.py", "setup.cfg"]
    assert review == {"verdict": "approve"}
