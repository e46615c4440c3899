from omc.engine.finding_list import FindingList
from omc.engine.result import Finding

SLOW = Finding(path="a.py", line=3, summary="Too slow")
LEAK = Finding(path="b.py", summary="It leaks")


def review(findings, *raised, approve=False):
    pairs = [each if isinstance(each, tuple) else (each, None) for each in raised]
    approves, numbered = findings.take_review(pairs, approve)
    return approves, [each.number for each in numbered]


def states(findings):
    return [each.state for each in findings]


def test_a_finding_keeps_its_number_by_its_words_the_reviewers_reference_or_its_line():
    findings = FindingList()
    assert review(findings, SLOW, LEAK) == (False, [1, 2])
    assert review(findings, LEAK, SLOW.model_copy(update={"summary": "Quadratic"})) == (False, [2, 1])
    assert review(findings, (Finding(path="b.py", summary="Not closed"), 2), Finding(summary="New")) == (False, [2, 3])
    assert states(findings) == ["resolved", "open", "open"]


def test_a_disputed_finding_is_withdrawn_or_stays_disputed():
    findings = FindingList()
    review(findings, SLOW, LEAK)
    assert findings.dispute(1, "n is 3") and findings.dispute(2, "It is closed") and not findings.dispute(3, "No")
    review(findings, LEAK)
    assert states(findings) == ["withdrawn", "disputed"]


def test_a_waiver_covers_its_own_finding_only():
    findings = FindingList()
    review(findings, SLOW)
    findings.waive(1, "n is 3")
    assert review(findings, SLOW, Finding(severity="minor", summary="A typo")) == (True, [1, 2])
    assert review(findings, Finding(path="a.py", line=3, summary="It crashes")) == (False, [3])
    assert review(findings, (LEAK, 1)) == (False, [4])
    assert review(findings) == (False, [])


def test_an_approval_keeps_its_findings_and_a_blocker_overrules_it():
    findings = FindingList()
    assert review(findings, SLOW, approve=True) == (True, [1]) and states(findings) == ["noted"]
    assert review(findings, Finding(severity="blocker", summary="Data loss"), approve=True) == (False, [2])
