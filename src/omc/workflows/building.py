"""The stages in which one author works, is judged by the gate, and is sent back with its feedback."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

from omc.agents.routing import hands_over_when_refused
from omc.core.text import one_line, some
from omc.engine.spec import Snapshot
from omc.engine.state import RunState
from omc.engine.steps import AskAgent, Flow, Outcome
from omc.gate.feedback import feedback_on
from omc.gate.hanging_checks import any_was_stopped_early
from omc.gate.judge import Gate
from omc.gate.outcome import outcome_of
from omc.gate.verdict import Verdict
from omc.plans.plan import Task, own_checks
from omc.toolchains.model import Check
from omc.turns import brief_parts
from omc.turns.asking import ask
from omc.turns.disputes import let_user_decide
from omc.workflows import briefs
from omc.workflows.best_round import BestRound
from omc.workflows.fresh_starts import FreshStarts
from omc.workflows.stalls import StallDetector
from omc.workflows.team.scheduler import TeamScheduler

MAX_LATE_CHANGES = 3


class _Judge(Protocol):
    def __call__(self, snapshot: Snapshot, *, may_stop_early: bool) -> Flow[Verdict]: ...


class _Refusal(NamedTuple):
    verdict: Verdict | None
    """None if the work was plainly not ready for the gate."""
    signature: str
    feedback: str


@dataclass
class _Rounds:
    """What one stage remembers from one fix round to the next."""

    stalls: StallDetector
    best: BestRound
    messages_heard: int
    last_signature: str = ""
    users_answer: str = ""
    went_back: str = ""
    """What to tell the author, if its last round has just been taken back."""


class Builder:
    """The author's loop. It keeps the author's conversation, round and model tier from one stage to the next."""

    def __init__(self, state: RunState, gate: Gate, rounds_done: int = 0, conversation: str | None = None) -> None:
        self._state, self._gate = state, gate
        self._round = rounds_done
        if state.spec.restart and state.spec.start:
            self._round = max(rounds_done, 1)  # so that the work is judged before the author is asked for more
        self._conversation = conversation
        self.fresh_starts = FreshStarts(state)
        self._tiers_up = 0
        self._why_stopped = ""
        """Set if the author's last turn was cut short."""
        self._why_unfinished = ""
        """Set if the author's last turn left work that is plainly not ready for the gate."""

    def carry_out_plan(self) -> Flow[None]:
        """Has the plan's tasks done, in order or by a team. Without a plan, the author gets the whole goal."""
        state = self._state
        if not state.plan:
            if not self._round:
                yield from self.ask_author()
            return
        if state.spec.members:
            self._round = 1
            yield from TeamScheduler(state, self._gate).carry_out(state.plan, self._round)
            return
        task_checks: list[Check] = []
        for task in state.plan.in_order():
            state.mark(task.id, "running")
            state.say("stage", f"task {task.id}")
            task_checks += own_checks(task)
            self._gate.checklist.add_checks(task_checks)
            self._conversation = None
            if task.id not in state.spec.landed_before_restart:
                yield from self.ask_author(task)
                yield from self._repeat_until(partial(self._gate.check_plan_task, task_checks=task_checks), task)
            state.mark(task.id, "landed")

    def pass_checks(self) -> Flow[Verdict]:
        return (yield from self._repeat_until(self._gate.check))

    def pass_gate(self) -> Flow[Verdict]:
        return (yield from self._repeat_until(self._gate.judge))

    def finish(self) -> Flow[Outcome]:
        """Ends the run. Whatever its stages were, the whole gate has to pass on exactly the files that are there."""
        while True:
            for _ in range(MAX_LATE_CHANGES):
                verdict = yield from self.pass_gate()
                latest = yield from self._gate.take_snapshot()
                if latest.tree == verdict.submission.snapshot.tree:
                    return outcome_of(verdict)
                self._state.say("warning", "The files changed while they were judged, so they are judged again.")
            yield from self._state.halt("unverified", "The files kept changing while they were being judged.")

    def next_round(self, feedback: str, message: str = "", task: Task | None = None) -> Flow[None]:
        """Sends the author back. In its own conversation it gets `message`, if given, in place of the feedback."""
        self._round += 1
        yield from self.ask_author(task, feedback, message)

    def ask_author(self, task: Task | None = None, feedback: str = "", message: str = "") -> Flow[None]:
        """One turn of the author, on the goal or on one task, and a snapshot of its files."""
        state, checklist = self._state, self._gate.checklist
        self._round = self._round or 1
        while True:
            before = state.snapshot
            step = AskAgent(
                name="author",
                part="author",
                brief=briefs.work(state, checklist, task, feedback),
                commit=before.commit,
                conversation=self._conversation,
                follow_up=message or feedback or None,
                packages=checklist.packages,
                checks=tuple(checklist.checks),
                iteration=self._round,
                tiers_up=self._tiers_up,
            )
            reply = yield from ask(state, step)
            self._conversation = None if state.spec.fresh else reply.conversation
            self._why_unfinished = reply.unfinished
            self._why_stopped = ""
            if reply.failure:
                self._why_stopped = f"The author's turn was stopped. {reply.detail or 'It ran out of time.'}"
                state.note(self._why_stopped)
            after = yield from self._gate.take_snapshot()
            if after.tree != before.tree or not reply.every_call_denied:
                return
            advice = "Allow them in the agent's own settings, or resume with --permissions full."
            yield from state.halt("blocked", f"Every tool call was denied: {some(reply.denials, 4)}. {advice}")

    def _repeat_until(self, judge: _Judge, task: Task | None = None) -> Flow[Verdict]:
        """Sends the author back until `judge` has no objection. Halts if the rounds make no progress."""
        state = self._state
        if not self._round:
            yield from self.ask_author(task)
        rounds = _Rounds(StallDetector(state), BestRound(state), messages_heard=len(state.steering))
        while True:
            if self._why_unfinished and not task:
                state.last_problem = one_line(self._why_unfinished, 300)
                refusal = _Refusal(None, self._why_unfinished, brief_parts.unfinished(self._why_unfinished))
            else:
                verdict = yield from judge(state.snapshot, may_stop_early=not self._is_last_round)
                if not verdict.objects:
                    return verdict
                if (yield from self._go_back_if_worse(verdict, rounds)):
                    continue
                refusal = yield from self._refusal_of(verdict, rounds)
            yield from self._try_again(refusal, rounds, task)

    def _go_back_if_worse(self, verdict: Verdict, rounds: _Rounds) -> Flow[bool]:
        """Returns whether the last round was taken back, so that the earlier files have to be judged."""
        if rounds.messages_heard != len(self._state.steering):
            rounds.messages_heard = len(self._state.steering)
            rounds.best.forget()
        if rounds.went_back or any_was_stopped_early(verdict.submission.assessments):
            return False
        rounds.went_back = yield from rounds.best.go_back_if_worse(verdict, self._is_last_round)
        return bool(rounds.went_back)

    def _refusal_of(self, verdict: Verdict, rounds: _Rounds) -> Flow[_Refusal]:
        """Words the gate's objection for the author, once the user has decided any dispute."""
        self._state.last_problem = verdict.reason
        if verdict.has_open_dispute:
            rounds.users_answer = (yield from let_user_decide(self._state)) or "The findings stand."
            rounds.stalls, rounds.last_signature = StallDetector(self._state), ""
        user_says = f"The user says: {rounds.users_answer}" if rounds.users_answer else ""
        remarks = " ".join(filter(None, [self._why_stopped, rounds.went_back, user_says]))
        return _Refusal(verdict, verdict.signature, feedback_on(verdict, remarks))

    def _try_again(self, refusal: _Refusal, rounds: _Rounds, task: Task | None) -> Flow[None]:
        """Answers a refusal with a fresh start, a halt for want of progress, or the author's next round."""
        verdict, signature, feedback = refusal
        rounds.went_back = ""
        is_stalled = rounds.stalls.record(signature)
        if verdict and (yield from self._start_afresh_if_due(verdict, is_stalled)):
            rounds.best.forget()
            rounds.last_signature = ""
            return
        is_ending = is_stalled or self._is_last_round
        if verdict and is_ending and (nearer := (yield from self.fresh_starts.go_back_to_best(verdict))):
            rounds.best.forget()
            self._state.last_problem, feedback, self._conversation = nearer.reason, feedback_on(nearer), None
        if is_stalled:
            rounds.users_answer = yield from rounds.stalls.halt()
            rounds.best.forget()
            yield from self._gate.take_snapshot()
            return
        self._change_author(verdict, is_repeat=signature == rounds.last_signature)
        rounds.last_signature, rounds.users_answer = signature, ""
        yield from self.next_round(feedback, task=task)

    def _start_afresh_if_due(self, verdict: Verdict, is_stalled: bool) -> Flow[bool]:
        """If the work is stuck and a round is left, has a new conversation do it again from the run's first files."""
        self.fresh_starts.record(verdict)
        if self._is_last_round or not (note := (yield from self.fresh_starts.start_if_due(verdict, is_stalled))):
            return False
        self._conversation = None
        yield from self.next_round(note)
        return True

    @property
    def _is_last_round(self) -> bool:
        return self._round >= self._state.last_round

    def _change_author(self, verdict: Verdict | None, is_repeat: bool) -> None:
        """Hands the work to a dearer model, if there is one, in a conversation that holds none of the failures."""
        state = self._state
        is_refused = verdict and not verdict.only_asks_for_test
        hands_over = is_refused and hands_over_when_refused(
            state.spec.roles["author"], state.spec.config, self._tiers_up
        )
        if not (hands_over or is_repeat):
            return
        self._tiers_up += 1
        # Two reviews count as the same if they name the same files, and the second may be about something new.
        if hands_over or not (verdict and verdict.review):
            self._conversation = None
        reason = "the gate refused a cheaper model's work" if hands_over else "it failed the same way twice"
        state.decisions.add("workflow", f"the author goes up a model tier, since {reason}")
