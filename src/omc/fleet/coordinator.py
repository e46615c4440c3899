"""Has a task done by the fleet, in as many tries as it takes. Each try goes on from the files of the one before."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from omc.agents.routing import assign
from omc.config.schema import DEFAULT_MAX_COST
from omc.core import as_typed
from omc.core.errors import OmcError
from omc.core.redact import redact
from omc.engine.steps import DoTask, Work
from omc.execution.context import RunContext
from omc.execution.inbox import Inbox
from omc.execution.tasks import task_ref
from omc.execution.turns import Turn, masked_for_an_author
from omc.fleet import tries as records
from omc.fleet.messages import MAX_BYTES, Order, task_queue
from omc.fleet.relay import Relay
from omc.fleet.remote import Remote, Withdrawn, with_grace
from omc.fleet.sealing import seal
from omc.fleet.temporal.dispatch import PATIENCE_SECONDS, Dispatcher
from omc.fleet.tries import Tries
from omc.models import spending

LOST_TRIES_ALLOWED = 5
WARN_AGAIN_SECONDS = 60


class FleetTasks:
    def __init__(self, dispatcher: Dispatcher, remote: Remote, context: RunContext) -> None:
        self._dispatcher, self._context = dispatcher, context
        self._remote = remote.watched_by(with_grace(context.supervisor))
        self._spent_refs: dict[str, list[str]] = {member: [] for member in context.spec.members}
        """They are deleted with the seat's next push."""
        self._warned: dict[str, float] = {}
        self._served: dict[str, float] = {}

    def run(self, step: DoTask, turn: Turn) -> Work:
        context, file = self._context, records.tries_dir(self._context.spec.id) / f"{turn.number}.json"
        tries, lost = records.load(file), 0
        inbox = Inbox(context.spec.id, step.task, f"{step.brief}\n{tries.steering}")
        verdict: dict[str, str] = {}
        while not verdict:
            if tries.out:
                tries, error = self.collect(file, tries, inbox.has_news)
                lost += bool(error)
                if lost == LOST_TRIES_ALLOWED:
                    verdict = {"failure": "crash", "detail": f"was lost {lost} times; the last time, {error}"}
                continue
            if news := inbox.take():
                told = {name: f"{getattr(tries, name)}\n{news}".strip() for name in ("steering", "news")}
                tries = tries.model_copy(update=told | {"is_finished": False}).save(file)
            budget = turn.budget and turn.budget + turn.paid - sum(filter(None, tries.costs))
            if tries.is_finished or context.stopping():
                break
            if budget is not None and budget <= 0:
                verdict = {"failure": "budget"}
            elif len((order := self._order(step, turn, tries, budget)).packed()) > MAX_BYTES:
                verdict = {"text": "<blocked>Its brief is over the 2 MB that Temporal carries, compressed.</blocked>"}
            else:
                self._push(order)
                tries = tries.model_copy(update={"out": order}).save(file)
        worker = assign(context.spec.roles[step.part], context.spec.config).worker
        work = tries.work or Work(worker=worker, commit=step.commit, tree=context.repository.tree_of(step.commit))
        cost = None if None in tries.costs else round(max(sum(filter(None, tries.costs)) - turn.paid, 0), 6)
        return work.model_copy(update={"cost_usd": cost, "steering": tries.steering, **verdict})

    def collect(self, file: Path, tries: Tries, has_news: Callable[[], bool] = lambda: False) -> tuple[Tries, str]:
        """Waits for the try that is out. Gives what is known then, and why the try was lost, if it was."""
        context, order = self._context, tries.out
        assert order and order.role.worker
        step, worker = order.step, order.role.worker
        title = f"{step.part} {order.role.name}" + (f" {tries.ended + 1}" if tries.ended else "")
        with context.log(int(file.stem), title) as log:
            relay = Relay(context, step.task, log, has_news, self._warn)
            queue = task_queue(self._remote.repository, worker)
            report = self._dispatcher.follow(order, queue, relay, lambda waited: self._mind_the_queue(worker, waited))
            if report.progress.machine:
                relay.take_last(report.progress)
        for spend in report.progress.spending:
            spending.record(replace(spend, run_id=context.spec.id, project=str(context.spec.place.project)))
        changes: dict[str, object] = {"out": None, "ended": tries.ended + 1, "costs": (*tries.costs, report.cost_usd)}
        if error := report.error or (report.work and self._fetch(order, report.work)) or "":
            # From now on, git refuses that machine's work, however late it comes.
            self._remote.push(f":{order.ref}")
            error += relay.machine and f" ({relay.machine})"
            context.tell("warning", f"A try was lost: {error}.", step.task)
        else:
            self._spent_refs[step.part].append(order.ref)
            if work := report.work:
                work = work.model_copy(update={"detail": work.detail and f"on {relay.machine}: {work.detail}"})
                changes |= {"work": work, "is_finished": not report.cut_short, "news": ""}
        return tries.model_copy(update=changes).save(file), error

    def _order(self, step: DoTask, turn: Turn, tries: Tries, budget: float | None) -> Order:
        spec, git, earlier = self._context.spec, self._context.repository, tries.work
        role = spec.roles[step.part]
        routed = assign(role, spec.config)
        commit = sent = earlier.commit if earlier else step.commit
        # The brief for a conflict names the task's commit from before the merge.
        if step.follow_up and (own := git.commit_id(self._context.ref(task_ref(step.task)))) not in (None, commit):
            sent = git.commit(git.tree_of(commit), [commit, own], "For the fleet\n")
        steering, news = (text and f"The user says: {text}" for text in (tries.steering, tries.news))
        follow_up = (
            (news or step.follow_up) if earlier else step.follow_up and f"{step.follow_up}\n\n{steering}".strip()
        )
        without_login = self._remote.without_login
        brief = without_login(masked_for_an_author(spec, f"{step.brief}\n\n{steering}".strip()))
        typed = {name: secret for name, secret in as_typed.kept(spec.id).items() if name in brief}
        sealed, sent = seal(typed, git, sent) if typed else ("", sent)
        changes = {
            "commit": commit,
            "brief": brief,
            "conversation": earlier.conversation if earlier else step.conversation,
            "follow_up": follow_up and without_login(masked_for_an_author(spec, follow_up)),
            "timeout": spec.config.worker_timeout,
            "packages": (),
            "checks": tuple(check for check in step.checks if redact(check.command) == check.command),
        }
        return Order(
            run=spec.id,
            number=f"{turn.number}-{tries.ended + 1}",
            sent=sent,
            sealed=sealed,
            base=spec.base.commit,
            start=spec.place.start,
            package_folders=tuple(package.cwd for package in step.packages),
            step=step.model_copy(update=changes),
            role=role.model_copy(update={"worker": routed.worker, "tier": routed.tier, "permissions": routed.level}),
            budget=budget,
            needs_price=spec.config.max_cost not in (None, DEFAULT_MAX_COST),
        )

    def _push(self, order: Order) -> None:
        spent, self._spent_refs[order.step.part] = self._spent_refs[order.step.part], []
        self._remote.push(f"{order.sent}:{order.ref}", *(f":{ref}" for ref in spent))

    def _fetch(self, order: Order, work: Work) -> str:
        """Gives what is wrong, if anything. Only the commit that the report names counts, whatever the ref holds."""
        if work.commit != order.step.onto:
            with suppress(Withdrawn):
                self._remote.fetch(order.ref, known=order.sent)
            if self._context.repository.commit_id(f"{work.commit}^") != order.step.onto:
                return f"its commit is not in {self._remote.repository}"
        self._context.keep(task_ref(order.step.task), work.commit)
        return ""

    def _mind_the_queue(self, worker: str, waited: float) -> None:
        repository = self._remote.repository
        if self._dispatcher.is_served(repository, worker):
            self._served[worker] = time.monotonic()
            return
        nobody = f"No machine offers {worker} for {repository}. Start `omc fleet worker` in a clone of it."
        if waited > PATIENCE_SECONDS and time.monotonic() > self._served.get(worker, 0) + PATIENCE_SECONDS:
            raise OmcError(nobody)
        self._warn(f"{nobody} Waiting.")

    def _warn(self, text: str) -> None:
        """Once for all the seats that meet the same trouble."""
        if time.monotonic() > self._warned.get(text, -WARN_AGAIN_SECONDS) + WARN_AGAIN_SECONDS:
            self._warned[text] = time.monotonic()
            self._context.tell("warning", text)
