"""Asks the reviewer about the tests on which attempts contradict each other."""

from collections.abc import Mapping, Sequence

from pydantic import Field

from omc.core.record import Record
from omc.core.text import clip, code_span, fenced, some
from omc.engine.state import RunState
from omc.engine.steps import AskAgent, Flow, do
from omc.gate.journal_steps import ShowDiff
from omc.gate.submission import Submission
from omc.turns.asking import WAITING_FAILURES, ask, parse_answer
from omc.turns.brief_parts import background, paragraphs, section
from omc.workflows.attempts.ranking import TestOf

MAX_CASES = 40
MAX_TESTS_LENGTH = 80_000
QUESTION = (
    "Several attempts at this goal contradict each other: each of these tests passes on the attempt that wrote it, and "
    "fails on another. Review no code now. Say only which tests expect something that is wrong for the goal. A test "
    "that the goal leaves open is not wrong."
)


# No docstring, since it would become a part of the schema that the reviewer is sent.
class WrongTests(Record):
    wrong_cases: tuple[int, ...] = Field(description="The numbers of the cases whose expectation is wrong.")


def wrong_tests(
    state: RunState, contested: Mapping[TestOf, Sequence[int]], submissions: Mapping[int, Submission]
) -> Flow[set[TestOf]]:
    """Without a usable answer no test counts as wrong. The attempt that is chosen gets its full review anyway."""
    cases = dict(enumerate(list(contested)[:MAX_CASES], 1))
    listed = [
        f"{number}. {code_span(test)} of attempt {owner} fails on attempt {some(map(str, contested[owner, test]), 20)}"
        for number, (owner, test) in cases.items()
    ]
    owners = list(dict.fromkeys(owner for owner, _ in cases.values()))
    base, tests = state.spec.base.commit, []
    for owner in owners:
        paths = tuple(file.path for file in submissions[owner].analysis.test_files)
        diff = yield from do(ShowDiff(name="diff", old=base, new=submissions[owner].snapshot.commit, paths=paths))
        shown = fenced(clip(diff.text, MAX_TESTS_LENGTH // len(owners)), "diff")
        tests.append(section(f"The tests of attempt {owner}", shown))
    brief = paragraphs(QUESTION, *background(state), section("Cases", "\n".join(listed)), *tests)
    step = AskAgent(name="code-reviewer", part="code-reviewer", brief=brief, commit=base, answer="wrong tests")
    answer, _ = parse_answer(WrongTests, (yield from ask(state, step, halts_for=WAITING_FAILURES)))
    return {cases[number] for number in (answer.wrong_cases if answer else ()) if number in cases}
