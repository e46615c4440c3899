"""Gate step: an independent reviewer reads the diff, and has to approve it and justify each concern."""

from collections.abc import Sequence
from dataclasses import replace

from omc.core.text import code_span, fenced, one_line, some
from omc.engine.result import ReviewReport, TestChange
from omc.engine.steps import Flow, do
from omc.gate import start_failures
from omc.gate.assess import Assessment, describe
from omc.gate.findings import ConcernKind, Findings, Objection
from omc.gate.journal_steps import ShowDiff
from omc.gate.review import Review
from omc.gate.submission import Submission
from omc.gate.verdict import Verdict
from omc.turns.asking import ask_for
from omc.turns.brief_parts import (
    NOT_THE_USERS,
    background,
    bullets,
    one_line_bullets,
    paragraphs,
    quoted,
    section,
    users_plan,
)


def run(submission: Submission, so_far: Verdict) -> Flow[Findings]:
    state, kinds = submission.state, _kind_of_each_file(so_far)
    for change in so_far.test_changes:
        state.say("warning", f"{kinds[change.path].label}: {change.path}: {change.concern}")
    # The whole change is reviewed at the end. A landing is reviewed only for its concerns, and one task at a time.
    if submission.scope == "landing" and (submission.is_batch or not so_far.concerns):
        return Findings(_objection(so_far))

    findings = yield from _ask_reviewer(submission, so_far)
    findings = replace(findings, objection=findings.objection or _objection(so_far.with_findings(findings)))
    if findings.objection:
        state.say("failed", f"Review: {so_far.with_findings(findings).reason}")
    else:
        state.say("passed", "Review: approved")
    return findings


def _ask_reviewer(submission: Submission, so_far: Verdict) -> Flow[Findings]:
    commit = submission.snapshot.commit
    diff = yield from do(ShowDiff(name="diff", old=submission.baseline.snapshot.commit, new=commit))
    edited_tests = yield from _edits_to_failed_tests(submission)
    brief = _brief(submission, so_far, diff.text, edited_tests)
    review, reply = yield from ask_for(submission.state, Review, "code-reviewer", brief, commit)
    report = ReviewReport(
        approved=review.approves,
        worker=reply.worker,
        model=reply.model,
        findings=review.findings,
        no_new_test=review.no_new_test,
    )
    submission.history.last_review = report
    justifications = {}
    for change in so_far.test_changes:
        if reason := review.justification(change.path):
            justifications[change.path] = reason
    unmended = []
    if submission.scope == "goal":
        unmended = start_failures.named_by_reviewer(review.checks_to_mend, submission.assessments)
        submission.checklist.to_be_mended.update(each.check for each in unmended)
    return Findings(_still_failing(unmended, report), review=report, justifications=justifications)


def _still_failing(unmended: Sequence[Assessment], review: ReviewReport) -> Objection | None:
    if not unmended:
        return None
    feedback = []
    for each in unmended:
        heading = f"## The goal asks for {code_span(each.check.label)} to pass: {describe(each.result)}"
        feedback += [heading, fenced(each.result.excerpt or "(no output)")]
    if review.findings:
        feedback += ["## The reviewer's findings", bullets(map(str, review.findings))]
    labels = some(one_line(each.check.label) for each in unmended)
    return Objection(f"the goal asks to mend {labels}, which still fails", paragraphs(*feedback))


def _edits_to_failed_tests(submission: Submission) -> Flow[str]:
    """How the run's own tests changed after they first failed, which the diff against the baseline cannot show."""
    first_failed_in = submission.history.first_failed_in
    diffs = []
    for old in dict.fromkeys(first_failed_in.values()):
        paths = tuple(path for path, commit in first_failed_in.items() if commit == old)
        diff = yield from do(ShowDiff(name="diff", old=old, new=submission.snapshot.commit, paths=paths))
        diffs.append(diff.text)
    return "".join(diffs)


def _brief(submission: Submission, so_far: Verdict, diff: str, edited_tests: str) -> str:
    state, last_review = submission.state, submission.history.last_review
    checks = one_line_bullets(f"{code_span(each.check.label)}: {each.summary}" for each in submission.assessments)
    concerns = [
        section(kind.review_heading, f"{files}\n\n{kind.review_rule}")
        for kind, files in _listed_by_kind(so_far, so_far.test_changes).items()
    ]
    earlier_findings = last_review.findings if last_review else ()
    return paragraphs(
        "Review this change. The project's files already have it.",
        *background(state),
        "" if submission.task_descriptions else users_plan(state),
        section(f"What its commits say ({NOT_THE_USERS})", quoted(state.spec.commit_subjects)),
        section("This change is only one task of that goal. Judge it as such", quoted(submission.task_descriptions)),
        *concerns,
        section("Checks that omc ran on this code", checks or "There are none, so your reading is all the evidence."),
        section("Checks that failed at the start", _failed_at_start(submission)),
        *(found.for_reviewer for found in so_far.findings),
        section("Tests that were edited after they failed", edited_tests and fenced(edited_tests, "diff")),
        section("Findings on an earlier version", one_line_bullets(map(str, earlier_findings))),
        section("Diff", fenced(diff, "diff") if diff else "Nothing was changed. Is the goal already met?"),
    )


def _failed_at_start(submission: Submission) -> str:
    if submission.scope != "goal":
        return ""
    question = "Put each of these commands that the goal asks to make pass into checks_to_mend."
    listed = start_failures.listed(submission.baseline.results, submission.checklist.excused)
    return paragraphs(listed, question if start_failures.tolerated(submission.assessments) else "")


def _objection(verdict: Verdict) -> Objection | None:
    """Objects to each concern that is not justified, and passes on a reviewer's request for changes."""
    summaries, feedback = [], []
    unjustified = verdict.unjustified
    if unjustified:
        changes = some((f"{change.path} ({change.concern})" for change in unjustified), 4)
        summaries.append(f"the reviewer did not justify the change to {changes}")
        for kind, files in _listed_by_kind(verdict, unjustified).items():
            feedback += [f"## {kind.feedback_heading}", files, kind.advice]
    places = set()
    if verdict.review and not verdict.review.approved:
        requests = verdict.review.findings
        listed = some((one_line(str(request), 200) for request in requests), 3)
        summaries.append(f"the reviewer asks for changes: {listed or 'it did not say which'}")
        feedback += ["## The reviewer asks for changes", bullets(map(str, requests))]
        places = {request.path or request.summary for request in requests}
    if not summaries:
        return None
    # A reviewer words the same complaint differently each time, so only the files are compared.
    signature = ([change.path for change in unjustified], sorted(places))
    return Objection("; ".join(summaries), paragraphs(*feedback), signature)


def _kind_of_each_file(verdict: Verdict) -> dict[str, ConcernKind]:
    """A file with concerns of several kinds is listed once, under the first."""
    kinds: dict[str, ConcernKind] = {}
    for concern in verdict.concerns:
        kinds.setdefault(concern.path, concern.kind)
    return kinds


def _listed_by_kind(verdict: Verdict, changes: Sequence[TestChange]) -> dict[ConcernKind, str]:
    """The changes as bullet lists, one for each kind of concern, in the order of the gate's steps."""
    kinds = _kind_of_each_file(verdict)
    lines: dict[ConcernKind, list[str]] = {kind: [] for kind in kinds.values()}
    for change in changes:
        lines[kinds[change.path]].append(f"{change.path}: {change.concern}")
    return {kind: one_line_bullets(items) for kind, items in lines.items() if items}
