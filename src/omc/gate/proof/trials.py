"""Runs some tests of one check on other versions of the code, and keeps count of the time that this takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from omc.engine.steps import Flow, do
from omc.gate.assess import Assessment, failures, has_no_tests
from omc.gate.journal_steps import RunCheck
from omc.gate.submission import Submission
from omc.toolchains.build_folders import holds_dependencies
from omc.toolchains.failures import WHOLE_CHECK
from omc.toolchains.model import Case, Check, CheckResult, Failure, TestSelection

Version = Literal["result", "start", "mutant"]

MIN_BUDGET_SECONDS = 1.5
MISSING = Failure(kind="missing")
HUNG = Failure(kind="crash", error="time limit")


@dataclass(frozen=True)
class Tests:
    """Some of a check's tests. Where its runner does not name them all, the whole check counts as one test."""

    cases: tuple[Case, ...] = ()
    files: tuple[str, ...] = ()
    """The files that hold them, if that is known."""

    @property
    def ids(self) -> list[str]:
        return [case.id for case in self.cases] or [WHOLE_CHECK]

    def only(self, ids: Sequence[str]) -> "Tests":
        wanted = set(ids)
        return Tests(tuple(case for case in self.cases if case.id in wanted), self.files)


@dataclass(frozen=True)
class Trial:
    """What some tests did on one version of the code."""

    passed: Sequence[str]
    failed: Mapping[str, Failure]


class Trials:
    """The runs of one check for the proof. `now` is that check's result on the submitted files.

    Tests often read the source itself, so two shortcuts are tried: no build checks before the tests, and on a mutant
    no setup that only builds the code again. The first time that tests pass where they should fail, both end.
    """

    def __init__(self, submission: Submission, now: Assessment, may_skip_builds: bool = False) -> None:
        """`may_skip_builds` is for a search that does not rest on a failure on the start code alone."""
        self.submission, self.now = submission, now
        self.spent = 0.0
        self.spent_on_extras = 0.0
        """The part of `spent` that went into mutants after the first was noticed."""
        self._count = 0
        self._last_seconds = 0.0
        self._usual_seconds = now.result.seconds
        self._may_narrow = True
        self._kept: dict[tuple[str, Tests], Trial] = {}
        earlier = submission.assessments[: submission.assessments.index(now)]
        self._builds = [each.check for each in earlier if each.check.kind == "build" and not each.result.exit_code]
        self._skips_builds = may_skip_builds and bool(self._builds) and _can_do_without_builds(submission)
        self._may_borrow_setup = True

    @property
    def has_time_for_more(self) -> bool:
        """Whether one more run keeps the proof within the time of one run of the project's tests."""
        return self.spent + self._last_seconds <= self._budget

    @property
    def has_time_to_repeat(self) -> bool:
        """The same for a run that looks for a flaky test, which further mutants must not crowd out."""
        return self.spent - self.spent_on_extras + self._last_seconds <= self._budget

    @property
    def _budget(self) -> float:
        tests = [each for each in self.submission.assessments if each.check.kind == "test"]
        return max(MIN_BUDGET_SECONDS, sum(each.result.seconds for each in tests))

    def passing(self, commit: str, tests: Tests) -> Flow[Tests | None]:
        """Those of the tests that pass a second time. Ones that need other tests before them get the whole check."""
        trial, result = yield from self._run("result", commit, tests)
        if trial.failed and self._skips_builds:
            self._skips_builds = False
            trial, result = yield from self._run("result", commit, tests)
        if not trial.passed and result.narrowed:
            self._may_narrow = False
            trial, result = yield from self._run("result", commit, tests)
        self._usual_seconds = result.seconds
        return tests.only(trial.passed) if trial.passed else None

    def run(self, version: Version, commit: str, tests: Tests, needs_no_build: bool = False) -> Flow[Trial]:
        """`needs_no_build` says that the tests have been seen to notice a change to the same file."""
        trial, result = yield from self._run(version, commit, tests)
        has_skipped_builds = self._skips_builds
        may_be_out_of_date = (has_skipped_builds or result.has_borrowed_setup) and not needs_no_build
        if version == "result" or trial.failed or not may_be_out_of_date:
            return trial
        self._skips_builds = self._may_borrow_setup = False
        trial, _ = yield from self._run(version, commit, tests)
        if trial.failed and has_skipped_builds:  # a failure counts only if the tests pass after the builds at all
            on_result, _ = yield from self._run("result", self.submission.snapshot.commit, tests)
            failed = {test: how for test, how in trial.failed.items() if test in on_result.passed}
            return Trial(trial.passed, failed)
        return trial

    def once(self, commit: str, tests: Tests) -> Flow[Trial]:
        """Runs the tests on a version of the result, unless this has been done."""
        if (commit, tests) not in self._kept:
            self._kept[commit, tests] = yield from self.run("result", commit, tests)
        return self._kept[commit, tests]

    def _run(self, version: Version, commit: str, tests: Tests) -> Flow[tuple[Trial, CheckResult]]:
        self._count += 1
        self._last_seconds = 0
        for build in () if self._skips_builds else self._builds:
            result = yield from self._step(version, commit, build, None, None)
            if result.exit_code:
                return Trial([], dict.fromkeys(tests.ids, MISSING)), result
        # A wrong answer can be an endless loop. The whole check's time is there for a compiler.
        limit = None if version == "result" else round(5 + 3 * self._usual_seconds + self.now.result.seconds)
        result = yield from self._step(version, commit, self.now.check, self._selection(tests), limit)
        return _trial(result, tests, self.now.excused), result

    def _selection(self, tests: Tests) -> TestSelection | None:
        counts = self.now.result.counts
        is_everything = bool(counts and len(tests.cases) >= counts.passed > 0)
        if is_everything or not (self._may_narrow and (tests.cases or tests.files)):
            return None
        return (
            TestSelection(cases=tests.cases, defined_in=tests.files)
            if tests.cases
            else TestSelection(files=tests.files)
        )

    def _step(
        self, version: Version, commit: str, check: Check, only: TestSelection | None, limit: float | None
    ) -> Flow[CheckResult]:
        submission = self.submission
        step = RunCheck(
            name=f"proof {version}",
            commit=commit,
            packages=submission.checklist.packages,
            check=check,
            batch=f"proof {self._count} {submission.state.halts} {submission.snapshot.commit} {commit}",
            only=only,
            time_limit=limit,
            borrows_setup_of=submission.snapshot.commit if version == "mutant" and self._may_borrow_setup else "",
        )
        result = yield from do(step)
        self.spent += result.seconds + result.setup_seconds
        self._last_seconds += result.seconds + result.setup_seconds
        return result


