"""Shows what a machine says of a try as the run's own events and log."""

from collections.abc import Callable

from omc.core.output import Log
from omc.core.text import one_line
from omc.execution.context import RunContext
from omc.fleet.messages import Progress


class Relay:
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

    def take(self, progress: Progress) -> None:
        for kind, text in progress.events[len(self._seen.events) :]:
            self._context.tell("warning" if kind == "warning" else "step", f"{text} on {progress.machine}", self._task)
        if progress.activity != self._seen.activity:
            self._context.tell("activity", progress.activity, self._task)
        if (new := progress.log_length - self._seen.log_length) > len(progress.log_end):
            self._has_gaps = True
            self._log.line(f"[omc left out {new - len(progress.log_end):,} characters here]")
        if new > 0:
            self._log.write(progress.log_end[-new:].encode())
        self._seen = progress

    def take_last(self, progress: Progress) -> None:
        """A report holds more of the log than a heartbeat."""
        if self._has_gaps:
            self._log.restart()
            self._seen = self._seen.model_copy(update={"log_length": 0})
        self.take(progress)

    def warn(self, text: str) -> None:
        self._warn(text)

    def wants_it_back(self) -> bool:
        return self.is_leaving() or self._has_news()

    def is_leaving(self) -> bool:
        return self._context.stopping()
