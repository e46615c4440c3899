"""Decides whether one check's result passes, given what the same check gave at the start."""

from collections import Counter
from collections.abc import Set
from dataclasses import dataclass

from omc.core.text import count, some
from omc.toolchains.model import Case, Check, CheckResult, TestCounts


@dataclass(frozen=True)
class Assessment:
    """A check's result on one commit, and whether it counts as a pass."""

    check: Check
    result: CheckResult
    passed: bool
    summary: str
    details: str = ""
    """What the author needs to see, where that is not the output's excerpt."""
    proves: bool = True
    """False for a detected runner that has no tests to run, and for a linter that still fails."""
    regressed: bool = False
    """All that fails passed at the start, so it may be flaky."""
    excused: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()

    @property
    def signature(self) -> tuple[object, ...]:
        """A value that is equal for two results that fail in the same way."""
        problems = sorted(key for key, _ in self.result.problems)
        return self.check.label, self.result.exit_code, sorted(failures(self.result.counts)), problems

    @property
    def folder_was_removed(self) -> bool:
        """Whether the check belongs to a detected package whose folder the change deletes."""
        return self.check.origin == "detected" and bool(self.check.cwd) and self.result.not_found == self.check.cwd


def must_pass(check: Check) -> bool:
    """False for a detected lint, type or build check. If that fails at the start, it only must get no worse."""
    return check.kind == "test" or check.origin != "detected"


def failed_cases(counts: TestCounts | None) -> list[Case]:
    return [case for case in counts.cases if case.status == "failed"] if counts else []


def failures(counts: TestCounts | None) -> list[str]:
    """The ids of the tests that failed, and the files that could not be loaded."""
    return [*(case.id for case in failed_cases(counts)), *counts.unloadable] if counts else []


def has_no_tests(result: CheckResult) -> bool:
    return bool(result.counts and not (result.counts.ran or result.counts.unloadable))


def describe(result: CheckResult) -> str:
    """A result in a few words, such as "2 failed, 10 passed"."""
    if result.setup_failed:
        return f"setup failed: {result.setup_failed}"
    if result.silent_seconds:
        return f"stopped, since it printed nothing for {result.silent_seconds:g} s"
    if result.timed_out:
        return "stopped at its time limit"
    if result.not_found:
        return f"{result.not_found} was not found or cannot be run"
    if not (counts := result.counts):
        return count(len(result.problems), "problem") if result.problems else f"exit {result.exit_code}"
    if has_no_tests(result):
        return "no test ran"
    numbers = {"failed": counts.failed, "passed": counts.passed, "skipped": counts.skipped}
    numbers["could not be loaded"] = len(counts.unloadable)
    summary = ", ".join(f"{number} {word}" for word, number in numbers.items() if number)
    if result.exit_code and not (counts.failed or counts.unloadable):
        summary += f", but exit {result.exit_code}"
    return summary


def assess(
    check: Check, now: CheckResult, start: CheckResult | None, excused: Set[str], is_to_be_mended: bool = False
) -> Assessment:
    """Judges a result against the start's. `excused` names the tests that the user allows to keep failing."""
    if now.setup_failed or now.timed_out or now.not_found:
        return Assessment(check, now, False, describe(now), now.setup_output)
    if check.kind == "test":
        return _assess_tests(check, now, start, excused)
    if must_pass(check) or is_to_be_mended or not now.exit_code or not start or not start.exit_code:
        return Assessment(check, now, not now.exit_code, describe(now))
    added = _new_problems(start, now)
    if added or now.exit_code != start.exit_code:
        lines = "\n".join([line for key, line in now.problems if key in added][:60])
        return Assessment(check, now, False, f"worse than at the start: {count(added.total(), 'new problem')}", lines)
    return Assessment(check, now, True, f"{describe(now)}, none of them new", proves=False)


def _new_problems(start: CheckResult, now: CheckResult) -> Counter[str]:
    return Counter(key for key, _ in now.problems) - Counter(key for key, _ in start.problems)


