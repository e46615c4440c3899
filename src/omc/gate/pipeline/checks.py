"""Gate step: the project's checks have to pass."""

from omc.core.text import code_span, fenced, one_line, some
from omc.gate.assess import Assessment, breaks
from omc.gate.findings import Findings, Objection
from omc.gate.submission import Submission
from omc.gate.verdict import Verdict
from omc.turns.brief_parts import paragraphs

RAN_ALONE = "Only some tests ran. If these pass among the others, end your turn with no change, and all will run."
SEEMS_TO_HANG = "It seems to hang. If it only needs more time, end your turn with no change, and it will get that."


def run(submission: Submission, so_far: Verdict) -> Findings:
    failures = blocking_failures(submission)
    if not failures:
        return Findings()
    summaries = [f"{one_line(failed.check.label)}: {failed.summary}" for failed in failures]
    edited_tests = [file.path for file in submission.analysis.test_files if file.part == "runner" or not file.added]
    if edited_tests:
        summaries.append(f"the tests' files were changed: {some(edited_tests, 4)}")
    objection = Objection(
        summary="; ".join(summaries),
        feedback=paragraphs(*map(feedback_on_failure, failures)),
        signature=[failed.signature for failed in failures],
    )
    return Findings(objection)


def blocking_failures(submission: Submission) -> list[Assessment]:
    """The failed checks that hold the work up.

    While other tasks are still to come, only the finished tasks' own checks and what passed before have to pass.
    """
    failures = [each for each in submission.assessments if not (each.passed or each.folder_was_removed)]
    if submission.scope == "goal":
        return failures
    required = {check.label for check in submission.task_checks}
    before = submission.baseline.results
    return [failed for failed in failures if failed.check.label in required or breaks(failed, before.get(failed.check))]


def feedback_on_failure(failed: Assessment) -> str:
    return paragraphs(
        f"## {code_span(failed.check.label)}: {failed.summary}",
        fenced(failed.details or failed.result.excerpt or "(no output)"),
        f"The whole output is in {failed.result.log}",
        f"These failed at the start, and may stay so: {some(failed.excused)}" if failed.excused else "",
        RAN_ALONE if failed.result.narrowed else "",
        SEEMS_TO_HANG if failed.result.silent_seconds else "",
    )
