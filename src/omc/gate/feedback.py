"""What the gate tells an author whose work it refused."""

from omc.gate.verdict import Verdict
from omc.turns.brief_parts import BLOCKED_INSTRUCTION, paragraphs


def feedback_on(verdict: Verdict, preface: str = "") -> str:
    return paragraphs(
        "# The work is not done yet",
        preface,
        "" if verdict.submission.analysis.changes else "No file has been changed.",
        *(objection.feedback for objection in verdict.objections),
        # A headless author has it from its brief. A host's model may never have had one.
        BLOCKED_INSTRUCTION if verdict.submission.state.spec.host else "",
    )
