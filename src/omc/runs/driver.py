"""Drives a run that this process owns: asks `advance` for the next steps, has them done, and reports events."""

import math
import sqlite3
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress

from omc.agents.workers.contract import Reply
from omc.core import debug, outbox
from omc.core.errors import OmcError
from omc.core.output import log_event
from omc.core.record import Record
from omc.core.redact import redact
from omc.core.text import plain
from omc.engine.advance import advance
from omc.engine.journal import Journal
from omc.engine.replay import Replay
from omc.engine.result import Event, EventKind, RunResult
from omc.engine.spec import Limits, Spec
from omc.engine.state import RunState
from omc.engine.steps import AskAgent, Confirm, Outcome, Pending
from omc.execution.context import RunContext
from omc.execution.executor import Executor
from omc.execution.tasks import LocalTasks
from omc.execution.work import commit_work
from omc.runs import in_place, store
from omc.runs.apply import apply_when_accepted
from omc.runs.build_result import updated_result, with_tokens_of
from omc.runs.caller import Caller
from omc.runs.delivery import deliver
from omc.runs.remove_checkouts import remove_member_checkouts
from omc.workflows import run_workflow

POLL_SECONDS = 0.1
SAVE_SECONDS = 0.25
LARGE_TEAM_TASKS = 20
RUNNING = Outcome(status="running", reason="")
CANCELLED = Outcome(status="cancelled", reason="Stopped by the user.")


