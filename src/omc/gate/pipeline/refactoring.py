"""Gate step: where the reviewer calls the change a refactoring, the existing tests can be its witness."""

from omc.engine.steps import Flow
from omc.gate.findings import Findings
from omc.gate.proof.search import find_coverage
from omc.gate.submission import Submission
from omc.gate.verdict import Verdict


def run(submission: Submission, so_far: Verdict) -> Flow[Findings]:
    excuse = so_far.review and so_far.review.no_new_test
    if not (so_far.why_unproven and excuse and excuse.kind == "refactor"):
        return Findings()
    proof = yield from find_coverage(submission)
    if proof:
        submission.state.say("passed", f"Proof: {proof.summary}")
    else:
        submission.state.note("No existing test noticed a fault that was planted in the refactored lines.")
    return Findings(proof=proof)
