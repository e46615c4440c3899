"""The rules of the built-in gate steps."""

import pytest
from fake_run import APPROVE, FILES, FIX, TEST, FakeRun, justify, revise

from omc.config.schema import Config

GOOD = FIX["write"]


def verified(edits, review=APPROVE, **fields):
    run = FakeRun("verify", {"code-reviewer": [review]}, stages=("verify",), subject=edits, **fields)
    return run, run.drive()


def test_failing_checks_and_protected_files_are_told_together_and_cost_no_review():
    run, outcome = verified({"LICENSE": "GPL"}, config=Config(protect=["LICENSE"]))
    assert outcome.reason == f"pytest: 1 failed: {TEST}::test; protected files were changed: LICENSE"
    assert not run.briefs("code-reviewer")


def test_a_new_file_may_match_a_protected_pattern():
    _, outcome = verified(GOOD | {"LICENSE.new": "MIT"}, config=Config(protect=["LICENSE*"]))
    assert outcome.status == "verified"


@pytest.mark.parametrize(
    ("edits", "path", "concern"),
    [
        ({TEST: "broken"}, TEST, f"the original {TEST}::test fails"),
        (GOOD | {TEST: "skip"}, TEST, f"{TEST}::test is newly skipped"),
        (GOOD | {TEST: None}, TEST, f"{TEST}::test no longer runs"),
        (GOOD | {"settings.py": "KEY"}, "settings.py", "it adds what looks like a real secret (a test key)"),
        (
            GOOD | {".omc/config.jsonc": "{}"},
            ".omc/config.jsonc",
            "it chooses the checks that this change is judged by",
        ),
    ],
)
def test_a_concern_passes_only_with_a_justification(edits, path, concern):
    files = FILES | {"other.py": "ok", "tests/test_other.py": "ok"}
    _, outcome = verified(edits, files=files)
    assert outcome.reason == f"the reviewer did not justify the change to {path} ({concern})"
    assert verified(edits, justify(path), files=files)[1].status == "verified"


def test_a_file_with_a_key_and_a_weakened_test_is_listed_once_with_the_key_first():
    run, _ = verified({TEST: "KEY", "calc.py": "KEY"})
    (brief,) = run.briefs("code-reviewer")
    assert f"- {TEST}: it adds what looks like a real secret (a test key), the original" in brief
    assert "Changes to tests" not in brief


def test_an_approval_with_a_blocker_is_no_approval():
    review = {"data": {"verdict": "approve", "findings": [{"severity": "Blocker", "summary": "Loses data"}]}}
    assert verified(GOOD, review)[1].reason == "the reviewer asks for changes: Finding 1 [blocker] Loses data"


@pytest.mark.parametrize("reply", [{"text": "Looks fine."}, {"failure": "crash"}, {"data": {"verdict": "maybe"}}])
def test_silence_is_no_approval(reply):
    run, outcome = verified(GOOD, reply)
    assert (outcome.status, len(run.briefs("code-reviewer"))) == ("unverified", 2)


def test_an_approval_without_a_check_is_unverified():
    assert verified(GOOD, checks=())[1].status == "unverified"


def test_the_same_files_are_reviewed_only_once():
    run = FakeRun(script={"author": [FIX], "code-reviewer": [revise("calc.py"), APPROVE]})
    assert (run.drive().status, len(run.briefs("code-reviewer"))) == ("failed", 1)


def test_a_message_that_came_after_the_last_turn_is_reviewed():
    run = FakeRun(script={"author": [FIX]})
    run.executor.inbox = "Keep the old name"
    assert run.drive().status == "verified"
    assert ["Keep the old name" in brief for brief in run.briefs("code-reviewer")] == [False, True]


def test_the_reviewer_sees_edits_to_a_new_test_that_failed():
    turns = [{"write": GOOD | {"new.py": "a", "tests/test_new.py": "b"}}, {"write": {"tests/test_new.py": "a"}}]
    run = FakeRun(script={"author": turns})
    run.drive()
    assert "edited after they failed\n\n```diff\n+++ tests/test_new.py" in run.briefs("code-reviewer")[0]
