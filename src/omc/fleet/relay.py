"""Turns a remote attempt's heartbeats into the run's own events and log."""

from collections.abc import Callable

from omc.core.output import Log
from omc.core.text import one_line
from omc.execution.context import RunContext
from omc.fleet.messages import Progress


class ProgressRelay:
    """The coordinator's `AttemptObserver` for one attempt."""

    def __init__(
        self, context: RunContext, task: str, log: Log, has_news: Callable[[], bool], warn: Callable[[str], None]
    ) -> None:
        self._context, self._task, self._log, self._has_news, self._warn = context, task, log, has_news, warn
        self._seen = Progress()
        self._has_gaps = False
        log.restart()

    @property
    def machine(self) -> str:
        return one_line(self._seen.machine)

    def show(self, progress: Progress) -> None:
        """Shows what is new since the last heartbeat."""
        for kind, text in progress.events[len(self._seen.events) :]:
            self._context.tell("warning" if kind == "warning" else "step", f"{text} on {progress.machine}", self._task)
        if progress.activity != self._seen.activity:
            self._context.tell("activity", progress.activity, self._task)
        new = progress.log_length - self._seen.log_length
        if new > len(progress.log_end):
            self._has_gaps = True
            self._log.line(f"[omc left out {new - len(progress.log_end):,} characters here]")
        if new > 0:
            self._log.write(progress.log_end[-new:].encode())
        self._seen = progress

    def show_final(self, progress: Progress) -> None:
        """Shows the report's progress. It has more of the log than a heartbeat, so a log with gaps is written again."""
        if self._has_gaps:
            self._log.restart()
            self._seen = self._seen.model_copy(update={"log_length": 0})
        self.show(progress)

    def warn(self, text: str) -> None:
        self._warn(text)

    def should_cancel(self) -> bool:
        return self.is_stopping() or self._has_news()

    def is_stopping(self) -> bool:
        return self._context.stopping()
