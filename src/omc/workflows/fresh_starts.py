"""Starts the work again from the run's first files when fix rounds get nowhere, and keeps the best of the tries."""

from collections import Counter
from dataclasses import dataclass

from omc.core.text import code_span
from omc.engine.result import AuthorSummary
from omc.engine.state import RunState
from omc.engine.steps import Flow
from omc.gate.assess import failures
from omc.gate.verdict import Verdict
from omc.turns.brief_parts import section
from omc.workflows.best_round import nearest_to_passing, restore
from omc.workflows.stalls import STALLED_AFTER

MAX_FRESH_STARTS = 2
STARTED_AFRESH = "It kept failing {check}, so omc has set it aside as the commit {commit}. Take another approach."


@dataclass(frozen=True)
class SetAside:
    verdict: Verdict
    summaries: list[AuthorSummary]


class FreshStarts:
    def __init__(self, state: RunState) -> None:
        self._state = state
        self._set_aside: list[SetAside] = []
        self._rounds_by_failure: Counter[str] = Counter()
        self._has_passed_checks = False

    def record(self, verdict: Verdict) -> None:
        """Takes in the verdict of a round that was refused."""
        failed = [each.result for each in verdict.submission.assessments if not each.passed]
        self._has_passed_checks |= not failed
        # A check that gives only an exit code may have failed for a new reason.
        if all(failures(result.counts) or result.problems for result in failed):
            self._rounds_by_failure[verdict.signature] += 1

    def start_if_due(self, verdict: Verdict, is_stalled: bool) -> Flow[str]:
        """Sets the work aside if it fails in the same way again and again. Returns what to tell the next author."""
        state, work = self._state, self._state.snapshot
        is_stuck = is_stalled or self._rounds_by_failure[verdict.signature] >= STALLED_AFTER
        was_tried = work.tree in (each.verdict.submission.snapshot.tree for each in self._set_aside)
        is_new_work = work.tree != state.spec.first_snapshot.tree and not was_tried
        has_one_left = len(self._set_aside) < MAX_FRESH_STARTS
        if not (is_stuck and is_new_work and has_one_left and self._may_replace_files):
            return ""
        if not (yield from restore(state, state.spec.first_snapshot)):
            return ""
        self._set_aside.append(SetAside(verdict, state.summaries))
        state.summaries = []
        self._rounds_by_failure.clear()
        commit = work.commit[:10]
        state.note(f"The work had stalled by round {state.iteration}, and began afresh. The earlier try is {commit}.")
        check = next(each.check.label for each in verdict.submission.assessments if not each.passed)
        return section("An earlier try", STARTED_AFRESH.format(check=code_span(check), commit=commit))

    def go_back_to_best(self, verdict: Verdict) -> Flow[Verdict | None]:
        """For a run that is about to fail: brings back an earlier try that came nearer, and returns its verdict."""
        state, work = self._state, self._state.snapshot
        if not (self._set_aside and self._may_replace_files):
            return None
        tries = [SetAside(verdict, state.summaries), *self._set_aside]
        best = tries[nearest_to_passing([each.verdict for each in tries])]
        if best.verdict is verdict or not (yield from restore(state, best.verdict.submission.snapshot)):
            return None
        state.summaries = best.summaries
        state.evidence = best.verdict.evidence()
        state.note(f"An earlier try came nearer to passing, and is the result. The last one is {work.commit[:10]}.")
        return best.verdict

    @property
    def _may_replace_files(self) -> bool:
        """Only one author's own failing work is set aside: not a plan's, nor any that the user may have touched."""
        state, spec = self._state, self._state.spec
        is_users_too = spec.in_place or spec.host or spec.follow_up or state.halts
        return not (is_users_too or state.plan or self._has_passed_checks)
