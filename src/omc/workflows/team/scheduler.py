"""Takes a plan's tasks through the team's workers and the merge queue."""

from collections import Counter, deque

from omc.agents.routing import CHEAP_FIRST, hands_over_when_refused
from omc.core.text import one_line, some
from omc.engine.flow_group import FlowGroup
from omc.engine.result import TaskReport, TaskStatus
from omc.engine.state import RunState, task_title
from omc.engine.steps import DoTask, Flow, Work
from omc.gate.judge import Gate
from omc.plans.plan import Plan, own_checks
from omc.turns import brief_parts
from omc.turns.asking import MAX_CRASHES, WAITING_FAILURES, ask, blocked_by
from omc.turns.disputes import disputes_in
from omc.workflows import briefs
from omc.workflows.stalls import STALLED_AFTER
from omc.workflows.team.board import TaskBoard, TaskState
from omc.workflows.team.merge_queue import CONFLICT, BatchResult, MergeQueue

RECENT_SUMMARIES = 3
"""A task's brief holds the summaries of the tasks that it needs, and of this many that landed last."""
FAILURES_TO_RETIRE = 2
"""A member whose worker fails this often in a row gets no more tasks, unless that is true of all members."""


class TeamScheduler:
    def __init__(self, state: RunState, gate: Gate) -> None:
        self._state, self._gate = state, gate
        self._queue = MergeQueue(state, gate)
        self._free = list(state.spec.members)
        self._failures_of: Counter[str] = Counter()
        self._recent: deque[TaskState] = deque(maxlen=RECENT_SUMMARIES)

    def carry_out(self, plan: Plan, iteration: int) -> Flow[None]:
        """Returns when every task has landed. If some cannot, the run halts, and a resume tries those again."""
        state = self._state
        self._board = TaskBoard(plan)
        self._iteration = iteration
        self._given_up: list[TaskState] = []
        for entry in self._board.entries.values():
            self._report(entry, "pending")
            if iteration == 1 and entry.task.id in state.spec.landed_before_restart:
                self._board.take(entry)
                self._board.land(entry)
                self._queue.landed_checks |= dict.fromkeys(own_checks(entry.task))
                self._report(entry, "landed")
        yield from self._run_tasks()
        while self._given_up:
            yield from self._halt_and_reset()
            yield from self._run_tasks()
        self._gate.checklist.add_checks(self._queue.landed_checks)

    def _halt_and_reset(self) -> Flow[None]:
        """Halts over the tasks that were given up. After a resume, they and those that need them start afresh."""
        state = self._state
        waiting = [entry for entry in self._board.entries.values() if self._board.missing(entry)]
        for entry in waiting:
            self._report(entry, "skipped", f"it needs {some(self._board.missing(entry))}")
        stuck = [state.tasks[entry.task.id] for entry in self._given_up]
        landed = sum(task.status == "landed" for task in state.tasks.values())
        problems = some((f"{task.id} is {task.status}: {task.reason}" for task in stuck), 5)
        are_questions = all(task.status == "blocked" for task in stuck)
        reason = f"{landed} of {len(state.tasks)} tasks landed. {problems}"
        answer = yield from state.halt("blocked" if are_questions else "failed", reason, is_question=True)
        state.take_answer(problems, answer)
        for entry in self._given_up:
            entry.rejections = []
            entry.failed_turns = 0
            entry.conversation = None
            self._board.put_back(entry)
        for entry in (*self._given_up, *waiting):
            self._report(entry, "pending")
        self._given_up = []
        self._failures_of.clear()

    def _run_tasks(self) -> Flow[None]:
        """Runs the members' turns and the merge queue side by side, until no task can go on."""
        flows: FlowGroup[TaskState | None] = FlowGroup()  # a turn is tagged with its task, and the queue with None
        waiting: list[TaskState] = []
        queue_is_busy = False
        while True:
            if self._free:
                self._start_turns(flows)
            if waiting and not queue_is_busy:
                flows.start(None, self._queue.process(waiting))
                waiting = []
                queue_is_busy = True
            if not flows:
                return
            entry, result = yield from flows.next_to_end()
            if entry:
                self._free.append(entry.member)
                if self._accept_turn(entry, result):
                    waiting.append(entry)
            else:
                self._accept_batch(result)
                waiting = [*result.later, *waiting]
                queue_is_busy = False

    def _start_turns(self, flows: FlowGroup[TaskState | None]) -> None:
        for entry in self._board.startable():
            if member := self._member_for(entry):
                self._state.decisions.add("team", f"{entry.task.id} goes to {member}")
                self._free.remove(member)
                self._board.take(entry)
                flows.start(entry, self._turn(entry, member))
            if not self._free:
                break

    def _member_for(self, entry: TaskState) -> str | None:
        """Picks a free member. Work goes back to its author or one with the same role, unless that worker failed."""
        roles, last = self._state.spec.roles, entry.member
        # A worker that keeps failing is always free, and would use up every task's tries.
        healthy = [member for member in self._state.spec.members if self._failures_of[member] < FAILURES_TO_RETIRE]
        free = [member for member in self._free if member in healthy or not healthy]
        if entry.failed_turns:
            return min(free, key=lambda member: (roles[member] == roles[last], member == last), default=None)
        if last in free:
            return last
        alike = [member for member in healthy if last and roles[member] == roles[last]]
        return next((member for member in free if member in alike or not alike), None)

    def _turn(self, entry: TaskState, member: str) -> Flow[Work]:
        state, checklist, entries = self._state, self._gate.checklist, self._board.entries
        if not entry.commit:
            entry.onto = state.snapshot.commit
        # A conversation remembers the paths of the worktree that it began in.
        conversation = entry.conversation if member == entry.member and not state.spec.fresh else None
        tiers_up = len(entry.rejections) - len(set(entry.rejections))  # one for each repeated reason
        refusals = sum(not reason.startswith(CONFLICT) for reason in entry.rejections)
        if refusals and state.spec.config.routing == CHEAP_FIRST:
            tiers_up = refusals
            if hands_over_when_refused(state.spec.roles[member], state.spec.config, refusals - 1):
                conversation = None
        entry.member = member
        self._report(entry, "running")
        earlier = dict.fromkeys([*(entries[need] for need in entry.task.needs), *self._recent])
        learned = {other.task.id: other.summary for other in earlier}
        checks = [check for check in checklist.checks if check.origin != "plan"]
        step = DoTask(
            name=member,
            part=member,
            task=entry.task.id,
            brief=briefs.team_task(state, checks, entry.task, learned, entry.feedback),
            commit=entry.commit or entry.onto,
            onto=entry.onto,
            conversation=conversation,
            follow_up=entry.feedback or None,
            packages=checklist.packages,
            checks=(*checks, *own_checks(entry.task)),
            left_out=state.left_out(),
            iteration=self._iteration,
            tiers_up=tiers_up,
        )
        work = yield from ask(state, step, halts_for=WAITING_FAILURES)
        assert isinstance(work, Work)
        return work

    def _accept_turn(self, entry: TaskState, work: Work) -> bool:
        """Records the end of a turn, and returns whether the task goes on to the merge queue."""
        is_untouched = work.commit in (entry.onto, "")
        entry.commit = None if is_untouched and work.failure else work.commit
        entry.conversation = work.conversation
        entry.summary = work.text
        entry.failed_turns = entry.failed_turns + 1 if work.failure else 0
        self._failures_of[entry.member] = self._failures_of[entry.member] + 1 if work.failure else 0
        if work.failure:
            reason = f"its worker ({work.worker}) " + (work.detail or "did not answer in time")
            self._send_back(entry, reason, is_hopeless=entry.failed_turns >= MAX_CRASHES)
        elif question := blocked_by(work.text):
            self._give_up(entry, "blocked", question)
        elif work.every_call_denied and is_untouched:
            self._give_up(entry, "blocked", f"every tool call was denied: {some(work.denials, 4)}")
        elif is_untouched and entry.task.files and not (entry.task.checks or entry.feedback or disputes_in(work.text)):
            entry.feedback = brief_parts.unfinished(
                "No file has been changed. Do the task, or say why it needs no change."
            )
            self._send_back(entry, "it changed none of its files", is_hopeless=False)
        else:
            self._report(entry, "merging")
            return True
        return False

    def _accept_batch(self, batch: BatchResult) -> None:
        """Records which tasks have landed, and sends the rejected ones back."""
        for entry in batch.landed:
            self._board.land(entry)
            self._recent.append(entry)
            self._report(entry, "landed", "it changed nothing" if entry.is_empty else "")
            if entry.is_empty and entry.rejections:
                self._state.note(f"The task {entry.task.id} was sent back, and in the end changed nothing.")
            remark = ", with no change" if entry.is_empty else ""
            self._state.say("passed", f"{entry.task.id} landed{remark}")
        for entry, reason in batch.sent_back:
            entry.rejections.append(reason)
            is_stalled = entry.rejections[-STALLED_AFTER:] == [reason] * STALLED_AFTER
            is_out_of_rounds = len(entry.rejections) >= self._state.spec.config.max_iterations
            self._send_back(entry, reason, is_hopeless=is_stalled or is_out_of_rounds)

    def _send_back(self, entry: TaskState, reason: str, is_hopeless: bool) -> None:
        if is_hopeless:
            self._give_up(entry, "failed", reason)
            return
        self._report(entry, "pending", reason)
        self._state.say("failed", f"{entry.task.id} goes back: {one_line(reason, 300)}")
        self._board.put_back(entry)

    def _give_up(self, entry: TaskState, status: TaskStatus, reason: str) -> None:
        self._board.give_up(entry)
        self._given_up.append(entry)
        self._report(entry, status, reason)
        self._state.say("failed", f"{entry.task.id} is {status}: {one_line(reason, 300)}")

    def _report(self, entry: TaskState, status: TaskStatus, reason: str = "") -> None:
        role = self._state.spec.roles.get(entry.member)
        self._state.tasks[entry.task.id] = TaskReport(
            id=entry.task.id,
            status=status,
            title=task_title(entry.task),
            needs=tuple(entry.task.needs),
            worker=role.worker if role else None,
            reason=one_line(reason, 1000),
            commit=entry.commit if status != "landed" else None,
        )
