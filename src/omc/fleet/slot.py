"""Where a machine does one try: a worktree that outlasts it, so that a run's setup is not done for each task."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, count
from pathlib import Path

from omc.agents.routing import assign
from omc.core import as_typed
from omc.core.errors import OmcError, UsageError
from omc.core.files import write_atomically
from omc.core.output import Log
from omc.core.process import Supervisor, stop_orphans
from omc.core.text import map_strings, one_line
from omc.engine.result import EventKind
from omc.engine.spec import Snapshot, Spec
from omc.engine.steps import Work
from omc.execution.checkout import Checkout, worktrees_dir
from omc.execution.context import RunContext, logs_dir
from omc.execution.tasks import LocalTasks
from omc.execution.turns import Turn
from omc.fleet import usage, worker_settings
from omc.fleet.clone import Clone
from omc.fleet.messages import Order, Progress, Report
from omc.fleet.remote import WITHDRAWN
from omc.fleet.sealing import unseal
from omc.runs import store
from omc.runs.assign_roles import require_workers

PART = "work"
LOG_IN_HEARTBEAT = 20_000
LOG_IN_REPORT = 200_000
MAX_EVENTS = 50


@dataclass
class SlotContext(RunContext):
    """Its spec has the desk's name for an id, so it has one log and one ref, however many tasks it does."""

    run_id: str = ""

    def keep(self, name: str, commit: str) -> None:
        super().keep("latest", commit)

    def log(self, number: int, title: str) -> Log:
        return Log(_log_file(self.spec.id))

    def plain_environment(self) -> dict[str, str]:
        variables = super().plain_environment() | {"OMC_RUN_ID": self.run_id}
        return {name: value for name, value in variables.items() if not name.startswith("TEMPORAL_")}


@dataclass
class Try:
    clone: Clone
    machine: str
    worker: str
    order: Order
    stop: threading.Event = field(default_factory=threading.Event)
    """Ends the agent's turn. What it has written is still delivered."""
    unwanted: threading.Event = field(default_factory=threading.Event)
    """Nobody waits for the report any more."""
    _began: float = field(default_factory=time.time)
    _slot: str = ""
    _conversation: str | None = None
    _events: list[tuple[EventKind, str]] = field(default_factory=list)
    _activity: str = ""
    _latest: Progress = field(default_factory=Progress)

    def progress(self, most: int = LOG_IN_HEARTBEAT) -> Progress:
        if desk := self._slot:
            clean = self.clone.remote.without_login
            log = clean(_log_file(desk).read_text("utf-8", "ignore"))
            self._latest = Progress(
                events=tuple(self._events),
                activity=clean(self._activity),
                log_end=log[-most:],
                log_length=len(log),
                spending=usage.spent_at(desk, self._began, self._conversation, self.order.role.name),
            )
        return self._latest.model_copy(update={"machine": self.machine})

    def carry_out(self) -> Report:
        order, work, error = self.order, None, ""
        place, _, conversation = (order.step.conversation or "").rpartition(" ")
        with _free_slot(self.clone, place.rpartition(":")[2]) as desk:
            here, self._slot, self._began = f"{self.machine.partition(':')[0]}:{desk}", desk, time.time()
            try:
                # A conversation is in one machine's files, and remembers the paths of its worktree.
                work = self._work(desk, conversation if place == here else None)
                if work.commit not in (order.step.onto, order.sent):
                    remote = self.clone.remote.watched_by(Supervisor(desk, self.unwanted.is_set))
                    remote.push(f"{work.commit}:{order.ref}", lease=f"{order.ref}:{order.sent}")
            except (OmcError, OSError) as trouble:
                error = WITHDRAWN if self.unwanted.is_set() else str(trouble).rstrip(".")
            progress, self._slot = self.progress(LOG_IN_REPORT), ""
        if error or not work:
            return Report(progress=progress, error=error, cost_usd=work.cost_usd if work else 0)
        said = map_strings(work.model_dump(), self.clone.remote.without_login)
        return Report(
            progress=progress,
            work=Work(**said | {"conversation": work.conversation and f"{here} {work.conversation}"}),
            cost_usd=work.cost_usd,
            cut_short=work.failure == "timeout" and self.stop.is_set(),
        )

    def _work(self, desk: str, conversation: str | None) -> Work:
        order, clone, git, config = self.order, self.clone, self.clone.place.git(), self.clone.config
        worker_settings.refuse_if_odd(order)
        role = worker_settings.role_for(order.role, clone.roster, self.worker)
        if assign(role, config).level == "read-only":
            raise OmcError(f"the {role.name} may not write on this machine")
        binding_budget = order.budget if order.needs_price else None
        require_workers({PART: role}, config, clone.place.workspace, binding_budget, absent=[PART])
        latest = git.commit_id(f"refs/omc/{desk}/latest") or "HEAD"
        clone.remote.watched_by(Supervisor(desk, self.unwanted.is_set)).fetch(order.ref, known=latest)
        if git("rev-list", "--max-count=1", order.base, order.step.commit, order.step.onto, "--not", order.sent):
            raise OmcError(f"the order's commits are not those of {order.ref}")
        spec = Spec(
            id=desk,
            goal=order.step.task,
            workflow="team",
            stages=("team",),
            place=clone.place,
            base=Snapshot(commit=order.step.onto, tree=git.tree_of(order.step.onto)),
            config=config,
            roles={PART: role},
            trusted=clone.trusted and worker_settings.is_as_trusted(git, order.step.commit),
        )
        step = worker_settings.step_for(order, git, config).model_copy(
            update={"part": PART, "conversation": conversation}
        )
        context = SlotContext(spec, self._hear, self.stop.is_set, order.run)
        # What another run's setup or agents left in ignored folders must not reach this one.
        if (checkout := context.checkout(PART)).is_ready and not checkout.state.batch.startswith(f"{order.run} "):
            checkout.remove()
        self._conversation = conversation
        turn = Turn(
            f"{order.run} {order.number}", 1, order.budget, on_conversation=partial(setattr, self, "_conversation")
        )
        as_typed.keep(desk, unseal(order.sealed, git, order.sent) if order.sealed else {})
        try:
            return LocalTasks(context).run(step, turn)
        finally:
            as_typed.drop(desk)

    def _hear(self, kind: EventKind, text: str, _task: str) -> None:
        if kind == "activity":
            self._activity = text
        elif len(self._events) < MAX_EVENTS:
            self._events.append((kind, one_line(text, 300)))


def clear_slots(clone: Clone) -> None:
    """Those that no process has in use. All that was done at them has been sent, or given up by its run."""
    git = clone.place.git()
    for state in worktrees_dir().glob(f"{clone.key}-*-{PART}.json"):
        desk = state.stem.removesuffix(f"-{PART}")
        with suppress(UsageError), store.owned(desk, patience=0):
            stop_orphans(desk)
            as_typed.drop(desk)
            Checkout(git, state.stem).remove()
            git("update-ref", "-d", f"refs/omc/{desk}/latest")


@contextmanager
def _free_slot(clone: Clone, wanted: str) -> Iterator[str]:
    """A desk is owned as a run is, so what a killed process left running at it is found and ended."""
    preferred = [wanted] if re.fullmatch(rf"{clone.key}-\d\d?", wanted) else []
    with ExitStack() as held:
        for desk in chain(preferred, (f"{clone.key}-{number}" for number in count(1))):
            with suppress(UsageError):
                held.enter_context(store.owned(desk, patience=0))
                break
        stop_orphans(desk)
        write_atomically(_log_file(desk), "")
        yield desk


def _log_file(desk: str) -> Path:
    return logs_dir(desk) / "task.log"
