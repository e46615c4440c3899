"""Takes a plan's tasks through the team's workers and the merge queue."""

from collections import Counter, deque

from omc.core.text import one_line, some
from omc.engine.flow_group import FlowGroup
from omc.engine.result import TaskReport, TaskStatus
from omc.engine.state import RunState, title_of
from omc.engine.steps import DoTask, Flow, Work
from omc.gate.judge import Gate
from omc.gate.verdict import STALLED_AFTER
from omc.plans.plan import Plan, own_checks
from omc.turns import brief_parts
from omc.turns.asking import CRASHES_ALLOWED, ask, blocked_by
from omc.workflows import briefs
from omc.workflows.team.board import TaskBoard, TaskState
from omc.workflows.team.merge_queue import Queue, Sorted

RECENT_ACCOUNTS = 3
FAILURES_TO_RETIRE = 2


class TeamScheduler:
    def __init__(self, state: RunState, gate: Gate) -> None:
        self._state, self._gate = state, gate
        self._queue = Queue(state, gate)
        self._free = list(state.spec.members)
        self._failures_of: Counter[str] = Counter()
        self._recent: deque[TaskState] = deque(maxlen=RECENT_ACCOUNTS)

    def carry_out(self, plan: Plan, iteration: int) -> Flow[None]:
        """Returns when every task has landed. If some cannot, the run halts, and a resume tries those again."""
        state, self._board, self._iteration = self._state, TaskBoard(plan), iteration
        self._given_up: list[TaskState] = []
        for card in self._board.cards.values():
            self._report(card, "pending")
            if iteration == 1 and card.task.id in state.spec.landed_before_restart:
                self._board.take(card)
                self._board.land(card)
                self._queue.landed_checks |= dict.fromkeys(own_checks(card.task))
                self._report(card, "landed")
        yield from self._work_off()
        while self._given_up:
            waiting = [card for card in self._board.cards.values() if self._board.missing(card)]
            for card in waiting:
                self._report(card, "skipped", f"it needs {some(self._board.missing(card))}")
            stuck = [state.tasks[card.task.id] for card in self._given_up]
            landed = sum(task.status == "landed" for task in state.tasks.values())
            told = some((f"{task.id} is {task.status}: {task.reason}" for task in stuck), 5)
            are_questions = all(task.status == "blocked" for task in stuck)
            reason = f"{landed} of {len(state.tasks)} tasks landed. {told}"
            answer = yield from state.halt("blocked" if are_questions else "failed", reason)
            state.take_answer(told, answer)
            for card in self._given_up:
                card.setbacks, card.unanswered, card.conversation = [], 0, None
                self._board.put_back(card)
            for card in (*self._given_up, *waiting):
                self._report(card, "pending")
            self._given_up = []
            self._failures_of.clear()
            yield from self._work_off()
        self._gate.checklist.gain(self._queue.landed_checks)

    def _work_off(self) -> Flow[None]:
        flows: FlowGroup[TaskState | None] = FlowGroup()
        waiting: list[TaskState] = []
        queue_is_busy = False
        while True:
            for card in self._board.startable() if self._free else ():
                if member := self._member_for(card):
                    self._free.remove(member)
                    self._board.take(card)
                    flows.start(card, self._turn(card, member))
                if not self._free:
                    break
            if waiting and not queue_is_busy:
                flows.start(None, self._queue.take(waiting))
                waiting, queue_is_busy = [], True
            if not flows:
                return
            worked_on, value = yield from flows.next_to_end()
            if worked_on:
                self._free.append(worked_on.member)
                waiting += [worked_on] if self._is_ready_to_merge(worked_on, value) else []
            else:
                waiting, queue_is_busy = [*self._settle(value), *waiting], False

    def _member_for(self, card: TaskState) -> str | None:
        """Work goes back to its author, or one just like it. After no answer, it goes to anyone else."""
        roles, failures = self._state.spec.roles, self._failures_of
        # A worker that keeps failing is always free, and would use up every task's tries.
        sound = [member for member in self._state.spec.members if failures[member] < FAILURES_TO_RETIRE]
        free = [member for member in self._free if member in sound or not sound]
        if card.unanswered:
            return min(
                free, key=lambda member: (roles[member] == roles[card.member], member == card.member), default=None
            )
        alike = [member for member in sound if card.member and roles[member] == roles[card.member]]
        return (
            card.member
            if card.member in free
            else next((member for member in free if member in alike or not alike), None)
        )

    def _turn(self, card: TaskState, member: str) -> Flow[Work]:
        state, checklist, cards = self._state, self._gate.checklist, self._board.cards
        if not card.commit:
            card.onto = state.snapshot.commit
        # A conversation remembers the paths of the worktree that it began in.
        conversation = card.conversation if member == card.member and not state.spec.fresh else None
        card.member = member
        self._report(card, "running")
        earlier = dict.fromkeys([*(cards[need] for need in card.task.needs), *self._recent])
        learned = {other.task.id: other.account for other in earlier}
        checks = [check for check in checklist.checks if check.origin != "plan"]
        step = DoTask(
            name=member,
            part=member,
            task=card.task.id,
            brief=briefs.team_task(state, checks, card.task, learned, card.feedback),
            commit=card.commit or card.onto,
            onto=card.onto,
            conversation=conversation,
            follow_up=card.feedback or None,
            packages=checklist.packages,
            checks=(*checks, *own_checks(card.task)),
            left_out=state.left_out(),
            iteration=self._iteration,
            tiers_up=len(card.setbacks) - len(set(card.setbacks)),
        )
        work = yield from ask(state, step, halts_for=("login", "rate_limit"))
        assert isinstance(work, Work)
        return work

    def _is_ready_to_merge(self, card: TaskState, work: Work) -> bool:
        is_untouched = work.commit in (card.onto, "")
        card.commit = None if is_untouched and work.failure else work.commit
        card.conversation, card.account = work.conversation, work.text
        card.unanswered = card.unanswered + 1 if work.failure else 0
        self._failures_of[card.member] = self._failures_of[card.member] + 1 if work.failure else 0
        if work.failure:
            reason = f"its worker ({work.worker}) " + (work.detail or "did not answer in time")
            self._send_back(card, reason, is_hopeless=card.unanswered >= CRASHES_ALLOWED)
        elif question := blocked_by(work.text):
            self._give_up(card, "blocked", question)
        elif work.every_call_denied and is_untouched:
            self._give_up(card, "blocked", f"every tool call was denied: {some(work.denials, 4)}")
        elif is_untouched and card.task.files and not (card.task.check or card.feedback):
            card.feedback = brief_parts.unfinished(
                "No file has been changed. Do the task, or say why it needs no change."
            )
            self._send_back(card, "it changed none of its files", is_hopeless=False)
        else:
            self._report(card, "merging")
            return True
        return False

    def _settle(self, batch: Sorted) -> list[TaskState]:
        for card in batch.landed:
            self._board.land(card)
            self._recent.append(card)
            self._report(card, "landed", "it changed nothing" * card.is_empty)
            if card.is_empty and card.setbacks:
                self._state.note(f"The task {card.task.id} was sent back, and in the end changed nothing.")
            self._state.say("passed", f"{card.task.id} landed{', with no change' * card.is_empty}")
        for card, reason in batch.sent_back:
            card.setbacks.append(reason)
            is_stalled = card.setbacks[-STALLED_AFTER:] == [reason] * STALLED_AFTER
            self._send_back(card, reason, is_stalled or len(card.setbacks) >= self._state.spec.config.max_iterations)
        return batch.later

    def _send_back(self, card: TaskState, reason: str, is_hopeless: bool) -> None:
        if is_hopeless:
            return self._give_up(card, "failed", reason)
        self._report(card, "pending", reason)
        self._state.say("failed", f"{card.task.id} goes back: {one_line(reason, 300)}")
        return self._board.put_back(card)

    def _give_up(self, card: TaskState, status: TaskStatus, reason: str) -> None:
        self._board.give_up(card)
        self._given_up.append(card)
        self._report(card, status, reason)
        self._state.say("failed", f"{card.task.id} is {status}: {one_line(reason, 300)}")

    def _report(self, card: TaskState, status: TaskStatus, reason: str = "") -> None:
        role = self._state.spec.roles.get(card.member)
        self._state.tasks[card.task.id] = TaskReport(
            id=card.task.id,
            status=status,
            title=title_of(card.task),
            needs=tuple(card.task.needs),
            worker=role.worker if role else None,
            reason=one_line(reason, 1000),
            commit=card.commit if status != "landed" else None,
        )
