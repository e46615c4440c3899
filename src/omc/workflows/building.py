"""The stages in which an author works, is judged, and is sent back with the evidence."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from omc.core.text import one_line, some
from omc.engine.spec import Snapshot
from omc.engine.state import RunState
from omc.engine.steps import AskAgent, Flow, Outcome
from omc.gate.feedback import feedback_on
from omc.gate.judge import Gate
from omc.gate.verdict import STALLED_AFTER, Verdict
from omc.plans.plan import Task, own_checks
from omc.toolchains.model import Check
from omc.turns import brief_parts
from omc.turns.asking import ask
from omc.workflows import briefs
from omc.workflows.team.scheduler import TeamScheduler

MAX_LATE_CHANGES = 3


class Builder:
    def __init__(self, state: RunState, gate: Gate) -> None:
        self._state, self._gate = state, gate
        # After a restart, the work that is there is judged before the author is asked for more.
        self._round = 1 if state.spec.restart and state.spec.start else 0
        self._conversation: str | None = None
        self._tiers_up = 0
        self._mishap = self._unfinished = ""

    def carry_out_plan(self) -> Flow[None]:
        state = self._state
        if not state.plan:
            if not self._round:
                yield from self._turn(None)
        elif state.spec.members:
            self._round = 1
            yield from TeamScheduler(state, self._gate).carry_out(state.plan, self._round)
            return
        own: list[Check] = []
        for task in state.plan.in_order() if state.plan else ():
            state.mark(task.id, "running")
            state.say("stage", f"task {task.id}")
            own += own_checks(task)
            self._gate.checklist.gain(own)
            self._conversation = None
            if task.id not in state.spec.landed_before_restart:
                yield from self._turn(task)
                yield from self._until(partial(self._gate.check_step, own=own), task)
            state.mark(task.id, "landed")

    def pass_checks(self) -> Flow[Verdict]:
        return (yield from self._until(self._gate.check))

    def pass_gate(self) -> Flow[Verdict]:
        return (yield from self._until(self._gate.judge))

    def finish(self) -> Flow[Outcome]:
        """Whatever the stages were, the whole gate has to open, and on the very files that are there now."""
        while True:
            for _ in range(MAX_LATE_CHANGES):
                verdict = yield from self.pass_gate()
                if (yield from self._gate.take_snapshot()).tree == verdict.snapshot.tree:
                    return self._gate.outcome(verdict)
                self._state.say("warning", "The files changed while they were judged, so they are judged again.")
            yield from self._state.halt("unverified", "The files kept changing while they were being judged.")

    def _until(self, judge: Callable[[Snapshot], Flow[Verdict]], task: Task | None = None) -> Flow[Verdict]:
        state = self._state
        if not self._round:
            yield from self._turn(task)
        seen: Counter[tuple[str, str]] = Counter()
        previous, answer = "", ""
        while True:
            remarks = f"{self._mishap} {answer and f'The user says: {answer}'}".strip()
            if self._unfinished and not task:
                failure, feedback = self._unfinished, brief_parts.unfinished(self._unfinished)
                state.trouble = one_line(self._unfinished, 300)
            elif (verdict := (yield from judge(state.snapshot))).objects:
                failure, feedback = repr(verdict.signature), feedback_on(verdict, remarks)
                state.trouble = verdict.reason
            else:
                return verdict
            seen[state.snapshot.tree, failure] += 1
            if seen[state.snapshot.tree, failure] == STALLED_AFTER:
                answer = yield from state.halt("failed", f"No progress in {STALLED_AFTER} rounds: {state.trouble}")
                seen.clear()
                yield from self._gate.take_snapshot()
                continue
            self._tiers_up += failure == previous
            previous, answer = failure, ""
            self._round += 1
            yield from self._turn(task, feedback)

    def _turn(self, task: Task | None, feedback: str = "") -> Flow[None]:
        state, checklist = self._state, self._gate.checklist
        self._round = self._round or 1
        while True:
            before = state.snapshot
            step = AskAgent(
                name="author",
                part="author",
                brief=briefs.work(state, checklist.checks, task, feedback),
                commit=before.commit,
                conversation=self._conversation,
                follow_up=feedback or None,
                packages=checklist.packages,
                checks=tuple(checklist.checks),
                iteration=self._round,
                tiers_up=self._tiers_up,
            )
            reply = yield from ask(state, step)
            self._conversation = None if state.spec.fresh else reply.conversation
            self._mishap, self._unfinished = "", reply.unfinished
            if reply.failure:
                self._mishap = f"The author's turn was stopped. {reply.detail or 'It ran out of time.'}"
                state.note(self._mishap)
            if (yield from self._gate.take_snapshot()).tree != before.tree or not reply.every_call_denied:
                return
            cure = "Allow them in the agent's own settings, or resume with --permissions full."
            yield from state.halt("blocked", f"Every tool call was denied: {some(reply.denials, 4)}. {cure}")
