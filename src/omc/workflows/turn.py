"""The workflow for one turn of a conversation that changed code with no keyword.

The user asked for no loop, so it never halts, and it sends the model back only while that changes something.
"""

import re

from omc.core.text import one_line, some
from omc.engine.result import TURN_STAGE
from omc.engine.state import RunState
from omc.engine.steps import AskAgent, Flow, Outcome
from omc.gate.feedback import feedback_on
from omc.gate.judge import Gate
from omc.gate.outcome import outcome_of
from omc.gate.proof.file_kinds import is_data
from omc.gate.submission import Submission
from omc.gate.verdict import Verdict
from omc.turns.asking import ask, blocked_by

PREFACE = (
    "omc checked the files that changed in this turn. If the user asked for this state, such as a test that is meant "
    "to fail, or if your change is not the cause, change nothing and say so."
)
LIST_ITEM = re.compile(r"\s+\S|\**([-*•]|\w[.)])\**\s")
QUESTION_END = re.compile(r"[?\uff1f\u061f][\s*_`\"')\u201d]*\Z")


def gate_turn(state: RunState, gate: Gate) -> Flow[Outcome]:
    yield from gate.measure_baseline()
    state.enter(TURN_STAGE)
    brief = state.spec.goal
    while True:
        before = state.snapshot
        step = AskAgent(name="author", part="author", brief=brief, commit=before.commit, iteration=state.iteration + 1)
        reply = yield from ask(state, step, halts_for=())
        snapshot = yield from gate.take_snapshot()
        if snapshot.tree == state.spec.base.tree:
            return Outcome(status="done", reason="The files are as they were before this turn.")
        asks_user = bool(blocked_by(reply.text)) or ends_with_a_question(reply.text)
        is_last = asks_user or snapshot.tree == before.tree or state.iteration >= state.spec.config.max_iterations
        checked = yield from gate.check(snapshot)
        verdict = yield from gate.judge(snapshot, may_ask_for_test=not is_last and _can_be_tested(checked.submission))
        if not verdict.objections:
            return outcome_of(verdict) if verdict.review else _outcome_without_review(verdict)
        if asks_user:
            return Outcome(status="blocked", reason=f"The model waits for you, and was not sent back: {verdict.reason}")
        if is_last:
            return Outcome(status="failed", reason=verdict.reason)
        brief = feedback_on(verdict, PREFACE)


def ends_with_a_question(text: str) -> bool:
    """Whether the last line is a question, or a list of choices follows one."""
    for line in reversed(list(filter(str.strip, text.splitlines()))):
        if QUESTION_END.search(line[-50:]):
            return True
        if not LIST_ITEM.match(line):
            break
    return False


def _can_be_tested(submission: Submission) -> bool:
    """Whether to ask for a test. A project without working tests is not made to get some by a passing change."""
    has_tests = any(each.check.kind == "test" and each.proves for each in submission.assessments)
    return has_tests and not all(map(is_data, submission.analysis.changes))


def _outcome_without_review(verdict: Verdict) -> Outcome:
    """Never `verified`, which says that a reviewer agreed. What a reviewer would have to justify goes to the user."""
    if verdict.test_changes:
        concerns = some((f"{each.path}: {one_line(each.concern, 120)}" for each in verdict.test_changes), 4)
        return Outcome(status="unverified", reason=f"No reviewer looked, so look at this yourself. {concerns}.")
    if verdict.proof:
        return Outcome(status="checked", reason=f"{verdict.proof.summary} No reviewer looked.")
    if not verdict.submission.assessments:
        return Outcome(status="unverified", reason="omc found no check. Name one under `checks` in .omc/config.jsonc.")
    if not verdict.is_checked:
        return Outcome(status="unverified", reason="No check could prove it.")
    return Outcome(status="unverified", reason=f"No check broke, but no test shows the change. {verdict.why_unproven}")
