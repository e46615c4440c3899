"""One attempt: an author in a worktree of its own, and the gate without its review."""

from typing import Any

from omc.agents.routing import hands_over_when_refused
from omc.core.text import one_line
from omc.engine.result import AttemptReport, AttemptStatus
from omc.engine.spec import Snapshot
from omc.engine.state import RunState
from omc.engine.steps import DoTask, Flow, Work, do
from omc.gate.feedback import feedback_on
from omc.gate.journal_steps import CountChangedLines
from omc.gate.judge import Gate
from omc.gate.verdict import Verdict
from omc.turns.asking import WAITING_FAILURES, ask, blocked_by
from omc.workflows import briefs

MAX_ROUNDS = 3
"""Each attempt gets this many. If none has passed by then, the best one gets the rest of the run's."""


class Attempt:
    def __init__(self, state: RunState, gate: Gate, number: int) -> None:
        self._state, self.gate, self.number = state, gate, number
        self.name = f"attempt-{number}"
        self.rounds = 0
        self.verdicts: list[Verdict] = []
        """What the gate found in each round."""
        self._member = state.spec.members[number - 1]
        self._work: Work | None = None
        self._feedback = ""
        self._conversation: str | None = None
        self._tiers_up = 0
        state.attempts[number] = AttemptReport(number=number, worker=str(state.spec.roles[self._member].worker))

    @property
    def report(self) -> AttemptReport:
        return self._state.attempts[self.number]

    @property
    def verdict(self) -> Verdict | None:
        return self.verdicts[-1] if self.verdicts else None

    @property
    def has_changed_files(self) -> bool:
        return bool(self.verdict and self.verdict.submission.analysis.changes)

    def update(self, **changes: Any) -> None:
        self._state.attempts[self.number] = self.report.model_copy(update=changes)

    @property
    def has_a_round_left(self) -> bool:
        return self.rounds < min(MAX_ROUNDS, self._state.spec.config.max_iterations)

    def take_turn(self) -> Flow[bool]:
        """Has its author work. Returns whether there is something for the gate to judge."""
        state, checklist, earlier = self._state, self.gate.checklist, self._work
        self.rounds += 1
        step = DoTask(
            name=self._member,
            part=self._member,
            task=self.name,
            brief=briefs.work(state, checklist, None, self._feedback),
            commit=earlier.commit if earlier else state.snapshot.commit,
            onto=state.spec.base.commit,
            is_whole_goal=True,
            conversation=self._conversation,
            follow_up=self._feedback or None,
            packages=checklist.packages,
            checks=tuple(checklist.checks),
            left_out=state.left_out(),
            iteration=self.rounds,
            tiers_up=self._tiers_up,
        )
        work = yield from ask(state, step, halts_for=WAITING_FAILURES)
        assert isinstance(work, Work)
        self._work, self._conversation = work, None if state.spec.fresh else work.conversation
        said = [summary for summary in state.summaries if summary.task == self.name]
        state.summaries = [summary for summary in state.summaries if summary not in said]
        own = (summary.model_copy(update={"task": ""}) for summary in said)
        self.update(model=work.model, summaries=(*self.report.summaries, *own))
        if question := blocked_by(work.text):
            self._end("blocked", question)
        elif work.failure and work.tree == state.snapshot.tree:
            self._end("failed", f"its worker ({work.worker}) failed: {work.detail or work.failure}")
        return self.report.status == "running"

    def judge(self) -> Flow[None]:
        """Judges its files. It stays `running` if it has an objection to answer, and a round in which to do so."""
        assert self._work
        state, base = self._state, self._state.spec.base.commit
        snapshot = Snapshot(commit=self._work.commit, tree=self._work.tree)
        state.say("info", f"Attempt {self.number} is judged.")
        verdict = yield from self.gate.judge_without_review(snapshot, self.has_a_round_left)
        self.verdicts.append(verdict)
        tests = tuple(file.path for file in verdict.submission.analysis.test_files)
        size = yield from do(CountChangedLines(name="size", old=base, new=snapshot.commit, left_out=tests))
        self.update(commit=snapshot.commit, changed_lines=size.lines)
        if not verdict.objections:
            self._end("passed" if verdict.proof else "unproven", verdict.why_unproven)
            return
        role, config = state.spec.roles[self._member], state.spec.config
        hands_over = not verdict.only_asks_for_test and hands_over_when_refused(role, config, self._tiers_up)
        if not self.has_a_round_left or (self._changed_nothing and not hands_over):
            self._end("failed", verdict.reason)
            return
        self._feedback = feedback_on(verdict)
        if hands_over:
            self._tiers_up, self._conversation = self._tiers_up + 1, None

    @property
    def _changed_nothing(self) -> bool:
        """Whether its last fix round left the files and the objection as they were, so that another would too."""
        last_two = {(each.submission.snapshot.tree, each.signature) for each in self.verdicts[-2:]}
        return len(self.verdicts) > 1 and len(last_two) == 1

    def _end(self, status: AttemptStatus, reason: str) -> None:
        self.update(status=status, reason=one_line(reason, 2000))
        told = f"{self.name} is {status}: {one_line(reason, 300)}" if reason else f"{self.name} has {status}"
        self._state.say("passed" if status == "passed" else "failed", told)
