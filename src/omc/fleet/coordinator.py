"""Has a task done by the fleet, in as many attempts as it takes. Each starts from the files of the one before."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from omc.agents.fallback import total_cost
from omc.agents.routing import assign
from omc.core import as_typed, debug
from omc.core.errors import OmcError
from omc.core.redact import redact
from omc.core.text import some
from omc.engine.steps import DoTask, Work
from omc.execution.context import RunContext
from omc.execution.inbox import Inbox
from omc.execution.tasks import task_ref
from omc.execution.turns import Turn, masked_for_an_author
from omc.fleet import attempts, large_files
from omc.fleet.attempts import AttemptHistory
from omc.fleet.messages import MAX_BYTES, TaskRequest, task_queue
from omc.fleet.relay import ProgressRelay
from omc.fleet.remote import Remote, Withdrawn, with_grace_period
from omc.fleet.sealing import seal
from omc.fleet.temporal.dispatch import GIVE_UP_SECONDS, POLL_SECONDS, Dispatcher
from omc.git.submodules import missing_commits
from omc.models import spending

MAX_LOST_ATTEMPTS = 5
WARN_AGAIN_SECONDS = 60
STRANDED = (
    "It changed the submodule {paths} to a commit that your copy lacks, and a fleet does not carry those. "
    "Fetch that commit there, or do this task without --fleet."
)


class FleetTasks:
    """The `TaskRunner` of a run whose tasks go to the fleet."""

    def __init__(self, dispatcher: Dispatcher, remote: Remote, context: RunContext) -> None:
        self._dispatcher, self._context = dispatcher, context
        self._remote = remote.with_supervisor(with_grace_period(context.supervisor))
        self._refs_to_delete: dict[str, list[str]] = {member: [] for member in context.spec.members}
        """The refs of each member's finished attempts, which are deleted with its next push."""
        self._uploads = large_files.Uploads(context.repository, self._remote, context.spec.base.commit)
        self._warned_at: dict[str, float] = {}
        self._served_at: dict[str, float] = {}

    def run(self, step: DoTask, turn: Turn) -> Work:
        """Sends attempts until the task is finished, the run stops, or a limit is reached."""
        context = self._context
        file = attempts.state_folder(context.spec.id) / f"{turn.number}.json"
        history = attempts.load(file)
        if history.out and self._dispatcher.has_forgotten(history.out):
            self._refs_to_delete[step.part].append(history.out.ref)
            history = salvage(context, self._remote, history).save(file)
        inbox = Inbox(context.spec.id, step, history.messages)
        lost = 0
        failure: dict[str, str] = {}
        while not failure:
            if history.out:
                history, error = self.collect(file, history, inbox.has_news)
                if error:
                    lost += 1
                if lost == MAX_LOST_ATTEMPTS:
                    failure = {"failure": "crash", "detail": f"was lost {lost} times; the last time, {error}"}
                continue
            if news := inbox.take():
                history = history.with_message(news, inbox.taken).save(file)
            if history.is_finished or context.stopping():
                break
            budget = turn.budget and turn.budget + turn.paid - history.known_cost
            if budget is not None and budget <= 0:
                debug.log("fleet", f"{step.task}: no budget is left for another attempt")
                failure = {"failure": "budget"}
                break
            request = self._build_request(step, turn, history, budget)
            if len(request.packed()) > MAX_BYTES:
                failure = {"text": "<blocked>Its brief is over the 2 MB that Temporal carries, compressed.</blocked>"}
                break
            debug.log("fleet", f"{step.task}: sending attempt {request.number} to {request.role.worker}")
            self._push(request)
            history = history.model_copy(update={"out": request}).save(file)
        worker = assign(context.spec.roles[step.part], context.spec.config).worker
        work = history.work or Work(worker=worker, commit=step.commit, tree=context.repository.tree_of(step.commit))
        if not failure and (stranded := missing_commits(context.repository, step.onto, work.commit)):
            failure = {"text": f"<blocked>{STRANDED.format(paths=some(stranded))}</blocked>"}
        total = total_cost(history.costs, context.spec.needs_costs)
        cost = total and round(max(total - turn.paid, 0), 6)
        return work.model_copy(update={"cost_usd": cost, "steering": "", "messages": history.messages, **failure})

    def collect(
        self, file: Path, history: AttemptHistory, has_news: Callable[[], bool] = lambda: False
    ) -> tuple[AttemptHistory, str]:
        """Waits for the pending attempt. Returns the new history, and why the attempt was lost, if it was."""
        context, request = self._context, history.out
        assert request and request.role.worker
        step, worker = request.step, request.role.worker
        title = f"{step.part} {request.role.name}" + (f" {history.ended + 1}" if history.ended else "")
        with context.log(int(file.stem), title) as log:
            relay = ProgressRelay(context, step.task, log, has_news, self._warn)
            queue = task_queue(self._remote.repository, worker)
            report = self._dispatcher.follow(
                request, queue, relay, lambda waited: self._check_queue_is_served(worker, waited)
            )
            if report.progress.machine:
                relay.show_final(report.progress)
        for spend in report.progress.spending:
            spending.record(replace(spend, run_id=context.spec.id, project=str(context.spec.place.project)))
        changes: dict[str, object] = {
            "out": None,
            "ended": history.ended + 1,
            "costs": (*history.costs, report.cost_usd),
        }
        error = report.error
        if report.work and not error:
            error = self._fetch(request, report.work, report.has_lfs_files)
        if error:
            kept = self._await_pushed_work(request) if report.is_silent else None
            changes["work"] = kept or history.work
            # From now on, git refuses that machine's work, however late it comes.
            self._remote.push(f":{request.ref}")
            if relay.machine:
                error += f" ({relay.machine})"
            context.tell("warning", f"A try was lost: {error}.{' Its files are kept.' if kept else ''}", step.task)
        else:
            self._refs_to_delete[step.part].append(request.ref)
            if work := report.work:
                work = work.model_copy(update={"detail": work.detail and f"on {relay.machine}: {work.detail}"})
                changes |= {"work": work, "is_finished": not report.cut_short, "news": ""}
        return history.model_copy(update=changes).save(file), error

    def _await_pushed_work(self, request: TaskRequest) -> Work | None:
        """Gives a silent machine time to push its files. It may be alive, and only Temporal have been away."""
        deadline = time.monotonic() + self._dispatcher.seconds_to_stop
        while not (work := _pushed_work(self._context, self._remote, request)):
            if self._context.stopping() or time.monotonic() > deadline:
                break
            time.sleep(POLL_SECONDS)
        return work

    def _build_request(self, step: DoTask, turn: Turn, history: AttemptHistory, budget: float | None) -> TaskRequest:
        """The request for the next attempt. Secrets are masked, and those that the user typed are encrypted."""
        spec, git, earlier = self._context.spec, self._context.repository, history.work
        role = spec.roles[step.part]
        routed = assign(role, spec.config)
        commit = sent = earlier.commit if earlier else step.commit
        # The brief for a conflict names the task's commit from before the merge.
        if step.follow_up and (own := git.commit_id(self._context.ref(task_ref(step.task)))) not in (None, commit):
            sent = git.commit(git.tree_of(commit), [commit, own], "For the fleet\n")
        steering = f"The user says: {history.steering}" if history.steering else ""
        follow_up = step.follow_up
        if earlier and history.news:
            follow_up = f"The user says: {history.news}"
        elif follow_up and not earlier:
            follow_up = f"{follow_up}\n\n{steering}".strip()
        without_login = self._remote.without_login
        brief = without_login(masked_for_an_author(spec, f"{step.brief}\n\n{steering}".strip()))
        instructions = spec.instructions.shared().with_texts(without_login)
        words = brief + instructions.as_text()
        typed = {name: secret for name, secret in as_typed.kept(spec.id).items() if name in words}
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
        return TaskRequest(
            run=spec.id,
            number=f"{turn.number}-{history.ended + 1}",
            sent=sent,
            sealed=sealed,
            base=spec.base.commit,
            lfs_since=self._uploads.before_sending(commit),
            start=spec.place.start,
            package_folders=tuple(package.cwd for package in step.packages),
            step=step.model_copy(update=changes),
            role=role.model_copy(update={"worker": routed.worker, "tier": routed.tier, "permissions": routed.level}),
            instructions=instructions,
            budget=budget,
            needs_price=spec.needs_costs,
        )

    def _push(self, request: TaskRequest) -> None:
        spent, self._refs_to_delete[request.step.part] = self._refs_to_delete[request.step.part], []
        self._remote.push(f"{request.sent}:{request.ref}", *(f":{ref}" for ref in spent))

    def _fetch(self, request: TaskRequest, work: Work, has_lfs_files: bool) -> str:
        """Fetches and keeps the reported commit, whatever else the ref holds. Returns what is wrong, if anything."""
        if work.commit != request.step.onto:
            with suppress(Withdrawn):
                self._remote.fetch(request.ref, known=request.sent)
            if self._context.repository.commit_id(f"{work.commit}^") != request.step.onto:
                return f"its commit is not in {self._remote.repository}"
            if has_lfs_files:
                large_files.download(self._context.repository, self._remote, request.step.onto, work.commit)
        self._context.set_ref(task_ref(request.step.task), work.commit)
        return ""

    def _check_queue_is_served(self, worker: str, waited: float) -> None:
        """Warns while no machine offers the worker, and raises once that has lasted too long."""
        repository = self._remote.repository
        if self._dispatcher.is_served(repository, worker):
            self._served_at[worker] = time.monotonic()
            return
        nobody = f"No machine offers {worker} for {repository}. Start `omc fleet worker` in a clone of it."
        if waited > GIVE_UP_SECONDS and time.monotonic() > self._served_at.get(worker, 0) + GIVE_UP_SECONDS:
            raise OmcError(nobody)
        self._warn(f"{nobody} Waiting.")

    def _warn(self, text: str) -> None:
        """Shows a warning at most once a minute, however many members meet the same trouble."""
        if time.monotonic() > self._warned_at.get(text, -WARN_AGAIN_SECONDS) + WARN_AGAIN_SECONDS:
            self._warned_at[text] = time.monotonic()
            self._context.tell("warning", text)


def salvage(context: RunContext, remote: Remote, lost: AttemptHistory) -> AttemptHistory:
    """Ends an attempt that has no report. What its worker pushed is kept only as a start for the next attempt."""
    assert lost.out
    work = _pushed_work(context, remote, lost.out) or lost.work
    return lost.model_copy(update={"out": None, "ended": lost.ended + 1, "work": work})


def _pushed_work(context: RunContext, remote: Remote, request: TaskRequest) -> Work | None:
    """Fetches and keeps what a machine has pushed for the request, if anything."""
    git, fetched = context.repository, context.ref(f"fetched/{request.number}")
    try:
        remote.fetch(f"+{request.ref}:{fetched}", known=request.sent)
    except Withdrawn:
        return None
    commit = git("rev-parse", fetched)
    if commit != request.sent:
        large_files.download(git, remote, request.sent, commit)
        context.set_ref(task_ref(request.step.task), commit)
    git("update-ref", "-d", fetched)
    return (
        None
        if commit == request.sent
        else Work(worker=str(request.role.worker), commit=commit, tree=git.tree_of(commit))
    )
