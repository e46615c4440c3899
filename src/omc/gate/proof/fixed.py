"""The witness `fixed`: a test or check that failed on the start code passes now, as it was written then."""

from omc.engine.result import Proof
from omc.engine.steps import Flow
from omc.gate.assess import Assessment, failures, has_no_tests
from omc.gate.proof import wording
from omc.gate.proof.no_witness import NoWitness
from omc.gate.proof.trials import Tests, Trials
from omc.gate.submission import Submission
from omc.toolchains.commands import paths_named


def find(submission: Submission, now: Assessment) -> Flow[Proof | NoWitness | None]:
    """None if nothing failed at the start that passes now."""
    tests = _that_failed_at_start(submission, now)
    if not tests:
        return None
    with_original_tests = submission.analysis.with_original_tests
    has_run_at_start = now.check in submission.baseline.results
    trials = Trials(submission, now, may_skip_builds=has_run_at_start and not with_original_tests)
    # Both are seen again, since a flaky test also fails once and then passes.
    for attempt in range(2):
        if attempt and not trials.has_time_to_repeat:
            break
        passing = yield from trials.passing(with_original_tests or submission.snapshot.commit, tests)
        if not passing:
            return None if with_original_tests else NoWitness(wording.does_not_pass_again(now.check, tests))
        on_start = yield from trials.run("start", submission.baseline.snapshot.commit, passing)
        if not on_start.failed:
            return NoWitness(wording.passes_on_start(now.check, passing)) if now.check.origin != "plan" else None
        tests = passing.only(list(on_start.failed))
    return wording.proof("fixed", now.check, tests)


def _that_failed_at_start(submission: Submission, now: Assessment) -> Tests | None:
    check, counts = now.check, now.result.counts
    start = submission.baseline.results.get(check)
    if not (now.passed and now.proves) or _names_a_new_test(submission, now):
        return None
    named = [case for case in counts.cases if case.status == "passed"] if counts and counts.names_all else []
    named = [case for case in named if case.id not in now.flaky]
    if now.flaky and not named:
        return None
    if not start:  # a plan's own check, which nobody has run on the start code
        is_promising = check.origin == "plan" and check.kind == "test" and not now.result.exit_code
        return Tests() if is_promising else None
    if (
        not (start.exit_code or failures(start.counts))
        or has_no_tests(start)
        or (start.not_found and check.kind != "test")
    ):
        return None
    if not named:
        is_better = not now.result.exit_code or set(failures(start.counts)) - set(now.excused)
        return Tests() if is_better else None
    before = start.counts.cases if start.counts else ()
    failed = {case.id for case in before if case.status == "failed"}
    mended = [case for case in named if case.id in failed]
    if not mended and not (start.counts and start.counts.failed and not start.counts.unloadable):
        reported = {case.id for case in before}
        mended = [case for case in named if case.id not in reported]  # they could not be loaded
    if mended:
        return Tests(tuple(mended))
    return None if now.result.exit_code else Tests()  # such as a coverage threshold, or a linter in the same script


def _names_a_new_test(submission: Submission, now: Assessment) -> bool:
    """Such a check failed only since its file was not there, which an empty file would mend."""
    added = {file.path for file in submission.analysis.test_files if file.added}
    return not added.isdisjoint(paths_named(now.check.command, now.check.cwd))
