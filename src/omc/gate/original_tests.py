"""Runs the original tests against the new code, as few of them as can show that a test was weakened."""

import posixpath
from collections.abc import Sequence, Set
from typing import NamedTuple

from omc.engine.steps import Flow, do
from omc.gate.analysis import ChangeAnalysis
from omc.gate.assess import Assessment, failed_cases, failures, has_no_tests
from omc.gate.changed_tests import changed_test_file
from omc.gate.journal_steps import ChangedTests, FindChangedTests
from omc.gate.submission import Submission
from omc.toolchains.commands import paths_named
from omc.toolchains.model import Case, Check, CheckResult, TestCounts, TestSelection
from omc.toolchains.runner_settings import may_configure


class Original(NamedTuple):
    """What a check gave with the original files put back, and which of the tests of the start it should have run."""

    assessment: Assessment
    expected: TestCounts | None


def run_originals(submission: Submission) -> Flow[dict[Check, Original]]:
    """Runs the checks on the new code: tests with the original tests put back, others with the original settings."""
    analysis, starts = submission.analysis, submission.baseline.results
    checks = [each.check for each in submission.assessments if not each.folder_was_removed]
    guarded = [check for check in checks if check in starts and _had_tests(check, starts[check], analysis)]
    settings = [file.path for file in analysis.test_files if file.part == "runner"]
    others = [check for check in guarded if check.kind != "test" and _reads_any(check, settings)]
    whole = [check for check in guarded if check.kind == "test"]
    originals: dict[Check, Original] = {}
    if analysis.with_original_tests:
        commit = analysis.with_original_tests
        selections, rewritten = yield from _selections(submission, commit, whole)
        for check, only in selections.items():
            if not (only.cases or only.files):
                submission.state.decisions.add("gate", f"no original test of {check.label} changed, so none runs")
                whole.remove(check)
            elif original := (yield from _run_some(submission, commit, check, checks, only, rewritten)):
                originals[check] = original
                whole.remove(check)
    for version, wanted in ((analysis.with_original_tests, whole), (analysis.with_original_runners, others)):
        if version and wanted:
            with_builds = [check for check in checks if check in wanted or check.kind == "build"]
            for each in (yield from submission.checklist.assess(version, with_builds, "original")):
                if each.check in wanted:
                    originals[each.check] = Original(each, starts[each.check].counts)
    return originals


def _had_tests(check: Check, start: CheckResult, analysis: ChangeAnalysis) -> bool:
    """Whether the check had anything to run at the start, so that there are original tests to guard."""
    if start.setup_failed or (start.counts and start.counts.ran):
        return True
    names_a_new_file = any(analysis.changes.get(path) == "A" for path in paths_named(check.command, check.cwd))
    if start.not_found and not names_a_new_file:
        return any(file.part != "runner" and not file.added for file in analysis.test_files)
    return not (start.not_found or has_no_tests(start) or (names_a_new_file and check.origin == "plan"))


def _reads_any(check: Check, settings: Sequence[str]) -> bool:
    return any(may_configure(path, check.command) for path in settings)


def _selections(
    submission: Submission, original: str, checks: Sequence[Check]
) -> Flow[tuple[dict[Check, TestSelection], Set[str]]]:
    """For each check that need not run whole: the tests that changed, and those that failed at the start.

    The latter show whether it is the new code that makes them pass, or something that a new test does.
    Also gives the names of the tests that were rewritten.
    """
    files, excused = submission.analysis.test_files, submission.checklist.excused
    counts_by_check = {check: submission.baseline.results[check].counts for check in checks}
    named = {check: counts for check, counts in counts_by_check.items() if counts and counts.ran and counts.names_all}
    if not named or any(file.part != "test" for file in files):
        return {}, set()
    paths = tuple(file.path for file in files)
    names = tuple(sorted({case.name for counts in named.values() for case in counts.cases}))
    commit = submission.snapshot.commit
    changed = yield from do(
        FindChangedTests(name="changed tests", original=original, commit=commit, paths=paths, test_names=names)
    )
    selections = {
        check: TestSelection(
            cases=tuple(case for case in failed_cases(counts) if case.id not in excused),
            files=_files_of(check, checks, changed),
        )
        for check, counts in named.items()
        if not changed.may_be_all and excused.issuperset(counts.unloadable)
    }
    return selections, set(changed.rewritten)


def _files_of(check: Check, checks: Sequence[Check], changed: ChangedTests) -> tuple[str, ...]:
    """The changed files, without those that are only in the folders of other checks."""

    def holders(path: str) -> list[Check]:
        return [each for each in checks if path.startswith(posixpath.join(each.cwd, ""))]

    return tuple(path for path in changed.files if check in (holders(path) or checks))


def _run_some(
    submission: Submission, commit: str, check: Check, checks: Sequence[Check], only: TestSelection, rewritten: Set[str]
) -> Flow[Original | None]:
    """None if these tests cannot be judged without the others."""
    checklist, start = submission.checklist, submission.baseline.results[check]
    now = yield from checklist.assess_alone("original", commit, check, checks, only)
    if now and _fails_only_in(rewritten, now):
        # That is what a change of behaviour looks like. The reviewer judges it, so no other cause is looked for.
        return Original(
            now, _expected(submission.analysis, check, start, only) if now.result.narrowed else start.counts
        )
    if now and now.regressed:
        again = yield from checklist.assess_alone("original again", commit, check, checks, only)
        if again and again.passed:
            now = again
    if not now or not now.result.narrowed:
        return Original(now, start.counts) if now else None
    if not now.passed:
        before = yield from checklist.assess_alone("original", submission.baseline.snapshot.commit, check, checks, only)
        # They must fail for the new code, and not for want of the tests that usually run before them.
        failed_at_start = set(failures(start.counts))
        if not (before and before.result.counts and failed_at_start.issuperset(failures(before.result.counts))):
            return None
    return Original(now, _expected(submission.analysis, check, start, only))


def _fails_only_in(names: Set[str], now: Assessment) -> bool:
    counts = now.result.counts
    failed = failed_cases(counts)
    are_all_named = bool(counts and failed and counts.failed == len(failed) and not counts.unloadable)
    return are_all_named and not now.passed and all(case.name in names for case in failed)


def _expected(analysis: ChangeAnalysis, check: Check, start: CheckResult, only: TestSelection) -> TestCounts:
    """Those of the start's tests that are known to be among the selected ones."""

    def is_selected(case: Case) -> bool:
        return case in only.cases or changed_test_file(analysis, check, case.file) in only.files

    cases = tuple(filter(is_selected, start.counts.cases if start.counts else ()))
    statuses = [case.status for case in cases]
    return TestCounts(
        passed=statuses.count("passed"), failed=statuses.count("failed"), skipped=statuses.count("skipped"), cases=cases
    )
