"""Shows a run's progress on stderr: a live status in a terminal, plain lines elsewhere."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from omc.cli.printing import carry_on_without_reader
from omc.core.text import one_line
from omc.engine.result import Event
from omc.runs.caller import Caller
from omc.runs.report import dollars, duration

MARKS = {
    "started": ("", "bold"),
    "stage": ("== ", "bold blue"),
    "step": ("   ", "dim"),
    "info": ("   ", ""),
    "passed": (" ✓ ", "green"),
    "failed": (" ✗ ", "red"),
    "warning": (" ! ", "yellow"),
}
MAX_LINES = 12
STOPPING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def following(may_ask: bool = True, has_spinner: bool = True) -> Iterator[Caller]:
    """Gives a Caller that displays a run's events. Inside the block, Ctrl-C cancels the run cleanly."""
    carry_on_without_reader()
    display = Display()
    can_ask = may_ask and sys.stdin.isatty() and sys.stderr.isatty()
    caller = Caller(display.take, display.confirm if can_ask else None)
    handlers = {
        number: signal.signal(number, lambda *_: caller.stop.set())
        for number in STOPPING_SIGNALS
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT  # respect nohup
    }
    try:
        with display.live if has_spinner else nullcontext():
            yield caller
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


class Display:
    """Prints each event of a run, and keeps a spinner with the current activities below them."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, highlight=False, soft_wrap=True)
        self._latest: Event | None = None
        self._step = self._last_line = ""
        self._activities: dict[str, str] = {}
        self._iteration = 0
        self._began = time.monotonic()
        self._spinner = Spinner("dots", style="blue")
        self.live = Live(console=self._console, get_renderable=self._status, transient=True, redirect_stdout=False)

    def take(self, event: Event) -> None:
        self._latest = event
        if event.kind == "activity":
            self._activities = self._activities | {event.task: event.text}
            return
        if event.kind == "step":
            self._step = "" if event.task else event.text
            self._activities = self._activities | {event.task: event.text} if event.task else self._without("")
            if event.iteration != self._iteration and event.iteration > 1:
                self._print("stage", f"round {event.iteration}")
            self._iteration = event.iteration
        if event.kind in ("passed", "failed", "stage"):
            self._activities = self._without(event.text.partition(" ")[0]) if event.kind != "stage" else {}
        if event.kind in MARKS:
            # A step may name a script of many lines, and does so again each time that it runs.
            text = " ".join(event.text.split()) if event.kind == "step" else event.text
            self._print(event.kind, f"{event.task}: {text}" if event.task else text)

    def confirm(self, question: str) -> bool:
        self.live.stop()
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            answer = self._console.input(Text(f"{question} [Y/n] ", style="bold"))
        except EOFError:
            answer = ""
        finally:
            signal.signal(signal.SIGINT, handler)
            self.live.start()
        return not answer.strip().lower().startswith("n")

    def _without(self, task: str) -> dict[str, str]:
        return {name: text for name, text in self._activities.items() if name != task}

    def _print(self, kind: str, text: str) -> None:
        if kind == "step" and text == self._last_line:  # as for each planted fault
            return
        self._last_line = text
        mark, style = MARKS[kind]
        with suppress(OSError):  # a full disk under a redirected stderr is no reason to lose the run
            self._console.print(Text(mark + text.replace("\n", "\n   "), style=style))

    def _status(self) -> RenderableType:
        if not (event := self._latest):
            return Text("")
        rounds = f"round {event.iteration}" if event.iteration else ""
        facts = [event.stage, rounds, duration(time.monotonic() - self._began), dollars(event.cost_usd), self._step]
        width = self._console.width - 4
        self._spinner.update(text=Text(one_line(" · ".join(filter(None, facts)), width)))
        lines = (f"{task}: {text}" if task else text for task, text in list(self._activities.items())[-MAX_LINES:])
        return Group(self._spinner, *(Text(f"  {one_line(line, width)}", style="dim") for line in lines))
