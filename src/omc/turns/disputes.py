"""An author's objection to a reviewer's finding: how it is made, and what follows if the reviewer keeps the finding."""

import re

from omc.core.text import one_line
from omc.engine.state import RunState
from omc.engine.steps import Flow

PLACEHOLDER = "your evidence"
HOW_TO_DISPUTE = (
    f'If a finding is wrong, leave the code as it is and end your answer with <dispute finding="N">{PLACEHOLDER}'
    "</dispute>. The reviewer reads that, and if you still disagree the user decides."
)
DISPUTE = re.compile(r"<dispute\b[^<>\d]{0,30}(\d{1,6})[^<>]{0,10}>((?:(?!<dispute\b).)*?)</dispute>", re.S | re.I)
MAX_REASON_LENGTH = 2000


def disputes_in(text: str) -> dict[int, str]:
    """The reasons in an author's answer, by the number of the finding. A dispute needs a reason."""
    reasons = {int(number): one_line(reason, MAX_REASON_LENGTH) for number, reason in DISPUTE.findall(text)}
    return {number: reason for number, reason in reasons.items() if reason and reason != PLACEHOLDER}


def take_disputes(state: RunState, text: str) -> None:
    for number, reason in disputes_in(text).items():
        if state.findings.dispute(number, reason):
            state.say("info", f"The author disputes finding {number}: {one_line(reason, 200)}")


def let_user_decide(state: RunState) -> Flow[str]:
    """Blocks the run over the findings that the reviewer kept after a dispute, and returns the user's answer."""
    disputed = state.findings.in_state("disputed")
    sides = "\n".join(f"{one_line(str(each), 1000)}\nThe author says: {each.dispute}" for each in disputed)
    waive = " ".join(f"--waive {each.number}" for each in disputed)
    reason = (
        f'The author and the reviewer disagree, so you decide. `omc reply {state.spec.id} {waive} "why"` overrules '
        f"the reviewer, and any other reply goes to both.\n{sides}"
    )
    answer = yield from state.halt("blocked", reason, is_question=True)
    state.take_answer(sides, answer)
    state.findings.end_disputes()
    return answer
