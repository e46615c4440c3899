"""What the steps of one `omc pr` share: the run, its remembered state, the forge and the caller."""

import time
from dataclasses import replace
from functools import cached_property

from omc.core.errors import OmcError
from omc.core.output import log_event
from omc.core.redact import redact
from omc.core.text import plain
from omc.engine.result import EXIT_CODES, Event, EventKind, RunResult
from omc.execution.context import RunContext
from omc.pull_requests import state as stored
from omc.pull_requests.forges.contract import Forge
from omc.pull_requests.request import PublishRequest
from omc.pull_requests.state import State
from omc.pull_requests.target import TargetChooser
from omc.runs import store
from omc.runs.caller import Caller
from omc.runs.request import NewStart, ResumeRequest
from omc.runs.resume import resume_run
from omc.runs.settings import settings_for

CANCEL_POLL_SECONDS = 1.0


class Stopped(OmcError):
    """The user has stopped `omc pr`."""

    exit_code = EXIT_CODES["cancelled"]


class NotApproved(OmcError):
    """The run is neither verified nor reviewed, so its change is not pushed."""

    def __init__(self, run: RunResult) -> None:
        way_on = f'`omc reply {run.id} "..."` goes on with it, and `omc pr --force {run.id}` pushes it as it is.'
        super().__init__(f"Nothing was pushed: the run {run.id} is {run.status}, not verified. {run.reason} {way_on}")


class Session:
    """The caller must hold the lock of `state.locked`."""

    def __init__(self, run_id: str, request: PublishRequest, caller: Caller) -> None:
        self.run_id, self.request, self._caller = run_id, request, caller
        self.git = store.spec_of(run_id).place.git()
        self._told: set[str] = set()

    @cached_property
    def state(self) -> State:
        """Once something has been pushed, its target and --signoff hold for later pushes too."""
        request, earlier, spec = self.request, stored.load(self.run_id), self.context.spec
        is_pushed = bool(spec.published and spec.published.is_pushed)
        state = earlier if earlier and is_pushed else None
        if not state:
            chooser = TargetChooser(self.git, spec.head or "", self.wait, self.warn)
            branch = earlier.target.branch if earlier else str(self.run.branch)
            target = chooser.choose(branch, request.remote, request.base)
            state = earlier.model_copy(update={"target": target}) if earlier else State(target=target)
        return state.model_copy(update={"signs_off": request.signoff or (is_pushed and state.signs_off)})

    @cached_property
    def forge(self) -> Forge | None:
        address = self.state.target.forge
        return address.open(self.wait) if address else None

    @property
    def run(self) -> RunResult:
        return store.result_of(self.run_id)

    @property
    def context(self) -> RunContext:
        """A new one each time, since a follow-up changes the run's spec."""
        return RunContext(store.spec_of(self.run_id), self.tell, self._caller.stop.is_set)

    def with_present_sandbox(self) -> RunContext:
        """Like `context`, with what the user has let through since the run began."""
        context = self.context
        present = settings_for({}, context.spec.place)[1].config
        config = context.spec.config.model_copy(update={"sandbox": present.sandbox})
        return replace(context, spec=context.spec.model_copy(update={"config": config}))

    def remember(self, **changes: object) -> None:
        self.state = self.state.model_copy(update=changes)
        stored.save(self.run_id, self.state)

    def go_on(
        self, answer: str = "", details: str = "", new_start: NewStart | None = None, takes_edits: bool = False
    ) -> RunResult:
        """Goes on with the run, within its limits. The arguments are those of `ResumeRequest`."""
        request = ResumeRequest(
            run_id=self.run_id,
            answer=answer,
            details=details,
            new_start=new_start,
            takes_edits=takes_edits,
            renews_limits=False,
            cwd=self.git.root,
            max_iterations=self.request.max_iterations,
            max_cost=self.request.max_cost,
            max_time=self.request.max_time,
        )
        run = resume_run(request, self._caller)
        if run.status == "cancelled":
            raise self._stopped()
        return run

    def tell(self, kind: EventKind, text: str, task: str = "") -> None:
        text = redact(plain(text))
        if kind != "activity":
            log_event(self.run_id, kind, text)
        if self._caller.on_event:
            self._caller.on_event(Event(kind=kind, text=text, run_id=self.run_id, task=task))

    def tell_once(self, kind: EventKind, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self.tell(kind, text)

    def warn(self, text: str) -> None:
        self.tell_once("warning", text)

    def wait(self, seconds: float, reason: str = "") -> None:
        """Raises Stopped on Ctrl-C or `omc cancel`."""
        if reason:
            self.tell("warning", reason)
        deadline = time.monotonic() + seconds
        while not (self._caller.stop.is_set() or store.cancel_requested(self.run_id)):
            if (left := deadline - time.monotonic()) <= 0:
                return
            self._caller.stop.wait(min(left, CANCEL_POLL_SECONDS))
        raise self._stopped()

    def _stopped(self) -> Stopped:
        return Stopped(f"Stopped. `omc pr {'--watch ' * self.request.watch}{self.run_id}` goes on from here.")