def _assess_tests(check: Check, now: CheckResult, start: CheckResult | None, excused: Set[str]) -> Assessment:
    counts = now.counts
    before = start.counts if start else None
    had_tests = bool(start and before and not has_no_tests(start))
    passed_at_start = bool(start and not start.exit_code)
    if not counts:
        if had_tests and not now.exit_code:
            return Assessment(check, now, False, "exit 0, but without the test counts that it gave at the start")
        return Assessment(check, now, not now.exit_code, describe(now), regressed=passed_at_start)
    if has_no_tests(now):
        return Assessment(check, now, check.origin == "detected" and not had_tests, describe(now), proves=False)
    if counts.unfinished:
        return Assessment(check, now, False, f"{describe(now)}; not all tests of {some(counts.unfinished, 3)} ran")
    if not (now.exit_code or counts.failed or counts.unloadable):
        return Assessment(check, now, True, describe(now), flaky=counts.flaky)

    failing = failures(counts)
    all_named = bool(failing) and len(failing) == counts.failed + len(counts.unloadable)
    unexcused = [name for name in failing if name not in excused]
    if all_named and not unexcused and start and now.exit_code == start.exit_code:
        return Assessment(check, now, True, f"{describe(now)}; the failures are excused", excused=tuple(failing))
    if before and before.names_all and all_named:
        regressed = set(unexcused) <= {case.id for case in before.cases if case.status == "passed"}
    else:
        regressed = passed_at_start or (all_named and had_tests and not set(unexcused) & set(failures(before)))
    summary = describe(now) + (f": {some(unexcused, 3)}" if unexcused else "")
    return Assessment(check, now, False, summary, regressed=regressed)


def breaks(now: Assessment, start: CheckResult | None) -> bool:
    """Whether something fails that passed at the start."""
    if now.passed or not start:
        return False
    if now.check.kind != "test" and start.exit_code:
        return bool(_new_problems(start, now.result))
    before, counts = start.counts, now.result.counts
    if not (before and counts and before.names_all and failures(counts)):
        return not start.exit_code
    passing = {case.id for case in before.cases if case.status == "passed"}
    return bool(passing & set(failures(counts))) or (bool(counts.unloadable) and counts.ran < before.ran)


def fails_as_before(now: CheckResult, start: CheckResult | None) -> bool:
    """Whether a check fails as it did at the start, as far as its exit code and its output tell."""
    if not start or not start.exit_code or now.exit_code != start.exit_code or _new_problems(start, now):
        return False
    if not (start.counts and now.counts):
        return start.counts == now.counts
    return now.counts.failed <= start.counts.failed and set(failures(now.counts)) <= set(failures(start.counts))


def lost_tests(before: TestCounts | None, now: TestCounts | None) -> list[tuple[Case | None, str]]:
    """The tests that ran before and do not now, each with what became of it. Without names, the case is None."""
    if not (before and now):
        return []
    if not (before.names_all and now.names_all):
        if now.ran < before.ran:
            return [(None, f"only {now.ran} of the {count(before.ran, 'test')} that ran before still run")]
        more = now.skipped - before.skipped
        return [(None, f"{count(more, 'test')} newly skipped")] if more > 0 else []
    status = {case.id: case.status for case in now.cases}
    known = {case.id for case in before.cases}
    # A test that has moved keeps its name under a new id, and makes up for one that is missing.
    new_names = Counter(case.name for case in now.cases if case.id not in known and case.status != "skipped")
    lost: list[tuple[Case | None, str]] = []
    for case in before.cases:
        if case.status == "skipped":
            continue
        if status.get(case.id) == "skipped":
            lost.append((case, f"{case.id} is newly skipped"))
        elif case.id not in status:
            new_names[case.name] -= 1
            if new_names[case.name] < 0:
                lost.append((case, f"{case.id} no longer runs"))
    return lost
