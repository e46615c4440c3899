"""Drives a run that this process owns: asks `advance` for the next step, has it done, and tells the caller."""

import math
import sqlite3
import time
from contextlib import suppress
from typing import Any

from omc.base.errors import OmcError
from omc.base.output import Log
from omc.base.redact import redact
from omc.base.text import plain
from omc.engine.advance import Replay, advance
from omc.engine.execution.bench import Bench, logs_dir
from omc.engine.execution.executor import Executor
from omc.engine.execution.work import commit_work
from omc.engine.journal import Journal
from omc.engine.result import Event, EventKind, RunResult
from omc.engine.runs import store
from omc.engine.runs.account import account
from omc.engine.runs.apply import apply_work
from omc.engine.runs.delivery import deliver
from omc.engine.runs.options import Caller
from omc.engine.spec import Limits, Spec
from omc.engine.steps import Ask, Outcome, Step

POLL_SECONDS = 0.1
RUNNING = Outcome(status="running", reason="")
CANCELLED = Outcome(status="cancelled", reason="Stopped by the user.")


class Driver:
    def __init__(self, spec: Spec, limits: Limits, caller: Caller) -> None:
        self._spec, self._limits, self._caller = spec, limits, caller
        self.bench = Bench(spec, self.tell, self._stopping)
        self._journal, self._replay = Journal(spec.id), Replay(spec)
        self._result = store.stored_result(spec.id)
        self._executor = Executor(self.bench, self._journal, caller.confirm)
        self._interrupted: Outcome | None = None
        self._deadline = math.inf
        self._polled = self._last_activity = 0.0

    def drive(self) -> RunResult:
        try:
            outcome = self._loop()
        except (OmcError, OSError, sqlite3.OperationalError) as error:
            outcome = Outcome(status="interrupted", reason=str(error))
        except KeyboardInterrupt:
            self._end(CANCELLED)
            raise
        return self._result if outcome is RUNNING else self._end(outcome)

    def skip_old_news(self) -> None:
        self._replay.catch_up(self._journal)
        self._replay.course.news.clear()

    def tell(self, kind: EventKind, text: str) -> None:
        if kind == "activity":
            if time.monotonic() - self._last_activity < POLL_SECONDS:
                return
            self._last_activity = time.monotonic()
        text, result = redact(plain(text)), self._result
        if kind != "activity":
            with suppress(OSError), Log(logs_dir(result.id) / "0000-run.log") as log:
                log.line(f"{time.strftime('%H:%M:%S')} {kind:8} {text}")
        if self._caller.on_event:
            state = {"stage": result.stage, "iteration": result.iterations, "cost_usd": result.cost_usd}
            self._caller.on_event(Event.model_validate({"kind": kind, "text": text, "run_id": result.id, **state}))

    def _loop(self) -> Outcome:
        limits, course = self._limits, self._replay.course
        self.bench.keep("base", self._spec.base.commit)
        if self._spec.subject:
            self.bench.keep("latest", self._spec.subject.commit)
        while True:
            step = advance(self._replay, self._journal, limits, self._poll(at_once=True))
            spent = self._journal.spent()
            iteration = (step.iteration if isinstance(step, Ask) else 0) or course.iteration
            self._result = account(self._result, course, spent, RUNNING, iteration)
            store.save(self._result)
            while course.news:
                self.tell(*course.news.pop(0))
            if isinstance(step, Outcome):
                return step
            if outcome := self._perform(step):
                return outcome

    def _perform(self, step: Step[Any]) -> Outcome | None:
        limits, spent = self._limits, self._journal.spent()
        self._deadline = time.monotonic() + (limits.max_time or math.inf) - spent.seconds + POLL_SECONDS
        self._executor.perform(step, budget=limits.max_cost and limits.max_cost - spent.known_cost)
        return None

    def _end(self, outcome: Outcome) -> RunResult:
        spec, course = self._spec, self._replay.course
        result = account(self._result, course, self._journal.spent(), outcome, self._result.iterations)
        try:
            result = deliver(self.bench, result, self._final_commit(outcome))
            if outcome.status not in ("paused", "blocked", "interrupted"):
                self.bench.gates.remove()
        except (OmcError, OSError) as error:
            if outcome.status != "interrupted":
                result = result.model_copy(update={"status": "interrupted", "reason": redact(str(error))})
        if spec.apply and result.status == "verified" and not result.applied:
            try:
                result = apply_work(self.bench, result)
            except OmcError as error:
                result = result.model_copy(update={"apply_error": str(error)})
        store.save(result)
        self._result = result
        self.tell("finished", f"{result.status}: {result.reason}")
        return result

    def _final_commit(self, outcome: Outcome) -> str:
        """After a pass, exactly what was judged. Otherwise all that the author has written by now."""
        course = self._replay.course
        if self._spec.subject or outcome is self._replay.waiting_for:
            return (self._spec.subject or course.snapshot).commit
        return commit_work(self.bench, course.made_by_checks).commit

    def _interruption(self) -> Outcome | None:
        return CANCELLED if self._caller.stop.is_set() or store.cancel_requested(self._spec.id) else None

    def _poll(self, at_once: bool = False) -> Outcome | None:
        if not self._interrupted and (at_once or time.monotonic() - self._polled > POLL_SECONDS):
            self._polled, self._interrupted = time.monotonic(), self._interruption()
        return self._interrupted

    def _stopping(self) -> bool:
        return bool(self._poll()) or time.monotonic() > self._deadline
