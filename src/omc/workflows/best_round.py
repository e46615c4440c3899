"""Keeps a run's best work so far, and goes back to it when a fix round has only made things worse."""

from collections.abc import Sequence

from omc.core.text import some
from omc.engine.spec import Snapshot
from omc.engine.state import RunState
from omc.engine.steps import Flow, RestoreFiles, do
from omc.gate.assess import Assessment, failures
from omc.gate.verdict import Verdict

WENT_BACK = (
    "Your last change broke {broken} and mended nothing, so omc has taken it back. The files are as they were before "
    "it, and below is what is wrong with those. Try another way."
)


class BestRound:
    def __init__(self, state: RunState) -> None:
        self._state = state
        self._best: Verdict | None = None
        self._summaries_of_best = 0
        self._worse_in_a_row = 0

    def go_back_if_worse(self, verdict: Verdict, is_last_round: bool) -> Flow[str]:
        """Takes in a round's verdict. If the files go back, returns what to tell the author.

        Work that passed its checks is being changed for another reason, such as a finding, so its author gets one
        round to mend what broke. The user's own checkout is never taken back.
        """
        state, best = self._state, self._best
        broken = broken_since(best, verdict) if best and not state.spec.in_place else []
        if not (best and broken):
            self._best, self._summaries_of_best, self._worse_in_a_row = verdict, len(state.summaries), 0
            return ""
        self._worse_in_a_row += 1
        had_passed = all(each.passed for each in best.submission.assessments)
        if had_passed and self._worse_in_a_row == 1 and not is_last_round:
            return ""
        worse, self._worse_in_a_row = state.snapshot, 0
        if not (yield from restore(state, best.submission.snapshot)):
            return ""
        del state.summaries[self._summaries_of_best :]  # they tell of work that the result does not have
        state.note(f"Round {state.iteration} broke {some(broken, 3)}, and was taken back. It is {worse.commit[:10]}.")
        return WENT_BACK.format(broken=some(broken))

    def forget(self) -> None:
        """Call this when the user has spoken or may have edited the files, since what is best may have changed."""
        self._best = None


def restore(state: RunState, earlier: Snapshot) -> Flow[bool]:
    """Takes the author's files back to the snapshot. Returns False if they stay, since someone has edited them."""
    name = state.next_step_name("restore")
    step = RestoreFiles(name=name, present=state.snapshot, earlier=earlier, left_out=state.left_out())
    state.snapshot = yield from do(step)
    return state.snapshot.tree == earlier.tree


def nearest_to_passing(verdicts: Sequence[Verdict]) -> int:
    """The index of the refused work that fails the least. Of equals, the first."""
    ran_all_tests = not any(each.result.narrowed for verdict in verdicts for each in verdict.submission.assessments)

    def distance(index: int) -> tuple[bool, int, int, int]:
        submission = verdicts[index].submission
        failing = [each for each in submission.assessments if not each.passed]
        passing_tests = sum(each.result.counts.passed for each in submission.assessments if each.result.counts)
        failing_tests = sum(len(failures(each.result.counts)) for each in failing)
        return not submission.analysis.changes, len(failing), -passing_tests if ran_all_tests else 0, failing_tests

    return min(range(len(verdicts)), key=distance)


def broken_since(best: Verdict, now: Verdict) -> list[str]:
    """The tests and checks that passed then and fail now. Empty unless it is certain that nothing has got better."""
    then = {each.check: each for each in best.submission.assessments}
    pairs = [(then[each.check], each) for each in now.submission.assessments if each.check in then]
    is_comparable = len(pairs) == len(then) and not any(each.result.narrowed for pair in pairs for each in pair)
    if not (best.submission.analysis.changes and is_comparable) or any(_may_be_better(*pair) for pair in pairs):
        return []
    return [name for pair in pairs for name in _broken(*pair)]


def _may_be_better(then: Assessment, now: Assessment) -> bool:
    before, after = then.result, now.result
    if now.passed and not then.passed:
        return True
    if before.counts and after.counts:
        has_more = after.counts.passed > before.counts.passed or after.counts.ran > before.counts.ran
        return has_more or bool(_passed_tests(now) - _passed_tests(then))
    if then.passed or (before.counts and before.counts.passed):
        return False
    if before.problems and after.problems:
        return not {key for key, _ in before.problems} <= {key for key, _ in after.problems}
    return before.excerpt != after.excerpt  # which is all that such a check says


def _broken(then: Assessment, now: Assessment) -> list[str]:
    before, after = then.result.counts, now.result.counts
    has_lost_tests = bool(before and before.passed > (after.passed if after else 0))
    if now.passed or not (then.passed or has_lost_tests):
        return []
    return sorted(_passed_tests(then) - _passed_tests(now)) or [now.check.label]


def _passed_tests(assessment: Assessment) -> set[str]:
    counts = assessment.result.counts
    return {case.id for case in counts.cases if case.status == "passed"} if counts else set()
