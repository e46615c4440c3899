import pytest

from omc.gate.assess import assess, breaks, lost_tests
from omc.toolchains.model import Case, Check, CheckResult, TestCounts

TESTS, LINT = Check(command="pytest"), Check(command="ruff", kind="lint")


def ran(file="a.py", **statuses):
    cases = [Case(id=f"{file}::{name}", name=name, status=status) for name, status in statuses.items()]
    numbers = {status: list(statuses.values()).count(status) for status in ("passed", "failed", "skipped")}
    return CheckResult(exit_code=min(numbers["failed"], 1), counts=TestCounts(cases=cases, **numbers))


def linted(*problems):
    return CheckResult(exit_code=min(len(problems), 1), problems=[(key, key) for key in problems])


@pytest.mark.parametrize(
    ("check", "start", "now", "is_to_be_mended", "passed"),
    [
        (TESTS, ran(a="failed"), ran(a="passed"), False, True),
        (TESTS, ran(a="failed"), ran(a="failed"), False, False),
        (TESTS, ran(old="failed"), ran(old="failed", a="passed"), False, True),
        (TESTS, ran(old="failed"), ran(old="failed", a="failed"), False, False),
        (TESTS, ran(a="passed"), ran(), False, False),
        (TESTS, ran(a="passed"), CheckResult(exit_code=0), False, False),
        (TESTS, ran(a="passed"), CheckResult(exit_code=0, timed_out=True), False, False),
        (LINT, linted("x"), linted("x"), False, True),
        (LINT, linted("x"), linted("x", "x"), False, False),
        (LINT, linted("x"), linted("x"), True, False),
        (LINT, linted(), linted("x"), False, False),
    ],
)
def test_whether_a_result_passes(check, start, now, is_to_be_mended, passed):
    assert assess(check, now, start, {"a.py::old"}, is_to_be_mended).passed == passed


def test_a_runner_that_never_had_tests_passes_and_proves_nothing():
    assessment = assess(TESTS, ran(), ran(), set())
    assert assessment.passed and not assessment.proves


@pytest.mark.parametrize(("now", "is_broken"), [(ran(a="passed", b="failed"), False), (ran(a="failed"), True)])
def test_only_a_test_that_passed_before_is_broken(now, is_broken):
    start = ran(a="passed", b="failed")
    assert breaks(assess(TESTS, now, start, set()), start) == is_broken


def test_a_test_that_moved_is_not_lost():
    lost = lost_tests(ran(a="passed", b="passed").counts, ran("moved.py", a="passed").counts)
    assert [reason for _, reason in lost] == ["a.py::b no longer runs"]


def test_without_names_lost_tests_are_counted():
    lost = lost_tests(TestCounts(passed=3), TestCounts(passed=2))
    assert lost == [(None, "only 2 of the 3 tests that ran before still run")]
