"""What the gate tells the reviewer, and the author whose work it refused."""

from collections.abc import Sequence

from omc.core.text import code_span, fenced, some
from omc.engine.result import ReviewReport, TestChange
from omc.engine.state import RunState
from omc.gate.verdict import Verdict
from omc.turns.brief_parts import (
    NOT_THE_USERS,
    WAY_OUT,
    background,
    bullets,
    one_line_bullets,
    paragraphs,
    quoted,
    section,
)


def feedback_on(verdict: Verdict, mishap: str) -> str:
    parts = ["# The work is not done yet", mishap, "" if verdict.analysis.changes else "No file has been changed."]
    for failed in verdict.failing:
        parts += [
            f"## {code_span(failed.check.label)}: {failed.summary}",
            fenced(failed.details or failed.result.excerpt or "(no output)"),
            f"The whole output is in {failed.result.log}",
            f"These failed at the start, and may stay so: {some(failed.excused)}" if failed.excused else "",
        ]
    if verdict.protected:
        parts += ["## Protected files were changed", f"Put them back as they were: {some(verdict.protected, 50)}"]
    keys, tests = _keys_and_tests(verdict, verdict.unjustified)
    if keys:
        parts += [
            "## The change must not add a secret",
            keys,
            "Take it out, and read it from an environment variable or from a file that git ignores. In a test or an "
            "example, use a value that is plainly made up, such as one with EXAMPLE in it.",
        ]
    if tests:
        parts += [
            "## Changes to the tests were not accepted",
            tests,
            "Put these back as they were, and make the code pass them.",
        ]
    if verdict.review and not verdict.review.approved:
        parts += ["## The reviewer asks for changes", bullets(map(str, verdict.review.findings))]
    return paragraphs(*parts, WAY_OUT)


def review(
    state: RunState, verdict: Verdict, diff: str, edited_tests: str, earlier: ReviewReport | None, part: str
) -> str:
    evidence = one_line_bullets(f"{code_span(a.check.label)}: {a.summary}" for a in verdict.assessments)
    keys, concerns = _keys_and_tests(verdict, verdict.test_changes)
    key_rule = (
        "Each is shown to you as [redacted]. The work passes only if each of these files is in your "
        "justified_test_changes. List one only if its value is plainly no live credential, or the user asked for it."
    )
    subjects = state.spec.commit_subjects
    rule = "The work passes only if each is in your justified_test_changes. List only what the goal calls for."
    return paragraphs(
        "Review this change. The project's files already have it.",
        *background(state),
        section(f"What its commits say ({NOT_THE_USERS})", subjects and quoted(subjects)),
        section("This change is only one task of that goal. Judge it as such", part and quoted(part)),
        section("Files that add a secret", keys and f"{keys}\n\n{key_rule}"),
        section("Changes to tests that need a justification", concerns and f"{concerns}\n\n{rule}"),
        section("Checks that omc ran on this code", evidence or "There are none, so your reading is all the evidence."),
        section("Tests that were edited after they failed", edited_tests and fenced(edited_tests, "diff")),
        section("Findings on an earlier version", one_line_bullets(map(str, earlier.findings)) if earlier else ""),
        section("Diff", fenced(diff, "diff") if diff else "Nothing was changed. Is the goal already met?"),
    )


def _keys_and_tests(verdict: Verdict, changes: Sequence[TestChange]) -> tuple[str, str]:
    """Two lists: the files that add a secret, and the other files that need a justification."""
    keys = [change for change in changes if change.path in verdict.analysis.added_keys]
    tests = [change for change in changes if change not in keys]
    return one_line_bullets(f"{c.path}: {c.concern}" for c in keys), one_line_bullets(
        f"{c.path}: {c.concern}" for c in tests
    )
