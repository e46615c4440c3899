"""Runs the attempts side by side, picks one by running each one's tests on the others, and has that one reviewed."""

from collections import deque
from collections.abc import Sequence

from omc.core.text import some
from omc.engine.flow_group import FlowGroup
from omc.engine.result import CrossResult
from omc.engine.state import RunState
from omc.engine.steps import Flow, MoveHead, Outcome, do
from omc.gate.judge import Gate
from omc.gate.proof.cross_tests import CrossRun, OwnTests
from omc.gate.submission import Submission
from omc.workflows.attempts.attempt import Attempt
from omc.workflows.attempts.ranking import Contender, contested_tests, ranked
from omc.workflows.attempts.referee import wrong_tests
from omc.workflows.best_round import nearest_to_passing
from omc.workflows.building import Builder


def work_in_attempts(state: RunState, gate: Gate) -> Flow[Outcome]:
    yield from gate.measure_baseline()
    if state.spec.restart and state.spec.start:  # one had been chosen already
        return (yield from Builder(state, gate).finish())
    attempts = yield from _attempt(state, gate)
    while not any(each.verdict and each.report.status != "blocked" for each in attempts):
        yield from _halt(state, attempts)
        attempts = yield from _attempt(state, gate)
    state.enter("choice")
    leader = yield from _choose(state, attempts)
    assert leader.verdict
    leader.update(is_chosen=True)
    state.say("info", f"Attempt {leader.number} ({leader.report.worker}) is chosen.")
    state.summaries += leader.report.summaries
    state.iteration = leader.rounds
    state.snapshot = yield from do(MoveHead(name="choose", snapshot=leader.verdict.submission.snapshot))
    state.enter("review")
    builder = Builder(state, leader.gate, rounds_done=leader.rounds)
    for verdict in leader.verdicts[:-1]:  # the builder judges the last one itself
        builder.fresh_starts.record(verdict)
    return (yield from builder.finish())


def _attempt(state: RunState, gate: Gate) -> Flow[list[Attempt]]:
    """The authors work at once. The gate has one checkout, so it judges one attempt at a time."""
    attempts = []
    for number in range(1, len(state.spec.members) + 1):
        attempts.append(Attempt(state, (yield from gate.another()), number))
    state.enter("attempts")
    flows: FlowGroup[Attempt] = FlowGroup()
    for attempt in attempts:
        flows.start(attempt, attempt.take_turn())
    waiting: deque[Attempt] = deque()
    being_judged = None
    while flows:
        attempt, has_work = yield from flows.next_to_end()
        if attempt is being_judged:
            being_judged = None
            if attempt.report.status == "running":
                flows.start(attempt, attempt.take_turn())
        elif has_work:
            waiting.append(attempt)
        if waiting and not being_judged:
            being_judged = waiting.popleft()
            flows.start(being_judged, being_judged.judge())
    return attempts


def _halt(state: RunState, attempts: Sequence[Attempt]) -> Flow[None]:
    """Stops a run in which no attempt left work. After a resume, all begin again."""
    questions = list(dict.fromkeys(each.report.reason for each in attempts if each.report.status == "blocked"))
    if questions:
        asked = "\n".join(questions)
        state.take_answer(asked, (yield from state.halt("blocked", asked, is_question=True)))
    else:
        reasons = dict.fromkeys(each.report.reason for each in attempts)
        yield from state.halt("failed", f"No attempt left any work: {some(reasons, 4)}")


def _choose(state: RunState, attempts: Sequence[Attempt]) -> Flow[Attempt]:
    """Only those with a witness contend. Without any, those whose checks pass; and else the nearest to passing."""
    for status in ("passed", "unproven"):
        if contending := {each.number: each for each in attempts if each.report.status == status}:
            break
    else:
        judged = [(each, each.verdict) for each in attempts if each.verdict and each.report.status != "blocked"]
        return judged[nearest_to_passing([verdict for _, verdict in judged])][0]
    # Where the checks pass at the start, so does an attempt that has done nothing.
    contending = {number: each for number, each in contending.items() if each.has_changed_files} or contending
    submissions = {number: each.verdict.submission for number, each in contending.items() if each.verdict}
    runs = yield from _cross_run(submissions)
    contenders = []
    for number, attempt in contending.items():
        attempt.update(on_tests_of={owner: _result_of(run) for owner, run in runs[number].items()})
        failed = {owner: run.failed for owner, run in runs[number].items()}
        # Without a witness, the smallest change is the likeliest to be a stub.
        size = attempt.report.changed_lines if status == "passed" else 0
        contenders.append(Contender(number, size, failed))
    contested = contested_tests(contenders)
    wrong = (yield from wrong_tests(state, contested, submissions)) if contested else set()
    if wrong:
        named = (f"{test} of attempt {owner}" for owner, test in sorted(wrong))
        state.note(f"The attempts disagreed, and the reviewer found these tests wrong: {some(named)}.", "info")
    return contending[ranked(contenders, wrong)[0].number]


def _cross_run(submissions: dict[int, Submission]) -> Flow[dict[int, dict[int, CrossRun]]]:
    """For each attempt, what the tests of each other one gave on its code."""
    runs: dict[int, dict[int, CrossRun]] = {number: {} for number in submissions}
    for owner, submission in submissions.items() if len(submissions) > 1 else ():
        tests = OwnTests(submission)
        yield from tests.find()
        for number, other in submissions.items():
            if tests and number != owner:
                runs[number][owner] = yield from tests.run_on(other)
    return runs


def _result_of(run: CrossRun) -> CrossResult:
    if run.failed:
        return "failed"
    return "passed" if run.passed else "not loaded"