class Driver:
    """Runs the loop of one run. Steps are done in a thread pool, and only this thread writes their results."""

    def __init__(self, spec: Spec, limits: Limits, caller: Caller) -> None:
        self._spec, self._limits, self._caller = spec, limits, caller
        self.context = RunContext(spec, self.tell, self._stopping)
        self._journal = Journal(spec.id)
        self._state = RunState(spec, spec.first_snapshot)
        self._replay = Replay(run_workflow(self._state))
        self._result = store.stored_result(spec.id)
        task_runner = (caller.tasks or LocalTasks)(self.context)
        self._executor = Executor(self.context, self._journal, caller.confirm, task_runner)
        self._pool = ThreadPoolExecutor(len(spec.members) + 1)
        self._in_flight: dict[str, Future[tuple[Record, bool]]] = {}
        self._budgets: dict[str, float] = {}
        self._role_of_step: dict[str, str] = {}
        self._interrupted: Outcome | None = None
        self._event_lock = threading.Lock()
        self._last_activity: dict[str, float] = {}
        self._deadline = math.inf
        self._polled_at = self._saved_at = 0.0
        self._iteration = 0
        self._time_counted_until = time.monotonic()

    def drive(self) -> RunResult:
        """Drives the run until it stops, delivers its work, and returns the stored result."""
        outbox.wake()  # for what a restart of the machine left waiting
        try:
            outcome = self._loop()
        except (OmcError, OSError, sqlite3.OperationalError) as error:
            outcome = Outcome(status="interrupted", reason=str(error))
        except KeyboardInterrupt:
            self._stop_steps()
            self._end(CANCELLED)
            raise
        finally:
            self._stop_steps()
        return self._result if outcome is RUNNING else self._end(outcome)

    def skip_old_events(self) -> None:
        """Replays the journal without reporting again what happened before a resume."""
        self._replay.catch_up(self._journal)
        self._state.events.clear()

    def tell(self, kind: EventKind, text: str, task: str = "") -> None:
        """Masks an event, writes it to the run's log and passes it to the caller. Activity is rate-limited."""
        if kind == "activity":
            if time.monotonic() - self._last_activity.get(task, 0) < POLL_SECONDS:
                return
            self._last_activity[task] = time.monotonic()
        text = redact(plain(text))
        result = self._result
        with self._event_lock:
            if kind != "activity":
                log_event(result.id, kind, f"{task}: {text}" if task else text)
            if self._caller.on_event:
                event = Event(
                    kind=kind,
                    text=text,
                    run_id=result.id,
                    task=task,
                    stage=result.stage,
                    iteration=result.iterations,
                    cost_usd=result.cost_usd,
                )
                self._caller.on_event(event)

    def _loop(self) -> Outcome:
        spec, state = self._spec, self._state
        self.context.set_ref("base", spec.base.commit)
        existing_work = spec.subject or spec.first_snapshot
        if existing_work != spec.base and self.context.latest_work() == spec.base.commit:
            self.context.set_ref("latest", existing_work.commit)
        if spec.in_place and not spec.works_in_host_checkout:
            in_place.back_up(self.context)
        while True:
            money_left = store.money_left(spec.id) if self._limits.max_cost or spec.parent else None
            steps = advance(self._replay, state, self._journal, self._limits, money_left, self._poll(at_once=True))
            self._save_progress(steps if isinstance(steps, dict) else {})
            while state.events:
                self.tell(*state.events.pop(0))
            if isinstance(steps, Outcome):
                if not self._in_flight:
                    return steps
            elif outcome := self._begin(steps, money_left):
                return outcome
            self._wait_for_steps()

    def _begin(self, steps: Pending, money_left: float | None) -> Outcome | None:
        """Starts each step that is not under way. A subclass may return an outcome, which ends the loop."""
        self._deadline = self._time_counted_until + (self._limits.max_time or math.inf) - self._journal.spent.seconds
        for key, step in steps.items():
            if key in self._in_flight:
                continue
            if isinstance(step, AskAgent) and money_left is not None:
                # What is left is shared out, so that agents at work together cannot each spend all of it.
                free_members = max(len(self._spec.members) - len(self._budgets), 1) if step.task else 1
                unpromised = money_left - sum(self._budgets.values())
                if unpromised <= 0:
                    debug.log("driver", f"{step.name} waits: the running agents may spend all that is left")
                    continue
                self._budgets[key] = unpromised / free_members
            if isinstance(step, AskAgent):
                self._role_of_step[key] = self._spec.roles[step.part].name
            job = self._executor.begin(key, step, self._budgets.get(key))
            if isinstance(step, Confirm):  # it needs the terminal, and the user's time does not count
                self._journal.record(key, job()[0], 0)
                self._time_counted_until = time.monotonic()
            else:
                self._in_flight[key] = self._pool.submit(job)
        return None

    def _wait_for_steps(self) -> None:
        """Waits until at least one running step ends, and records the result of each that has."""
        if self._in_flight and not wait(self._in_flight.values(), SAVE_SECONDS, FIRST_COMPLETED).done:
            self._save()
            wait(self._in_flight.values(), return_when=FIRST_COMPLETED)
        for key in [key for key, future in self._in_flight.items() if future.done()]:
            self._budgets.pop(key, None)
            result, is_finished = self._in_flight.pop(key).result()
            # Steps overlap, so each is charged the time since the last one ended.
            before, self._time_counted_until = self._time_counted_until, time.monotonic()
            self._journal.record(key, result, self._time_counted_until - before, finished=is_finished)
            if isinstance(result, Reply):
                self._result = with_tokens_of(self._result, self._role_of_step.pop(key), result)

    def _stop_steps(self) -> None:
        """Tells the running steps to stop, and records what they had done by then."""
        if self._in_flight and not self._interrupted:
            self._interrupted = CANCELLED
        while self._in_flight:
            with suppress(OmcError, OSError, sqlite3.OperationalError):
                self._wait_for_steps()
        self._pool.shutdown()
        self._executor.close()

    def _save_progress(self, steps: Pending) -> None:
        iterations = [step.iteration for step in steps.values() if isinstance(step, AskAgent)]
        self._iteration = max(iterations, default=0) or self._state.iteration
        # A large team's result is costly to write, and changes many times a second.
        is_cheap = len(self._state.tasks) < LARGE_TEAM_TASKS
        if is_cheap or not steps or time.monotonic() - self._saved_at > SAVE_SECONDS:
            self._save()

    def _save(self) -> None:
        self._result = updated_result(self._result, self._state, self._journal.spent, RUNNING, self._iteration)
        store.save(self._result)
        self._saved_at = time.monotonic()

    def _end(self, outcome: Outcome) -> RunResult:
        """Puts the work on the run's branch, applies it if that was asked for, and stores the final result."""
        spec, state = self._spec, self._state
        result = updated_result(self._result, state, self._journal.spent, outcome, self._result.iterations)
        try:
            result = deliver(self.context, result, self._final_commit(outcome))
            if outcome is self._replay.outcome:  # the workflow has come to its own end
                remove_member_checkouts(self.context)
                result = result.model_copy(update={"ran_to_end": True})
        except (OmcError, OSError) as error:
            if outcome.status != "interrupted":
                result = result.model_copy(update={"status": "interrupted", "reason": redact(str(error))})
        if spec.apply and result.is_accepted and not result.applied:
            store.save(result)  # so that a crash during the apply leaves a run that has ended
            result = apply_when_accepted(self.context, result)
        store.save_outcome(spec, result)
        self._result = result
        self.tell("finished", f"{result.status}: {result.reason}")
        return result

    def _final_commit(self, outcome: Outcome) -> str:
        """Returns exactly what was judged if the workflow ended by itself, or else all that the author has written."""
        state = self._state
        if self._spec.subject or outcome is self._replay.outcome:
            return (self._spec.subject or state.snapshot).commit
        return commit_work(self.context, state.left_out()).commit

    def _interruption(self) -> Outcome | None:
        """Returns the outcome with which the run has to stop now, if it has to."""
        return CANCELLED if self._caller.stop.is_set() or store.cancel_requested(self._spec.id) else None

    def _poll(self, at_once: bool = False) -> Outcome | None:
        """Returns `_interruption()`, which is looked up at most every POLL_SECONDS unless `at_once`."""
        if not self._interrupted and (at_once or time.monotonic() - self._polled_at > POLL_SECONDS):
            self._polled_at = time.monotonic()
            self._interrupted = self._interruption() or self._interrupted
        return self._interrupted

    def _stopping(self) -> bool:
        return bool(self._poll()) or time.monotonic() > self._deadline
