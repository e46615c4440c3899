"""The samples in runner_output/ were captured from the real programs; pytest, unittest and Node are run here."""

import os
import shlex
import shutil
import subprocess
import sys
import time
from collections import Counter

import pytest
from support import DATA

from omc.toolchains.output import junit
from omc.toolchains.output.diagnostics import diagnostics
from omc.toolchains.output.excerpt import excerpt
from omc.toolchains.reports import Reports

PYTHON = shlex.quote(sys.executable)
PYTEST = f"{PYTHON} -m pytest -q"


def sample(name):
    return (DATA / "runner_output" / (name if "." in name else f"{name}.txt")).read_text("utf-8")


def numbers(counts):
    return counts and (counts.passed, counts.failed, counts.skipped)


def statuses(counts):
    return {case.id: case.status for case in counts.cases}


class Project:
    def __init__(self, root):
        self.cwd, scratch = root / "checkout", root / "scratch folder"
        self.cwd.mkdir()
        scratch.mkdir()
        self.reports = Reports(scratch, self.cwd)

    def write(self, files, age=0):
        for name, text in files.items():
            path = self.cwd / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")
            if age:
                os.utime(path, (time.time() - age,) * 2)

    def run(self, command):
        env = {"PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_CURRENT_TEST": "outer"}
        log = self.cwd.with_name("log")
        with log.open("w") as out:
            env = self.reports.environment(env)
            process = subprocess.Popen(command, shell=True, cwd=self.cwd, env=env, stdout=out, stderr=out)
            while process.poll() is None:
                self.reports.collect()
                time.sleep(0.02)
        self.output = log.read_text("utf-8")
        return self.counts(self.output)

    def counts(self, output, cut=False):
        return self.reports.counts(output.replace("/project/", f"{self.cwd}/"), cut=cut)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.mark.parametrize(
    ("name", "expected", "names_all", "failed", "unloadable"),
    [
        ("bun", (5, 1, 2), True, ["a.test.js > math > breaks"], ["broken.test.js"]),
        ("bun-agent", (5, 1, 2), False, ["a.test.js > math > breaks"], ["broken.test.js"]),
        ("cargo", (5, 1, 1), True, ["demo src/lib.rs tests::breaks"], []),
        ("cargo-quiet", (2, 1, 1), False, ["tests::breaks"], []),
        ("cargo-broken", (0, 0, 0), True, [], ['`demo` (test "bad")']),
        (
            "go-verbose",
            (3, 2, 1),
            True,
            ["example.com/m/a.TestTable", "example.com/m/a.TestTable/bad"],
            ["example.com/m/d"],
        ),
        ("gradle", (1, 1, 1), False, ["MathTest.breaks"], []),
        ("jest", (5, 1, 2), False, ["a.test.js > math > breaks"], ["broken.test.js"]),
        ("jest-verbose", (5, 1, 2), True, ["a.test.js > math > breaks"], ["broken.test.js"]),
        ("maven", (1, 1, 1), False, ["demo.MathTest.breaks"], []),
        ("mocha", (5, 1, 1), True, ["math > breaks"], []),
        ("mocha-broken", (0, 0, 0), True, [], ["broken.test.js"]),
        ("mocha-tap", (4, 1, 1), True, ["math breaks"], []),
        ("nextest", (3, 1, 1), True, ["demo tests::breaks"], []),
        ("node-spec", (7, 1, 3), False, ["math > breaks"], ["broken.test.js"]),
        ("tape", (1, 1, 1), True, ["breaks"], []),
        ("vitest", (5, 1, 2), False, ["a.test.js > math > breaks"], ["broken.test.js"]),
        ("vitest-broken", (0, 0, 0), True, [], ["broken.test.js"]),
        ("vitest-verbose", (5, 1, 2), True, ["a.test.js > math > breaks"], ["broken.test.js"]),
    ],
)
def test_captured_output(project, name, expected, names_all, failed, unloadable):
    counts = project.counts(sample(name))
    assert (numbers(counts), counts.names_all, list(counts.unloadable)) == (expected, names_all, unloadable)
    assert [case.id for case in counts.cases if case.status == "failed"] == failed
    assert len(statuses(counts)) == len(counts.cases)
    assert numbers(project.counts(sample(name) * 2)) == tuple(2 * number for number in expected)


@pytest.mark.parametrize(
    "name", ["bun-filter", "bun-none", "cargo-none", "go-none", "jest-none", "mocha-none", "vitest-none"]
)
def test_a_runner_that_ran_nothing_gives_zeros(project, name):
    assert numbers(project.counts(sample(name))) == (0, 0, 0)


