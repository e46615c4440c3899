"""What the reviewer is told of a change."""

import json

from omc.core.text import code_span, fenced, some
from omc.engine.result import NumberedFinding
from omc.engine.steps import Flow, do
from omc.gate import start_failures
from omc.gate.failure_output import outputs
from omc.gate.journal_steps import ShowDiff
from omc.gate.submission import Submission
from omc.gate.verdict import Verdict
from omc.turns.brief_parts import NOT_THE_USERS, background, one_line_bullets, paragraphs, quoted, section, users_plan

ON_EARLIER_FINDINGS = (
    "Give each of these that still holds again, with its number in `repeats`, and leave out the others. "
    "Add a new one only for what has changed since, or for a serious defect that was missed."
)
ON_DISPUTES = f"A dispute is a claim ({NOT_THE_USERS}). Check it against the code, and then keep or drop the finding."


def review_brief(submission: Submission, so_far: Verdict) -> Flow[str]:
    state = submission.state
    change = yield from _change(submission, so_far)
    edited_tests = yield from _edits_to_failed_tests(submission)
    checks = one_line_bullets(f"{code_span(each.check.label)}: {each.summary}" for each in submission.assessments)
    concerns = [
        section(kind.review_heading, f"{files}\n\n{kind.review_rule}")
        for kind, files in so_far.listed_by_kind(so_far.test_changes).items()
    ]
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
        section("Tests that were edited after they failed", edited_tests),
        _earlier_findings(submission),
        change,
    )


def _change(submission: Submission, so_far: Verdict) -> Flow[str]:
    """The diff. After a reply to approved work it is only what is new, and the files that need a justification."""
    follow_up = submission.state.spec.follow_up
    base, commit = submission.baseline.snapshot.commit, submission.snapshot.commit
    if not (follow_up and follow_up.approved and submission.analysis.changes):
        whole = yield from do(ShowDiff(name="diff", old=base, new=commit))
        missing = "Nothing was changed. Is the goal already met?"
        return section("Diff", fenced(whole.text, "diff") if whole.text else missing)
    new = yield from do(ShowDiff(name="diff", old=follow_up.approved, new=commit))
    to_justify = ""
    if paths := tuple(change.path for change in so_far.test_changes):
        to_justify = (yield from do(ShowDiff(name="diff", old=base, new=commit, paths=paths))).text
    approved = (
        "An earlier version was approved. Judge what has changed since, and whether all that the user has said is now "
        f"met. The whole change is in: {some(map(code_span, submission.analysis.changes), 50)}."
    )
    unchanged = "Nothing has changed since. Is what the user has said already met?"
    return paragraphs(
        section("The files to justify, against the start of the run", to_justify and fenced(to_justify, "diff")),
        section("Diff", paragraphs(approved, fenced(new.text, "diff") if new.text else unchanged)),
    )


def _edits_to_failed_tests(submission: Submission) -> Flow[str]:
    """How the run's own tests changed after they first failed, which the diff against the baseline cannot show."""
    first_failed_in = submission.history.first_failed_in
    diffs, failures = [], []
    for old in dict.fromkeys(first_failed_in.values()):
        paths = tuple(path for path, commit in first_failed_in.items() if commit == old)
        diff = yield from do(ShowDiff(name="diff", old=old, new=submission.snapshot.commit, paths=paths))
        if diff.text:
            diffs.append(diff.text)
            failures += [(f"How {code_span(path)} failed", submission.history.first_output_of[path]) for path in paths]
    return paragraphs(outputs(failures), fenced("".join(diffs), "diff")) if diffs else ""


def _failed_at_start(submission: Submission) -> str:
    if submission.scope != "goal":
        return ""
    question = "Put each of these commands that the goal asks to make pass into checks_to_mend."
    listed = start_failures.listed(submission.baseline.results, submission.checklist.excused)
    return paragraphs(
        listed,
        outputs(start_failures.with_output(submission.baseline.results, submission.assessments)),
        question if start_failures.tolerated(submission.assessments) else "",
    )


def _earlier_findings(submission: Submission) -> str:
    title, findings = "Findings on an earlier version", submission.state.findings
    if submission.scope != "goal":
        last = submission.history.last_landing_review
        return section(title, one_line_bullets(map(str, last.findings if last else ())))
    standing = one_line_bullets(map(_with_dispute, findings.in_state("open", "disputed", "noted")))
    on_disputes = ON_DISPUTES if findings.in_state("disputed") else ""
    waived = one_line_bullets(f"{each} The user says: {each.waiver}" for each in findings.in_state("waived"))
    return paragraphs(
        section(title, standing and paragraphs(standing, ON_EARLIER_FINDINGS, on_disputes)),
        section("Findings that the user has overruled. Do not raise them again", waived),
    )


def _with_dispute(finding: NumberedFinding) -> str:
    if finding.state != "disputed":
        return str(finding)
    # As a JSON string, so that no part of it can pass for omc's words or the user's.
    return f"{finding} The author disputes it, and claims: {json.dumps(finding.dispute, ensure_ascii=False)}"