def _can_do_without_builds(submission: Submission) -> bool:
    """Not if a kept build folder would hold another version's programs, or if a service may wait for a build."""
    kept = (folder for package in submission.checklist.packages for folder in package.keeps)
    return all(map(holds_dependencies, kept)) and not submission.state.spec.config.services


def _trial(result: CheckResult, tests: Tests, excused: Sequence[str]) -> Trial:
    """`excused` names the tests that fail on the result too."""
    whole = result.failures.get(WHOLE_CHECK, MISSING)
    if result.timed_out:
        whole = HUNG
    elif result.not_found or has_no_tests(result):
        whole = MISSING
    if not tests.cases:
        failing = failures(result.counts)
        unexcused = [name for name in failing if name not in excused]
        if not (unexcused or result.timed_out or has_no_tests(result)) and (failing or not result.exit_code):
            return Trial([WHOLE_CHECK], {})
        if excused and unexcused:  # the output as a whole also holds the excused failures
            whole = result.failures.get(unexcused[0], MISSING)
        return Trial([], {WHOLE_CHECK: whole})
    status = {case.id: case.status for case in result.counts.cases} if result.counts else {}
    # A test that did not report was lost with its process, or was never loaded.
    unreported = whole if whole.kind == "crash" else MISSING
    failed = {test: result.failures.get(test, unreported) for test in tests.ids if status.get(test) != "passed"}
    return Trial([test for test in tests.ids if test not in failed], failed)