@pytest.mark.parametrize("name", ["go", "go-pass", "gradle-again", "maven-broken", "ruff", "tsc"])
def test_output_without_counts_gives_none(project, name):
    assert project.counts(sample(name)) is None


def test_runners_add_up(project):
    output = "".join(map(sample, ["jest", "cargo", "go-verbose", "tape"])) + "2 passed, 0 failed, 1 skipped\n"
    counts = project.counts(output)
    assert (numbers(counts), counts.names_all) == ((16, 5, 6), False)


def test_a_wrapper_that_repeats_the_numbers_adds_nothing(project):
    assert numbers(project.counts(sample("mocha") + "Total: 5 passed, 1 failed, 1 skipped\n")) == (5, 1, 1)


def test_workspace_prefixes_and_carriage_returns_are_ignored(project):
    output = "".join(f"packages/a test: {line}\r\n" for line in sample("jest").splitlines())
    assert numbers(project.counts(output)) == (5, 1, 2)


def test_doc_test_ids_hold_no_line_numbers(project):
    moved = sample("cargo").replace("(line 1)", "(line 21)").replace("(line 4)", "(line 9)")
    assert statuses(project.counts(moved)) == statuses(project.counts(sample("cargo")))


def test_jest_ids_stay_the_same_when_a_slow_file_shows_its_time(project):
    slow = sample("jest-verbose").replace("FAIL ./a.test.js", "FAIL ./a.test.js (5.2 s)")
    assert project.counts(slow) == project.counts(sample("jest-verbose"))


@pytest.mark.parametrize(
    ("output", "expected"),
    [("1..2\nok 1 a\nnot ok 2 b # TODO\n", (1, 0, 1)), ("1..0 # SKIP no database\n", (0, 0, 0)), ("1..10\n", None)],
)
def test_plain_tap(project, output, expected):
    assert numbers(project.counts(output)) == expected


def test_cut_output_keeps_the_counts_and_only_the_failed_names(project):
    counts = project.counts(sample("jest-verbose"), cut=True)
    assert (numbers(counts), [case.name for case in counts.cases]) == ((5, 1, 2), ["breaks"])
    assert project.counts(sample("go-verbose"), cut=True) is None


def test_node_spec_names_all_when_every_parent_is_a_suite(project):
    lines = [line for line in sample("node-spec").splitlines(keepends=True) if "parent" not in line]
    counts = project.counts("".join(lines).replace("tests 13", "tests 12").replace("pass 8", "pass 7"))
    assert counts.names_all
    assert statuses(counts)["math > deep > nests"] == "passed"
    assert not {"math", "math > deep", "empty.test.js"} & statuses(counts).keys()


PYTEST_FILES = {
    "tests/base.py": "class Base:\n    def test_inherited(self): pass\n",
    "tests/test_broken.py": "import missing_module\n",
    "tests/test_a.py": """
import pytest
from base import Base
class TestChild(Base): pass
@pytest.mark.parametrize("x", ["a.b", "c::d e"])
def test_param(x): pass
def test_bad():
    print("Ran 7 tests in 0.001s")
    assert [1, 2] == [1, 3]
@pytest.mark.xfail
def test_known(): assert False
@pytest.mark.skip
def test_later(): pass
""",
}


def test_pytest_names_every_test_despite_exitfirst_in_its_config(project):
    project.write({**PYTEST_FILES, "pytest.ini": "[pytest]\naddopts = -x\n"})
    counts = project.run(PYTEST)
    assert statuses(counts) == {
        "tests/test_a.py::TestChild::test_inherited": "passed",
        "tests/test_a.py::test_param[a.b]": "passed",
        "tests/test_a.py::test_param[c::d e]": "passed",
        "tests/test_a.py::test_bad": "failed",
        "tests/test_a.py::test_known": "skipped",
        "tests/test_a.py::test_later": "skipped",
    }
    assert (numbers(counts), counts.unloadable) == ((3, 1, 2), ("tests/test_broken.py",))
    assert {(case.name, case.file) for case in counts.cases[1:3]} == {("test_param", "tests/test_a.py")}

    from_text = Reports(project.cwd, project.cwd).counts(project.output, cut=False)
    assert (numbers(from_text), from_text.unloadable) == (numbers(counts), counts.unloadable)
    assert statuses(from_text) == {"tests/test_a.py::test_bad": "failed"}


def test_two_pytest_calls_count_and_a_nested_one_does_not(project):
    nested = f"import subprocess\ndef test_outer(): subprocess.run({PYTEST + ' inner.py'!r}, shell=True, check=True)\n"
    project.write({"test_a.py": nested, "test_b.py": "def test_b(): pass\n", "inner.py": "def test_inner(): pass\n"})
    counts = project.run(f"{PYTEST} -s test_a.py && {PYTEST} test_b.py")
    assert statuses(counts) == {"test_a.py::test_outer": "passed", "test_b.py::test_b": "passed"}
    assert numbers(counts) == (2, 0, 0)


