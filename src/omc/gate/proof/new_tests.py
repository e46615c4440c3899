"""The witnesses `new-test` and `stronger-tests`: a test that the run added or changed notices the code."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cache, partial
from pathlib import PurePosixPath

from omc.engine.result import Proof
from omc.engine.steps import Flow
from omc.gate.assess import Assessment, failures, has_no_tests
from omc.gate.changed_tests import changed_test_file
from omc.gate.proof import wording
from omc.gate.proof.journal_steps import ProofPlan
from omc.gate.proof.mutation import MutationTest
from omc.gate.proof.no_witness import NoWitness
from omc.gate.proof.trials import Tests, Trials
from omc.gate.submission import Submission
from omc.toolchains.model import Case, Failure


class NewTestSearch:
    """Looks for a witness among the new and changed tests of one check."""

    def __init__(self, submission: Submission, now: Assessment, plan: ProofPlan) -> None:
        self._submission, self._now, self._plan = submission, now, plan
        self._trials = Trials(submission, now, may_skip_builds=bool(plan.mutants))
        self._start = submission.baseline.results.get(now.check)
        self._file_of = cache(partial(changed_test_file, submission.analysis, now.check))
        self._names_in_changed_files = {name for names in plan.defined.values() for name in names}
        counts = now.result.counts
        self._is_named = bool(counts and counts.names_all)
        self._passing = [case for case in counts.cases if case.status == "passed"] if counts else []
        self._failed_before = set(failures(self._start.counts)) if self._start else set()
        self._old_ids = {case.id for case in self._start.counts.cases} if self._start and self._start.counts else set()
        # Tests of one title are only numbered, so any of them may be the new one.
        self._repeated_more = Counter(_title(case.id) for case in self._passing) - Counter(map(_title, self._old_ids))

    def run(self) -> Flow[Proof | NoWitness | None]:
        """None if the check runs no such test."""
        new = self.new_and_changed()
        found = (yield from self._try(new)) if new else None
        is_settled = isinstance(found, Proof) or (found and (found.score or self._plan.only_tests))
        if not is_settled and (others := self._perhaps_changed(new)):
            wider = yield from self._try(others)
            return wider if isinstance(wider, Proof) or wider.score else found
        return found

    def new_and_changed(self) -> Tests | None:
        """The tests with a new id, and those of changed files that were edited or failed at the start."""
        if not self._is_named:
            return Tests(files=self._test_files()) if self._submission.analysis.test_files else None
        edited = set(self._plan.edited)

        def is_changed(case: Case) -> bool:
            return (case.name in edited or case.id in self._failed_before) and self._is_in_changed_file(case)

        cases = [case for case in self._passing if self._is_new(case) or is_changed(case)]
        return Tests(tuple(cases), self._test_files()) if cases else None

    def _is_new(self, case: Case) -> bool:
        analysis, before = self._submission.analysis, self._start and self._start.counts
        is_old = case.id in self._old_ids and _title(case.id) not in self._repeated_more
        if is_old or (before and not before.names_all):
            return False
        # With no test file changed, a new id is a doctest's, or comes from a test that loops over the product's data.
        return bool(analysis.test_files or (case.file and any(path.endswith(case.file) for path in analysis.changes)))

    def _perhaps_changed(self, tried: Tests | None) -> Tests | None:
        """The other tests that a changed table, fixture or helper may reach."""
        changed = self._submission.analysis.test_files
        files = self._test_files() if all(file.part == "test" for file in changed) else ()
        known = set(tried.ids if tried else ())
        others = [case for case in self._passing if case.id not in known]
        if files and self._can_place_tests():
            others = list(filter(self._is_in_changed_file, others))
        else:
            files = ()
        return Tests(tuple(others), files) if self._is_named and changed and others else None

    def _can_place_tests(self) -> bool:
        """False for a runner such as CTest, which names whole programs, if none is named after a changed file."""
        return any(case.file or self._is_in_changed_file(case) for case in self._passing)

    def _is_in_changed_file(self, case: Case) -> bool:
        is_named_after_one = not case.file and any(PurePosixPath(path).stem == case.name for path in self._plan.defined)
        return bool(self._file_of(case.file)) or case.name in self._names_in_changed_files or is_named_after_one

    def _test_files(self) -> tuple[str, ...]:
        return tuple(self._plan.defined)

    def _try(self, candidates: Tests) -> Flow[Proof | NoWitness]:
        check, plan = self._now.check, self._plan
        steady = [test for test in candidates.ids if test not in self._now.flaky]
        if not steady or (self._now.flaky and not candidates.cases):
            return NoWitness(wording.does_not_pass_again(check, candidates))
        tests = yield from self._trials.passing(self._submission.snapshot.commit, candidates.only(steady))
        if not tests:
            return NoWitness(wording.does_not_pass_again(check, candidates))
        on_start: Mapping[str, Failure] = {}
        # With only tests and manifests changed, just the last version differs from the result.
        for commit in plan.starts[1:] if plan.only_tests and not plan.data else plan.starts:
            on_start = (yield from self._trials.run("start", commit, tests)).failed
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
        # Old tests also fail on the start code if their file or a helper only fails to load there.
        unsure = [test for test, how in on_start.items() if test in self._old_ids and not _ran(how)]
        may_be_old = bool(unsure) if tests.cases else self._had_passing_tests()
        old_tests = Tests(tests.only(unsure).cases) if may_be_old else None
        mutants = () if plan.only_tests else plan.mutants
        score = yield from MutationTest(self._trials, tests, on_start, old_tests).run(mutants)
        if score.killers:
            return wording.proof("new-test", check, tests.only(list(score.killers)), score)
        # Without a mutant that counts, or for the part of the change that has none, a failure is all there can be.
        showing = [] if score.counted else [test for test, how in on_start.items() if _ran(how)]
        if not plan.changes_code:
            showing = [test for test, how in on_start.items() if self._shows_the_change(how)]
        elif not showing and plan.without_other_files:
            trial = yield from self._trials.run("start", plan.without_other_files, tests)
            showing = [test for test, how in trial.failed.items() if self._shows_the_change(how)]
        if showing:
            return wording.proof("new-test", check, tests.only(showing), score, without_rules=plan.other_code)
        if score.counted:
            return NoWitness(wording.notices_no_mutant(check, tests, score), score)
        reason = wording.only_fails_to_load(check, tests, score) if self._changes_anything() else wording.ONLY_COMMENTS
        return NoWitness(reason, score)

    def _shows_the_change(self, failure: Failure) -> bool:
        """Whether this failure without the change is enough, where no mutant can say more."""
        return bool(self._plan.other_code) or (_ran(failure) and self._changes_anything())

    def _changes_anything(self) -> bool:
        return bool(self._plan.changes_code or self._plan.other_code or self._plan.data)

    def _as_stronger_tests(self, tests: Tests) -> Flow[Proof | NoWitness]:
        check, start = self._now.check, self._start
        was_mended = not self._failed_before.isdisjoint(tests.ids)
        if start and not tests.cases:
            was_mended = bool(start.exit_code) and not (self._now.excused or start.not_found or has_no_tests(start))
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
        return bool(self._start and (self._now.excused or not self._start.exit_code) and not has_no_tests(self._start))

    def _is_steady(self, tests: Tests, start: str | None) -> Flow[bool]:
        """Runs the tests once more on the result, and on the start code, if the time allows."""
        if not self._trials.has_time_to_repeat:
            return True
        again = yield from self._trials.run("result", self._submission.snapshot.commit, tests)
        if not (again.passed and start and self._trials.has_time_to_repeat):
            return bool(again.passed)
        on_start = yield from self._trials.run("start", start, tests.only(again.passed))
        return bool(on_start.failed)


def _ran(failure: Failure) -> bool:
    return failure.kind != "missing"


def _title(test_id: str) -> str:
    return re.sub(r" #\d+$", "", test_id)
