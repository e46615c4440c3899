"""Which tests the gate runs: first, a second time, and with the originals put back."""

import pytest
from fake_run import PYTEST, FakeRun, plan_of

from omc.gate.journal_steps import RunCheck
from omc.toolchains.model import Check

NAMES = [f"m{number}.py" for number in range(20)]
PASSING = {path: "ok" for name in NAMES for path in (name, f"tests/test_{name}")}
FILES = PASSING | {"m0.py": "broken"}
FIX = {"m0.py": "ok"}
WHOLE = "whole"


def run_with(*edits, seconds=0, files=FILES, workflow="ralph", **fields):
    """`seconds` is the time of one of the twenty tests."""
    script = {"author": [{"write": edit} for edit in edits]}
    run = FakeRun(workflow, script, files=files | {"seconds": str(seconds)}, **fields)
    return run, run.drive()


def runs(run, *names):
    """For each run of a check: the modules whose tests were asked for, WHOLE, or "lint"."""
    found = []
    for step in run.steps:
        if isinstance(step, RunCheck) and step.name in names:
            paths = [*step.only.files, *(case.file for case in step.only.cases)] if step.only else []
            modules = " ".join(sorted(path.removeprefix("tests/test_").removesuffix(".py") for path in set(paths)))
            found.append(modules or (WHOLE if step.check == PYTEST else step.check.command))
    return found


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [(0.1, [WHOLE, WHOLE, WHOLE]), (1, [WHOLE, "m0", "m0", WHOLE]), (10, ["m0", "m0", "m0", "m0", WHOLE])],
)
def test_the_slower_the_suite_the_more_runs_first_and_all_of_it_runs_last(seconds, expected):
    run, outcome = run_with({"m0.py": "wrong"}, {"m0.py": "still wrong"}, FIX, seconds=seconds)
    assert (outcome.status, runs(run, "check")) == ("verified", expected)
    assert run.replay().outcome == outcome


def test_the_author_is_told_that_only_some_tests_ran():
    run, _ = run_with({"m0.py": "wrong"}, FIX, seconds=10)
    assert "1 failed: tests/test_m0.py::test (the other tests were not run)" in run.briefs("author")[1]


def test_first_tests_that_pass_do_not_hide_a_failure_elsewhere():
    far = {"tests/test_m5.py": "passes only alone"}
    run, outcome = run_with(FIX, files=FILES | far, seconds=10)
    assert outcome.status == "failed" and "test_m5.py" in outcome.reason
    assert runs(run, "check") == ["m0", WHOLE]


def test_a_test_that_fails_only_alone_does_not_fail_the_run():
    files = FILES | {"tests/test_m1.py": "fails alone"}
    run, outcome = run_with(FIX | {"m1.py": "changed"}, files=files, seconds=10)
    assert (outcome.status, runs(run, "check")) == ("verified", ["m0 m1", WHOLE])


def test_a_run_stalls_as_soon_as_on_a_quick_suite_and_reports_the_whole_check():
    run, outcome = run_with({"m0.py": "wrong"}, seconds=10)
    assert outcome.reason == "No progress in 3 rounds: pytest: 1 failed, 19 passed: tests/test_m0.py::test"
    assert len(run.briefs("author")) == 4  # the last began afresh


def test_an_excused_failure_ends_no_round():
    files = FILES | {"m1.py": "broken"}
    run, outcome = run_with(FIX | {"m1.py": "other"}, files=files, seconds=10, allow_failing=("tests/test_m1.py",))
    assert (outcome.status, len(run.briefs("author"))) == ("verified", 1)


def test_a_linter_that_failed_runs_before_a_slow_suite():
    checks = (PYTEST, Check(command="lint", kind="lint", origin="user"))
    run, outcome = run_with(FIX | {"a": "ugly"}, {"b": "new"}, {"a": "fine"}, seconds=1, checks=checks)
    assert (outcome.status, runs(run, "check")) == ("verified", [WHOLE, "lint", "lint", "lint", WHOLE, "lint"])


def test_half_way_through_a_plan_a_test_of_a_later_task_ends_no_round():
    edits = ({"m0.py": "half"}, FIX)
    run, outcome = run_with(*edits, seconds=10, plan=plan_of("a", "b"))
    assert (outcome.status, len(run.briefs("author"))) == ("verified", 2)


def test_only_the_tests_that_broke_run_a_second_time():
    run, _ = run_with(FIX | {"m3.py": "wrong"}, {"m3.py": "ok"})
    assert runs(run, "recheck") == ["m3"]


def test_a_test_that_passes_only_alone_is_not_taken_for_flaky():
    run, outcome = run_with(FIX | {"tests/test_m3.py": "passes only alone"})
    assert (outcome.status, runs(run, "recheck")) == ("failed", ["m3", WHOLE])


@pytest.mark.parametrize(
    ("files", "edit", "expected"),
    [
        (PASSING, {"new.py": "ok", "tests/test_new.py": "ok"}, []),
        (FILES, FIX | {"new.py": "ok", "tests/test_new.py": "ok"}, ["m0"]),
        (PASSING, {"m3.py": "new", "tests/test_m3.py": "new"}, ["m3", "m3"]),
        (PASSING | {"tests/test_m3.py": "fails alone"}, {"tests/test_m3.py": "ok", "a": "b"}, ["m3", "m3", WHOLE]),
    ],
)
def test_the_guard_runs_the_originals_that_changed_or_failed_at_the_start(files, edit, expected):
    run, _ = run_with(edit, files=files)
    assert runs(run, "original") == expected
