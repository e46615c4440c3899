"""Runs the tests that came with one version of a change on the code of another."""

from collections.abc import Sequence
from dataclasses import dataclass

from omc.engine.steps import Flow, do
from omc.gate.proof.journal_steps import CombineTests
from omc.gate.proof.new_tests import NewTestSearch
from omc.gate.proof.search import passed_test_checks, proof_plan
from omc.gate.proof.trials import Tests, Trials
from omc.gate.submission import Submission


@dataclass(frozen=True)
class CrossRun:
    """The ids of the tests that passed and of those that failed. One that could not load there is in neither."""

    passed: Sequence[str]
    failed: Sequence[str]


class OwnTests:
    """The tests that a submission added or changed, and that pass on it."""

    def __init__(self, submission: Submission) -> None:
        self._submission = submission
        self._by_check: list[tuple[Trials, Tests]] = []

    def __bool__(self) -> bool:
        return bool(self._by_check)

    def find(self) -> Flow[None]:
        submission = self._submission
        for now in passed_test_checks(submission) if submission.analysis.test_files else ():
            new = NewTestSearch(submission, now, (yield from proof_plan(submission))).new_and_changed()
            steady = new and [test for test in new.ids if test not in now.flaky]
            trials = Trials(submission, now)
            if new and steady and (tests := (yield from trials.passing(submission.snapshot.commit, new.only(steady)))):
                self._by_check.append((trials, tests))

    def run_on(self, other: Submission) -> Flow[CrossRun]:
        """The other's own tests are taken out first, since their names could clash with these."""
        step = CombineTests(
            name="cross tests",
            code=other.analysis.with_original_tests or other.snapshot.commit,
            tests=self._submission.snapshot.commit,
            files=self._submission.analysis.test_files,
        )
        combined = yield from do(step)
        passed: list[str] = []
        failed: list[str] = []
        for trials, tests in self._by_check:
            trial = yield from trials.run("start", combined.text, tests)
            label = trials.now.check.label  # which stands for the tests where the runner names none
            passed += [test or label for test in trial.passed]
            failed += [test or label for test, how in trial.failed.items() if how.kind != "missing"]
        return CrossRun(passed, failed)
