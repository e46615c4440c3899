"""Looks for each kind of witness in turn, the cheapest first."""

import posixpath
from collections.abc import Sequence

from omc.engine.result import Proof
from omc.engine.steps import Flow, do
from omc.gate.assess import Assessment
from omc.gate.changed_tests import changed_test_file
from omc.gate.proof import fixed, wording
from omc.gate.proof.journal_steps import PlanProof, ProofPlan
from omc.gate.proof.mutation import MutationTest
from omc.gate.proof.new_tests import NewTestSearch
from omc.gate.proof.no_witness import NoWitness
from omc.gate.proof.trials import Tests, Trials
from omc.gate.submission import Submission
from omc.toolchains.mixed_files import may_hold_product_and_tests


def find_witness(submission: Submission) -> Flow[Proof | NoWitness]:
    test_checks = passed_test_checks(submission)
    other_checks = [each for each in submission.assessments if each.check.kind != "test"]
    searches = [
        *(fixed.find(submission, now) for now in test_checks),
        *(_among_new_tests(submission, now) for now in test_checks),
        *(fixed.find(submission, now) for now in other_checks),
    ]
    misses: list[NoWitness] = []
    for search in searches:
        found = yield from search
        if isinstance(found, Proof):
            return found
        misses += [found] if found else []
    reasons = [miss.reason for miss in misses]
    if test_checks and (unrun := _new_files_that_no_check_ran(submission, (yield from proof_plan(submission)))):
        reasons.append(wording.not_run(unrun))
    if not reasons:
        changed = [file.path for file in submission.analysis.test_files if file.part == "test" and not file.gone]
        reasons.append(wording.no_new_test_ran(changed) if changed else wording.NO_TEST_CHANGED)
    return NoWitness(" ".join(dict.fromkeys(reasons)), next((miss.score for miss in misses if miss.score), None))


def _among_new_tests(submission: Submission, now: Assessment) -> Flow[Proof | NoWitness | None]:
    plan = yield from proof_plan(submission)  # a step that is asked for twice is done once
    return (yield from NewTestSearch(submission, now, plan).run())


def find_coverage(submission: Submission) -> Flow[Proof | None]:
    """The witness `covered`: tests that were there before notice a fault in the changed lines."""
    if not (test_checks := passed_test_checks(submission)):
        return None
    plan = yield from proof_plan(submission)
    mutants = [mutant for mutant in plan.mutants if not (mutant.is_old_code or plan.only_tests)]
    for now in test_checks if mutants else ():
        trials = Trials(submission, now, may_skip_builds=True)
        candidates = _existing_tests(submission, now)
        tests = candidates and (yield from trials.passing(submission.snapshot.commit, candidates))
        if tests:
            score = yield from MutationTest(trials, tests).run(mutants)
            if score.killers:
                return wording.proof("covered", now.check, tests.only(list(score.killers)), score)
    return None


def passed_test_checks(submission: Submission) -> list[Assessment]:
    """The checks that ran tests. Those whose folder has a changed test come first, then those that can be narrowed."""
    found = [each for each in submission.assessments if each.check.kind == "test" and each.passed and each.proves]
    changed_tests = [file.path for file in submission.analysis.test_files]

    def is_unlikely(each: Assessment) -> tuple[bool, bool]:
        has_changed_test = any(path.startswith(posixpath.join(each.check.cwd, "")) for path in changed_tests)
        return not has_changed_test, not (each.result.counts and each.result.counts.names_all)

    return sorted(found, key=is_unlikely)


def proof_plan(submission: Submission) -> Flow[ProofPlan]:
    analysis = submission.analysis
    counts = [each.result.counts for each in submission.assessments if each.result.counts]
    step = PlanProof(
        name="proof plan",
        commit=submission.snapshot.commit,
        changes=analysis.changes,
        test_files=analysis.test_files,
        test_names=tuple(sorted({case.name for each in counts for case in each.cases})),
        setup_inputs=tuple(
            path for package in submission.checklist.packages for setup in package.setup for path in setup.inputs
        ),
    )
    return (yield from do(step))


def _existing_tests(submission: Submission, now: Assessment) -> Tests | None:
    start, counts = submission.baseline.results.get(now.check), now.result.counts
    if not start or now.flaky:
        return None
    if not (counts and counts.names_all and start.counts and start.counts.names_all):
        return None if start.exit_code else Tests()
    passed_before = {case.id for case in start.counts.cases if case.status == "passed"}
    cases = tuple(case for case in counts.cases if case.status == "passed" and case.id in passed_before)
    return Tests(cases) if cases else None


def _new_files_that_no_check_ran(submission: Submission, plan: ProofPlan) -> Sequence[str]:
    """The added test files from which no runner reported a test. Empty unless all runners name their tests."""
    reported = set()
    for each in passed_test_checks(submission):
        counts = each.result.counts
        if not (counts and counts.names_all):
            return []
        files = {case.file for case in counts.cases if case.status != "skipped"}
        reported |= {changed_test_file(submission.analysis, each.check, file) for file in files}
        if "" in files:
            reported |= {path for path, names in plan.defined.items() if names}
    added = [path for path in plan.defined if submission.analysis.changes[path] == "A"]
    return [path for path in added if path not in reported and not may_hold_product_and_tests(path)]
