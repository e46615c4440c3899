"""Gate step: an independent reviewer reads the diff, and has to approve it and justify each concern."""

from collections.abc import Sequence
from dataclasses import replace

from omc.core.text import code_span, fenced, one_line, some
from omc.engine.finding_list import FindingList
from omc.engine.result import ReviewReport
from omc.engine.spec import PastReview
from omc.engine.steps import Flow
from omc.gate import start_failures
from omc.gate.assess import Assessment, describe
from omc.gate.findings import Findings, Objection
from omc.gate.review import Review
from omc.gate.review_brief import review_brief
from omc.gate.submission import Submission
from omc.gate.verdict import Verdict
from omc.turns.asking import ask_for
from omc.turns.brief_parts import bullets, paragraphs
from omc.turns.disputes import HOW_TO_DISPUTE


def run(submission: Submission, so_far: Verdict) -> Flow[Findings]:
    state, kinds = submission.state, so_far.kind_of_each_file
    for change in so_far.test_changes:
        state.say("warning", f"{kinds[change.path].label}: {change.path}: {change.concern}")
    if state.spec.is_turn and "code-reviewer" not in state.spec.roles:
        return Findings()  # its workflow puts the concerns to the user
    # The whole change is reviewed at the end. A landing is reviewed only for its concerns, and one task at a time.
    if submission.scope == "landing" and (submission.is_batch or not so_far.concerns):
        return Findings(_objection(so_far))

    findings = yield from _ask_reviewer(submission, so_far)
    findings = replace(findings, objection=findings.objection or _objection(so_far.with_findings(findings)))
    if findings.objection:
        state.say("failed", f"Review: {so_far.with_findings(findings).reason}")
    else:
        is_waived = findings.review and findings.review.waived
        state.say("passed", "Review: passed with your waiver" if is_waived else "Review: approved")
    return findings


def _ask_reviewer(submission: Submission, so_far: Verdict) -> Flow[Findings]:
    state = submission.state
    past = _standing_review(submission) or (yield from _new_review(submission, so_far))
    review = Review.model_validate(past.answer)
    # A landing is sent back at once, so its findings are not among those that the run keeps.
    findings = state.findings if submission.scope == "goal" else FindingList()
    raised = [(finding, finding.repeats) for finding in review.findings]
    approved, numbered = findings.take_review(raised, says_approve=review.verdict == "approve")
    report = ReviewReport(
        approved=approved, worker=past.worker, model=past.model, findings=numbered, no_new_test=review.no_new_test
    )
    if submission.scope == "goal":
        state.last_review = past
    else:
        submission.history.last_landing_review = report
    justifications = {}
    for change in so_far.test_changes:
        if reason := review.justification(change.path):
            justifications[change.path] = reason
    unmended = []
    if submission.scope == "goal":
        unmended = start_failures.named_by_reviewer(review.checks_to_mend, submission.assessments)
        submission.checklist.to_be_mended.update(each.check for each in unmended)
    return Findings(_still_failing(unmended, report), review=report, justifications=justifications)


def _standing_review(submission: Submission) -> PastReview | None:
    """The review from before the user's waiver, if nothing else has changed since."""
    state = submission.state
    past = state.spec.follow_up and state.spec.follow_up.standing_review
    if not past or state.last_review:
        return None
    return past if (past.tree, past.replies_heard) == (submission.snapshot.tree, len(state.steering)) else None


def _new_review(submission: Submission, so_far: Verdict) -> Flow[PastReview]:
    state, snapshot = submission.state, submission.snapshot
    brief = yield from review_brief(submission, so_far)
    heard = len(state.steering)
    review, reply = yield from ask_for(state, Review, "code-reviewer", brief, snapshot.commit)
    answer = review.model_dump(mode="json")
    return PastReview(tree=snapshot.tree, answer=answer, worker=reply.worker, model=reply.model, replies_heard=heard)


def _still_failing(unmended: Sequence[Assessment], review: ReviewReport) -> Objection | None:
    if not unmended:
        return None
    feedback = []
    for each in unmended:
        heading = f"## The goal asks for {code_span(each.check.label)} to pass: {describe(each.result)}"
        feedback += [heading, fenced(each.result.excerpt or "(no output)")]
    if standing := review.standing_findings:
        feedback += ["## The reviewer's findings", bullets(map(str, standing))]
    labels = some(one_line(each.check.label) for each in unmended)
    return Objection(f"the goal asks to mend {labels}, which still fails", paragraphs(*feedback))


def _objection(verdict: Verdict) -> Objection | None:
    """Objects to each concern that is not justified, and passes on a reviewer's request for changes."""
    summaries, feedback = [], []
    unjustified = verdict.unjustified
    if unjustified:
        changes = some((f"{change.path} ({change.concern})" for change in unjustified), 4)
        summaries.append(f"the reviewer did not justify the change to {changes}")
        for kind, files in verdict.listed_by_kind(unjustified).items():
            feedback += [f"## {kind.feedback_heading}", files, kind.advice]
    places = set()
    if verdict.review and not verdict.review.approved:
        requests = verdict.review.standing_findings
        listed = some((one_line(str(request), 200) for request in requests), 3)
        summaries.append(f"the reviewer asks for changes: {listed or 'it did not say which'}")
        feedback += ["## The reviewer asks for changes", bullets(map(str, requests))]
        if requests and verdict.submission.scope == "goal":
            feedback.append(HOW_TO_DISPUTE)
        places = {request.path or request.summary for request in requests}
    if not summaries:
        return None
    # A reviewer words the same complaint differently each time, so only the files are compared.
    signature = ([change.path for change in unjustified], sorted(places))
    return Objection("; ".join(summaries), paragraphs(*feedback), signature)
