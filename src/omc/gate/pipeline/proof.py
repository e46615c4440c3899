"""Gate step: looks for a witness that the work was done, and asks the author once if there is none."""

from collections.abc import Iterable

from omc.core.text import code_span, some
from omc.engine.result import Proof, Survivor
from omc.engine.steps import Flow
from omc.gate import start_failures
from omc.gate.findings import Findings, Objection
from omc.gate.proof import wording
from omc.gate.proof.no_witness import NoWitness
from omc.gate.proof.search import find_coverage, find_witness
from omc.gate.submission import Submission
from omc.gate.verdict import Verdict
from omc.turns.brief_parts import one_line_bullets, paragraphs, section

FOR_THE_AUTHOR = (
    "Add a test that the checks run, that fails without your change, and that asserts on what the real code does. "
    "If no test can show this change, as with documentation or a refactoring, leave the files as they are and say so."
)
FOR_THE_REVIEWER = (
    "If no test could fail without this change, say why in no_new_test: `refactor` if it keeps all behaviour, "
    "`untestable` if it is documentation or the like. If a test could show it, leave no_new_test out."
)


def run(submission: Submission, so_far: Verdict) -> Flow[Findings]:
    state = submission.state
    # autoresearch has its witness in the number that omc measures.
    if submission.scope != "goal" or not submission.analysis.changes or state.spec.research:
        return Findings()
    found = yield from find_witness(submission)
    if isinstance(found, Proof):
        state.say("passed", f"Proof: {found.summary}")
        unnoticed = _listed("No test notices these lines", found.mutants.survived)
        return Findings(
            proof=found, for_reviewer=section("Proof", paragraphs(one_line_bullets([found.summary]), unnoticed))
        )
    request = _request(submission, found) if submission.history.may_ask_for_test else None
    if request and not so_far.concerns:
        return Findings(request, why_unproven=found.reason, asks_for_test=True)
    state.say("warning", f"No proof. {found.reason}")
    for_reviewer = section("No test shows this change", paragraphs(one_line_bullets([found.reason]), FOR_THE_REVIEWER))
    return Findings(why_unproven=found.reason, for_reviewer=for_reviewer, request=request)


def run_after_review(submission: Submission, so_far: Verdict) -> Flow[Findings]:
    """With no witness so far: tries the existing tests on a refactoring, or makes the request that waited."""
    if not so_far.why_unproven:
        return Findings()
    excuse = so_far.review and so_far.review.no_new_test
    if not excuse:
        request = next((found.request for found in so_far.findings if found.request), None)
        return Findings(request, asks_for_test=bool(request))
    if excuse.kind != "refactor":
        return Findings()
    proof = yield from find_coverage(submission)
    if proof:
        submission.state.say("passed", f"Proof: {proof.summary}")
    else:
        submission.state.note("No existing test noticed a fault that was planted in the refactored lines.")
    return Findings(proof=proof)


def _request(submission: Submission, missing: NoWitness) -> Objection:
    failing = [code_span(each.check.label) for each in start_failures.tolerated(submission.assessments)]
    feedback = paragraphs(
        "## No test shows that the work was done",
        missing.reason,
        _listed("These faults went unnoticed", wording.survivors(missing.score) if missing.score else ()),
        FOR_THE_AUTHOR,
        f"If the goal is to mend {some(failing)}, that has to pass, and then needs no test." if failing else "",
    )
    return Objection(f"no test shows that the work was done. {missing.reason}", feedback)


def _listed(title: str, survivors: Iterable[Survivor]) -> str:
    lines = one_line_bullets(f"{each.path}:{each.line}: {each.change}" for each in survivors)
    return lines and f"{title}:\n{lines}"
