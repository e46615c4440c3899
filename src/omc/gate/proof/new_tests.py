"""The witnesses `new-test` and `stronger-tests`: a test that the run added or changed notices the code."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial

from omc.engine.result import Proof
from omc.engine.steps import Flow
from omc.gate.assess import Assessment, failures, has_no_tests
from omc.gate.changed_tests import changed_test_file
from omc.gate.proof import wording
from omc.gate.proof.journal_steps import ProofPlan
from omc.gate.proof.mutation import MutationTest, Score
from omc.gate.proof.trials import Tests, Trials
from omc.gate.submission import Submission
from omc.toolchains.model import Case, Failure


@dataclass(frozen=True)
class NoWitness:
    """Why some tests are no witness."""

    reason: str
    score: Score | None = None


class NewTestSearch:
    """Looks for a witness among the new and changed tests of one check."""

    def __init__(self, submission: Submission, now: Assessment, plan: ProofPlan) -> None:
        self._submission, self._now, self._plan = submission, now, plan
        self._trials = Trials(submission, now)
        self._start = submission.baseline.results.get(now.check)
        self._file_of = cache(partial(changed_test_file, submission.analysis, now.check))
        counts = now.result.counts
        self._is_named = bool(counts and counts.names_all)
        self._passing = [case for case in counts.cases if case.status == "passed"] if counts else []
        self._old_ids = {case.id for case in self._start.counts.cases} if self._start and self._start.counts else set()

    def run(self) -> Flow[Proof | NoWitness | None]:
        """None if the check runs no such test."""
        new, changed = self._new_and_changed(), self._submission.analysis.test_files
        found: Proof | NoWitness | None = None
        if new:
            found = yield from self._try(new, is_known_to_be_new=True)
        # A table, a fixture or a helper may have changed, and no test's own text.
        if self._is_named and not isinstance(found, Proof) and not (found and found.score):
            files = self._test_files() if all(file.part == "test" for file in changed) else ()
            known = set(new.ids if new else ())
            others = [
                case for case in self._passing if case.id not in known and (not files or self._is_in_changed_file(case))
            ]
            if changed and others and not (self._plan.only_tests and new):
                wider = yield from self._try(Tests(tuple(others), files), is_known_to_be_new=False)
                found = wider if isinstance(wider, Proof) else found
        return found

    def _new_and_changed(self) -> Tests | None:
        analysis = self._submission.analysis
        if not self._is_named:
            return Tests(files=self._test_files()) if analysis.test_files else None
        knows_old_ids = not (self._start and self._start.counts and not self._start.counts.names_all)

        def is_new(case: Case) -> bool:
            # A new id with no new test can come from the product, as when a test loops over a table in it.
            has_a_source = bool(analysis.test_files) or any(
                path.endswith(case.file or "/") for path in analysis.changes
            )
            return knows_old_ids and case.id not in self._old_ids and has_a_source

        edited = set(self._plan.edited)
        cases = [
            case for case in self._passing if is_new(case) or (case.name in edited and self._is_in_changed_file(case))
        ]
        return Tests(tuple(cases), self._test_files()) if cases else None

    def _is_in_changed_file(self, case: Case) -> bool:
        return bool(self._file_of(case.file)) or any(case.name in names for names in self._plan.defined.values())

    def _test_files(self) -> tuple[str, ...]:
        return tuple(self._plan.defined)

    def _try(self, candidates: Tests, is_known_to_be_new: bool) -> Flow[Proof | NoWitness]:
        check, plan = self._now.check, self._plan
        steady = [test for test in candidates.ids if test not in self._now.flaky]
        is_flaky = not steady or (self._now.flaky and not candidates.cases)
        tests = (
            None
            if is_flaky
            else (yield from self._trials.passing(self._submission.snapshot.commit, candidates.only(steady)))
        )
        if not tests:
            return NoWitness(wording.does_not_pass_again(check, candidates))
        on_start: Mapping[str, Failure] = {}
        # With only tests and manifests changed, just the last version differs from the result.
        for commit in plan.starts[1:] if plan.only_tests and not plan.data else plan.starts:
            trial = yield from self._trials.run("start", commit, tests)
            on_start = {test: how for test, how in trial.failed.items() if is_known_to_be_new or how.kind != "missing"}
            if on_start:
                break
        if plan.only_tests and not any(map(self._shows_the_change, on_start.values())):
            return (yield from self._as_stronger_tests(tests))
        if not on_start:
            return NoWitness(wording.passes_on_start(check, tests))
        found = yield from self._as_new_tests(tests.only(list(on_start)), on_start)
        if isinstance(found, Proof) and not (yield from self._is_steady(tests.only(list(on_start)), commit)):
            return NoWitness(wording.does_not_pass_again(check, tests))
        return found

    def _as_new_tests(self, tests: Tests, on_start: Mapping[str, Failure]) -> Flow[Proof | NoWitness]:
        check, plan = self._now.check, self._plan
        old_tests = Tests() if not tests.cases and self._had_passing_tests() else None
        mutants = () if plan.only_tests else plan.mutants
        score = yield from MutationTest(self._trials, tests, on_start, old_tests).run(mutants)
        if score.killers:
            return wording.proof("new-test", check, tests.only(list(score.killers)), score)
        # Without a mutant that counts, or for the part of the change that has none, a failure is all there can be.
        showing = [] if score.counted else [test for test, how in on_start.items() if how.kind != "missing"]
        if not plan.changes_code:
            showing = [test for test, how in on_start.items() if self._shows_the_change(how)]
        elif not showing and plan.without_other_files:
            trial = yield from self._trials.run("start", plan.without_other_files, tests)
            showing = [test for test, how in trial.failed.items() if self._shows_the_change(how)]
        if showing:
            return wording.proof("new-test", check, tests.only(showing), score, without_rules=plan.other_code)
        if score.counted:
            return NoWitness(wording.notices_no_mutant(check, tests, score), score)
        reason = wording.only_fails_to_load(check, tests) if self._changes_anything() else wording.ONLY_COMMENTS
        return NoWitness(reason, score)

    def _shows_the_change(self, failure: Failure) -> bool:
        """Whether this failure without the change is enough, where no mutant can say more."""
        return bool(self._plan.other_code) or (failure.kind != "missing" and self._changes_anything())

    def _changes_anything(self) -> bool:
        return bool(self._plan.changes_code or self._plan.other_code or self._plan.data)

    def _as_stronger_tests(self, tests: Tests) -> Flow[Proof | NoWitness]:
        check, start = self._now.check, self._start
        failed_before = set(failures(start.counts)) if start else set()
        was_mended = not failed_before.isdisjoint(tests.ids) or bool(
            start and start.exit_code and not (tests.cases or start.not_found or has_no_tests(start))
        )
        is_all_old = self._old_ids.issuperset(tests.ids) if tests.cases else self._had_passing_tests()
        old_tests = Tests(tests.cases) if is_all_old and not was_mended else None
        score = yield from MutationTest(self._trials, tests, old_tests=old_tests).run(self._plan.mutants)
        if was_mended and not self._plan.mutants:  # the code under test is in a language with no rules
            return wording.proof("fixed", check, tests)
        if not score.killers:
            return NoWitness(wording.no_stronger(check, tests, score), score)
        if not (yield from self._is_steady(tests, None)):
            return NoWitness(wording.does_not_pass_again(check, tests))
        return wording.proof("fixed" if was_mended else "stronger-tests", check, tests.only(list(score.killers)), score)

    def _had_passing_tests(self) -> bool:
        return bool(self._start and not self._start.exit_code and not has_no_tests(self._start))

    def _is_steady(self, tests: Tests, start: str | None) -> Flow[bool]:
        """Runs the tests once more on the result, and on the start code, if the time allows."""
        if not self._trials.has_time_for_more:
            return True
        again = yield from self._trials.run("result", self._submission.snapshot.commit, tests)
        if not (again.passed and start and self._trials.has_time_for_more):
            return bool(again.passed)
        on_start = yield from self._trials.run("start", start, tests.only(again.passed))
        return bool(on_start.failed)