def test_pytest_with_everything_deselected(project):
    project.write({"test_a.py": "def test_a(): pass\n"})
    assert numbers(project.run(f"{PYTEST} -k other")) == (0, 0, 0)
    assert numbers(Reports(project.cwd, project.cwd).counts(project.output, cut=False)) == (0, 0, 0)


def test_the_users_pytest_options_are_kept(project):
    assert project.reports.environment({"PYTEST_ADDOPTS": "-m fast"})["PYTEST_ADDOPTS"].startswith("-m fast ")


UNITTEST_FILES = {
    "tests/__init__.py": "",
    "tests/test_broken.py": "import missing_module\n",
    "tests/test_a.py": """
import unittest
class T(unittest.TestCase):
    def test_doc(self):
        "Has a docstring."
    def test_noisy(self): print("one\\ntwo", flush=True)
    def test_sub(self):
        for i in range(3):
            with self.subTest(i=i): self.assertEqual(i, 0)
    @unittest.skip("later")
    def test_skip(self): pass
    @unittest.expectedFailure
    def test_known(self): self.fail()
""",
}


@pytest.mark.parametrize(
    ("flag", "named"), [("-E", ["test_sub"]), ("", ["test_doc", "test_known", "test_noisy", "test_skip", "test_sub"])]
)
def test_unittest(project, flag, named):
    project.write(UNITTEST_FILES)
    counts = project.run(f"{PYTHON} {flag} -m unittest")  # -E hides the variable by which omc asks for the names
    assert (numbers(counts), counts.unloadable) == ((2, 1, 2), ("tests/test_broken.py",))
    assert [case.name for case in counts.cases] == named
    assert statuses(counts)["tests.test_a.T.test_sub"] == "failed"
    assert {case.file for case in counts.cases} == {"tests/test_a.py"}


def test_unittest_without_tests(project):
    assert numbers(project.run(f"{PYTHON} -m unittest")) == (0, 0, 0)


needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")


@needs_node
@pytest.mark.parametrize("reporter", ["tap", "spec"])
def test_node(project, reporter):
    tests = """const { describe, it } = require("node:test");
        describe("math", () => {
            it("adds", () => {}); it("adds", () => {}); it.todo("# someday");
            it("breaks", () => { throw new Error("boom\\nok 9 - forged") });
        });"""
    project.write({"a.test.js": tests, "broken.test.js": "require('./missing')", "empty.test.js": ""})
    counts = project.run(f"node --test --test-reporter={reporter}")
    assert statuses(counts) == {
        "math > adds": "passed",
        "math > adds #2": "passed",
        "math > # someday": "skipped",
        "math > breaks": "failed",
    }
    assert (numbers(counts), counts.unloadable) == ((2, 1, 1), ("broken.test.js",))
    assert numbers(project.counts(project.output, cut=True)) == (2, 1, 1)


@needs_node
def test_node_with_an_empty_file_ran_nothing(project):
    project.write({"empty.test.js": ""})
    assert numbers(project.run("node --test")) == (0, 0, 0)


@pytest.mark.parametrize(
    ("runner", "path", "expected"),
    [
        ("maven", "libs/core/target/surefire-reports/TEST-demo.MathTest.xml", (1, 1, 1)),
        ("gradle", "libs/core/build/test-results/test/TEST-demo.MathTest.xml", (1, 1, 1)),
        ("vitest", "junit.xml", (5, 1, 2)),
    ],
)
def test_a_fresh_report_replaces_the_text(project, runner, path, expected):
    project.write({path: sample(f"{runner}.xml")}, age=60)
    assert not project.counts(sample(runner)).names_all
    project.write({path: sample(f"{runner}.xml")})
    counts = project.counts(sample(runner))
    assert (numbers(counts), counts.names_all) == (expected, True)


def test_gradle_vouches_for_the_report_of_a_task_that_is_up_to_date(project):
    project.write({"libs/core/build/test-results/test/TEST-demo.MathTest.xml": sample("gradle.xml")}, age=60)
    assert numbers(project.counts(sample("gradle-again"))) == (1, 1, 1)


def test_a_test_that_googletest_or_ctest_disabled_has_not_passed(project):
    cases = (f'<testcase name="{each}" classname="Sum" status="{each}"/>' for each in ("run", "notrun", "disabled"))
    project.write({"test_detail.xml": f"<testsuite>{''.join(cases)}</testsuite>"})
    assert numbers(project.counts("")) == (1, 0, 2)


