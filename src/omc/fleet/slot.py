"""Runs one attempt on a fleet worker, in a slot: a worktree that is reused, so that setup is not repeated per task."""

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
from omc.core import as_typed, debug
from omc.core.errors import OmcError, UsageError
from omc.core.files import write_atomically
from omc.core.output import Log
from omc.core.paths import logs_dir
from omc.core.process import Supervisor
from omc.core.text import map_strings, one_line
from omc.engine.result import EventKind
from omc.engine.spec import Snapshot, Spec
from omc.engine.steps import Work
from omc.execution.checkout import Checkout, worktrees_dir
from omc.execution.context import RunContext
from omc.execution.tasks import LocalTasks
from omc.execution.turns import Turn
from omc.fleet import large_files, usage, worker_settings
from omc.fleet.clone import Clone
from omc.fleet.messages import Progress, Report, TaskRequest
from omc.fleet.remote import WITHDRAWN, Remote
from omc.fleet.sealing import unseal
from omc.git.refs import run_ref
from omc.runs import store
from omc.runs.assign_roles import require_workers
from omc.runs.dead_owner import clean_up_after_last_owner

PART = "work"
LOG_IN_HEARTBEAT = 20_000
LOG_IN_REPORT = 200_000
MAX_EVENTS = 50


@dataclass
class SlotContext(RunContext):
    """A slot's context. Its spec's id is the slot's name, so it has one log and one ref however many tasks it runs."""

    run_id: str = ""
    shares_environments = False  # its tasks start from agents' code, and belong to any coordinator

    def set_ref(self, name: str, commit: str) -> None:
        super().set_ref("latest", commit)

    def log(self, number: int, title: str) -> Log:
        return Log(_log_file(self.spec.id))

    def plain_environment(self) -> dict[str, str]:
        variables = super().plain_environment() | {"OMC_RUN_ID": self.run_id}
        return {name: value for name, value in variables.items() if not name.startswith("TEMPORAL_")}


