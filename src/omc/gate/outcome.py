"""How a run ends once the gate has no objection."""

from omc.core.text import count, one_line, some
from omc.engine.steps import Outcome
from omc.gate.proof.file_kinds import is_documentation
from omc.gate.verdict import Verdict

NAME_A_CHECK = "Name a check with --check, or under `checks` in .omc/config.jsonc."


def outcome_of(verdict: Verdict) -> Outcome:
    changes = verdict.submission.analysis.changes
    waived = verdict.review.waived if verdict.review else []
    reviewed = f"the reviewer's finding {some(map(str, waived))} was waived" if waived else "the reviewer approved"
    passed = f"{count(len(verdict.submission.assessments), 'check')} passed, and {reviewed}."
    excuse = verdict.review and verdict.review.no_new_test
    if verdict.proof:
        return Outcome(
            status="verified", reason=f"{_if_reply_changed_nothing(verdict)}{verdict.proof.summary} {passed}"
        )
    if not verdict.is_checked:
        if not (excuse and changes and all(map(is_documentation, changes))):
            return Outcome(
                status="unverified", reason=f"The reviewer approved, but no check could prove it. {NAME_A_CHECK}"
            )
        passed = f"{reviewed.capitalize()}."
    if not changes:
        reason = "Nothing was changed: the checks pass, and the reviewer finds the goal already met."
        return Outcome(status="done", reason=reason)
    if excuse:
        why = one_line(excuse.reason, 300).rstrip(".")
        return Outcome(status="reviewed", reason=f"No test shows this change. The reviewer says why: {why}. {passed}")
    return Outcome(status="unverified", reason=f"No test shows that the work was done. {verdict.why_unproven} {passed}")


def _if_reply_changed_nothing(verdict: Verdict) -> str:
    """The witness is then the earlier work's, and says nothing of what the user has asked for since."""
    reply = verdict.submission.state.spec.follow_up
    if reply and reply.request and reply.start.tree == verdict.submission.snapshot.tree:
        return "Your reply changed no file: the reviewer finds it met already. "
    return ""