def test_a_report_of_unknown_origin_counts_only_when_alone(project):
    project.write({"reports/junit.xml": sample("gradle.xml")})
    assert numbers(project.counts("")) == (1, 1, 1)
    assert numbers(project.counts(sample("mocha"))) == (5, 1, 1)


@pytest.mark.parametrize(
    "xml",
    [
        "<testsuite><testcase name='a'>",
        "<other><testcase name='a'/></other>",
        "<!DOCTYPE t [<!ENTITY e 'x'>]><testsuite><testcase name='&e;'/></testsuite>",
        f"<testsuite><testcase name='{'a' * 200}'/></testsuite>",
    ],
    ids=["malformed", "foreign", "entities", "oversize"],
)
def test_bad_reports_are_ignored(project, monkeypatch, xml):
    monkeypatch.setattr(junit, "MAX_BYTES", 200)
    project.write({"junit.xml": xml})
    assert project.counts("") is None


def keys(output):
    return Counter(key for key, _ in diagnostics(output))


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("cargo-broken", 1, "tests/bad.rs:1:18: error[E0425]: cannot find function"),
        ("eslint", 2, "/project/b.js:1:5: warning 'a' is assigned"),
        ("flake8", 3, "a.py:1:1: F401"),
        ("gcc", 2, "a.c:3:9: error:"),
        ("go-vet", 2, "vet: d/d_test.go:3:28: undefined"),
        ("javac", 1, "libs/core/src/test/java/B.java:1: error:"),
        ("maven-broken", 1, "[ERROR] /project/libs/core/src/test/java/B.java:[1,28]"),
        ("mypy", 1, "a.py:3: error:"),
        ("pyright", 1, "/project/a.py:3:10 - error:"),
        ("ruff", 2, "a.py:1:8: F401"),
        ("ruff-concise", 2, "a.py:1:8: F401"),
        ("rustc", 3, "a.rs:1:17: warning: unused variable"),
        ("tsc", 2, "a.ts(1,7): error TS2322"),
    ],
)
def test_diagnostics(name, count, first):
    found = diagnostics(sample(name))
    assert len(found) == count
    assert found[0][1].startswith(first)


def test_keys_survive_a_move_and_show_a_new_problem():
    before = keys(sample("flake8"))
    assert keys(sample("flake8").replace("a.py:", "pkg/b.py:1")) == before
    assert list(keys(sample("flake8") + "a.py:9:1: E501 line too long (130 > 120)\n") - before) == [
        "E501 line too long ( > )"
    ]


def test_unknown_output_is_compared_by_line():
    assert keys("bad src/a.x at 3\n\ntook 0.5s\n") == keys("bad lib/b.x at 40\ntook 12ms\n") == {"bad at": 1, "took": 1}


def test_short_output_is_shown_whole():
    assert excerpt(sample("jest")) == sample("jest")


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("cargo", ["left: 1", "right: 2", "1 target failed"]),
        ("jest-verbose", ["math › breaks", "boom", "Cannot find module", "Tests:       1 failed"]),  # noqa: RUF001
        ("go-verbose", ["a_test.go:5: boom", "undefined: missing"]),
        ("rustc", ["literal out of range", "aborting due to"]),
    ],
)
def test_excerpt_finds_failures_amid_noise(name, wanted):
    chatter = "".join(f"log line {number}\n  ✓ passes {number}\n" for number in range(2000))
    lines = sample(name).splitlines(keepends=True)
    shown = excerpt(chatter + "".join(lines[:-3]) + chatter + "".join(lines[-6:]), 4000)
    assert [text for text in wanted if text not in shown] == []
    assert "lines left out]" in shown
    assert "✓ passes" not in shown
    assert len(shown) <= 4000


@pytest.mark.parametrize("limit", [0, 10, 100, 1000])
def test_excerpt_keeps_to_its_limit(limit):
    assert len(excerpt(sample("maven") + "x" * 5000, limit)) <= limit


@pytest.mark.parametrize("start", ["", "FAIL ", "ok 1 ", "  ✔ ", "test ", "a.py:1", "1 passed"])
def test_hostile_lines_take_linear_time(project, start):
    fillers = [" ", "1", "a.", "a::[", " (", "a/", " > ", "= ", " ... "]
    output = "".join(f"{start}{filler * (1900 // len(filler))}x\n" * 20 for filler in fillers) + "a" * 1_000_000 + "\n"
    output += "".join(map(sample, ["jest", "mocha", "cargo", "node-spec", "tape"])) + "Ran 1 test in 0.1s\n"
    started = time.process_time()
    assert project.counts(output)
    assert diagnostics(output)
    assert excerpt(output)
    assert time.process_time() - started < 1