@dataclass
class Attempt:
    """One attempt at a task on this machine. `run` does it, while another thread reads `progress`."""

    clone: Clone
    machine: str
    worker: str
    request: TaskRequest
    stop: threading.Event = field(default_factory=threading.Event)
    """Set it to end the agent's turn. What the agent has written is still delivered."""
    unwanted: threading.Event = field(default_factory=threading.Event)
    """Set it when nobody waits for the report any more, so that nothing is delivered."""
    _began: float = field(default_factory=time.time)
    _slot: str = ""
    _conversation: str | None = None
    _events: list[tuple[EventKind, str]] = field(default_factory=list)
    _activity: str = ""
    _latest: Progress = field(default_factory=Progress)

    def progress(self, log_limit: int = LOG_IN_HEARTBEAT) -> Progress:
        if slot := self._slot:
            clean = self.clone.remote.without_login
            log = clean(_log_file(slot).read_text("utf-8", "ignore"))
            self._latest = Progress(
                events=tuple(self._events),
                activity=clean(self._activity),
                log_end=log[-log_limit:],
                log_length=len(log),
                spending=usage.spending_of_slot(slot, self._began, self._conversation, self.request.role.name),
            )
        return self._latest.model_copy(update={"machine": self.machine})

    def run(self) -> Report:
        """Runs the task in a free slot, and pushes its work."""
        request = self.request
        work, error, has_lfs_files = None, "", False
        # An earlier report gave the conversation as `MACHINE:SLOT ID`.
        place, _, conversation = (request.step.conversation or "").rpartition(" ")
        with _claim_slot(self.clone, place.rpartition(":")[2]) as slot:
            here = f"{self.machine.partition(':')[0]}:{slot}"
            self._slot = slot
            self._began = time.time()
            try:
                # A conversation is in one machine's files, and remembers the paths of its worktree.
                work = self._run_task(slot, conversation if place == here else None)
                if work.commit not in (request.step.onto, request.sent):
                    git, remote = self.clone.place.git(), self._remote(slot)
                    has_lfs_files = large_files.upload_work(git, remote, request.step.onto, work.commit)
                    remote.push(f"{work.commit}:{request.ref}", lease=f"{request.ref}:{request.sent}")
            except (OmcError, OSError) as trouble:
                error = WITHDRAWN if self.unwanted.is_set() else str(trouble).rstrip(".")
            progress = self.progress(LOG_IN_REPORT)
            self._slot = ""
        if error or not work:
            return Report(progress=progress, error=error, cost_usd=work.cost_usd if work else 0)
        masked = map_strings(work.model_dump(), self.clone.remote.without_login)
        return Report(
            progress=progress,
            work=Work(**masked | {"conversation": work.conversation and f"{here} {work.conversation}"}),
            cost_usd=work.cost_usd,
            has_lfs_files=has_lfs_files,
            cut_short=work.failure == "timeout" and self.stop.is_set(),
        )

    def _remote(self, slot: str) -> Remote:
        return self.clone.remote.with_supervisor(Supervisor(slot, self.unwanted.is_set))

    def _run_task(self, slot: str, conversation: str | None) -> Work:
        request, clone = self.request, self.clone
        git, config = clone.place.git(), clone.config
        worker_settings.validate_names(request)
        role = worker_settings.role_for(request.role, clone.roster, self.worker)
        if assign(role, config).level == "read-only":
            raise OmcError(f"the {role.name} may not write on this machine")
        binding_budget = request.budget if request.needs_price else None
        require_workers({PART: role}, config, clone.place.workspace, binding_budget, remote_parts=[PART])
        latest = git.commit_id(run_ref(slot, "latest")) or "HEAD"
        self._remote(slot).fetch(request.ref, known=latest)
        if git(
            "rev-list", "--max-count=1", request.base, request.step.commit, request.step.onto, "--not", request.sent
        ):
            raise OmcError(f"the request's commits are not those of {request.ref}")
        if request.lfs_since:
            large_files.download(git, self._remote(slot), request.lfs_since, request.step.commit)
        spec = Spec(
            id=slot,
            goal=request.step.task,
            workflow="team",
            stages=("team",),
            place=clone.place,
            base=Snapshot(commit=request.step.onto, tree=git.tree_of(request.step.onto)),
            config=config,
            roles={PART: role},
            instructions=request.instructions,
            needs_costs=bool(binding_budget),
            trusted=clone.trusted and worker_settings.is_as_trusted(git, request.step.commit),
        )
        step = worker_settings.step_for(request, git, config).model_copy(
            update={"part": PART, "conversation": conversation}
        )
        context = SlotContext(spec, self._record_event, self.stop.is_set, request.run)
        # What another run's setup or agents left in ignored folders must not reach this one.
        checkout = context.checkout(PART)
        if checkout.is_ready and not checkout.state.batch.startswith(f"{request.run} "):
            checkout.remove()
        debug.log("fleet", f"{request.step.task}: running {role.name} on {self.worker} in slot {slot}")
        self._conversation = conversation
        turn = Turn(
            f"{request.run} {request.number}",
            1,
            request.budget,
            on_conversation=partial(setattr, self, "_conversation"),
        )
        as_typed.keep(slot, unseal(request.sealed, git, request.sent) if request.sealed else {})
        try:
            return LocalTasks(context).run(step, turn)
        finally:
            as_typed.drop(slot)

    def _record_event(self, kind: EventKind, text: str, _task: str) -> None:
        if kind == "activity":
            self._activity = text
        elif len(self._events) < MAX_EVENTS:
            self._events.append((kind, one_line(text, 300)))


def clear_slots(clone: Clone) -> None:
    """Removes the slots that no process is using. Their work has been delivered, or its run has given it up."""
    git = clone.place.git()
    for state in worktrees_dir().glob(f"{clone.key}-*-{PART}.json"):
        slot = state.stem.removesuffix(f"-{PART}")
        with suppress(UsageError), store.owned(slot, patience=0):
            clean_up_after_last_owner(slot, git)
            as_typed.drop(slot)
            Checkout(git, state.stem).remove()
            git("update-ref", "-d", run_ref(slot, "latest"))


@contextmanager
def _claim_slot(clone: Clone, wanted: str) -> Iterator[str]:
    """Locks the wanted slot, or else the first free one.

    A slot is locked as a run is, so processes that a killed worker left in it are found and ended.
    """
    preferred = [wanted] if re.fullmatch(rf"{clone.key}-\d\d?", wanted) else []
    with ExitStack() as held:
        for slot in chain(preferred, (f"{clone.key}-{number}" for number in count(1))):
            with suppress(UsageError):
                held.enter_context(store.owned(slot, patience=0))
                break
        clean_up_after_last_owner(slot, clone.place.git())
        write_atomically(_log_file(slot), "")
        yield slot


def _log_file(slot: str) -> Path:
    return logs_dir(slot) / "task.log"
