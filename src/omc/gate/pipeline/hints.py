"""Gate step: the reviewer has to justify new code that may only serve the tests. `source_scan.py` finds it."""

from omc.gate.findings import Concern, ConcernKind, Findings
from omc.gate.submission import Submission
from omc.gate.verdict import Verdict

HINT = ConcernKind(
    label="Hint",
    review_heading="Code that may only be there to pass the tests",
    review_rule="The work passes only if each of these files is in your justified_test_changes. Read those lines, and "
    "list a file only if the goal needs them and the code is right for inputs that no test uses.",
    feedback_heading="The code must not be fitted to its tests",
    advice="Make it right for every input, and make it behave the same whether or not a test runs it.",
)


def run(submission: Submission, so_far: Verdict) -> Findings:
    if submission.scope != "goal":
        return Findings()
    return Findings(concerns=[Concern(HINT, path, reason) for path, reason in submission.analysis.hints.items()])
