"""Runs one turn of an agent, with the worker and model that its role is routed to."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from omc.agents.fallback import first_that_works, run_with_fallbacks, totals
from omc.agents.routing import Assignment, assign
from omc.agents.workers import find_worker
from omc.agents.workers.contract import Access, Job, Reply, Worker
from omc.core import as_typed, debug
from omc.core.output import Log
from omc.core.paths import run_dir
from omc.core.process import Supervisor
from omc.core.record import Record
from omc.core.redact import Masker, redact
from omc.engine.spec import Spec
from omc.engine.steps import AskAgent
from omc.execution.author_checks import with_check_tool
from omc.execution.author_shell import with_shell
from omc.execution.checkout import Checkout
from omc.execution.context import RunContext
from omc.execution.early_checkout import EarlyCheckout
from omc.execution.inbox import Inbox
from omc.execution.instructions import instructions_for
from omc.execution.readers_view import ReadersView
from omc.execution.services.browser import screenshots_dir
from omc.execution.services.for_turns import with_services
from omc.execution.setup import Installer
from omc.execution.slots import concurrency_slot
from omc.execution.warm_checkouts import filled_for_reading
from omc.gate.review import Review
from omc.plans.plan import Plan
from omc.toolchains.recipes.learned import Proposal
from omc.toolchains.runners import runner_of, usual_installers, usual_runners
from omc.workflows.attempts.referee import WrongTests

SHAPES: dict[str, type[Record]] = {"review": Review, "plan": Plan, "recipe": Proposal, "wrong tests": WrongTests}


@dataclass(frozen=True)
class Turn:
    """What the journal and the run's limits know of an `AskAgent` step, beyond the step itself."""

    key: str
    number: int
    budget: float | None = None
    cut_short: str | None = None
    """The conversation of an earlier attempt at this step that was interrupted."""
    on_conversation: Callable[[str], None] = lambda _: None
    paid: float = 0
    """What the journal has counted for the step already, from the times that it was cut short."""


def masked_for_an_author(spec: Spec, brief: str) -> str:
    """Masks secrets in a brief, except in the goal, which has its placeholders already."""
    masker = Masker()
    before, goal, after = brief.partition(f"# Goal\n\n{spec.goal}")
    return masker.mask(before) + goal + masker.mask(after)


class TurnRunner:
    """Runs `AskAgent` steps: an author's in a checkout that it may write, and any other's read-only."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._spec = context.spec
        self._installers: dict[Path, Installer] = {}
        self.early_checkout = EarlyCheckout(context)

    def run(self, step: AskAgent, turn: Turn) -> Reply:
        context = self._context
        if step.part != "author":
            return self._run_read_only(step, turn)
        if self._spec.in_place:
            return self._run(step, turn, self._spec.place.workspace, writes=True)
        self.early_checkout.claim(step.packages)
        context.author_checkout.ensure(context.latest_work())
        return self.run_in(context.author_checkout, step, turn)

    def run_in(self, checkout: Checkout, step: AskAgent, turn: Turn) -> Reply:
        """Sets the checkout up, and runs an author's turn there."""
        self.installer(checkout).add_missing(step.packages, step.commit, turn.number)
        return self._run(step, turn, checkout.path, writes=True)

    def installer(self, checkout: Checkout) -> Installer:
        if checkout.path not in self._installers:
            self._installers[checkout.path] = Installer(self._context, checkout)
        return self._installers[checkout.path]

    def _run_read_only(self, step: AskAgent, turn: Turn) -> Reply:
        """Runs a read-only turn in a new checkout, since the gate's holds .env files and what setup made."""
        context = self._context
        checkout = context.checkout(step.part if step.part in self._spec.members else "reader")
        commit = ReadersView(context.repository, self._spec).for_checkout(step.commit)
        with filled_for_reading(context.repository, checkout, commit):
            role = self._spec.roles[step.part]
            spares = self._spec.fallback_reviewers if role.reviews and not role.worker else ()
            workers = [assign(role, self._spec.config).worker, *spares]
            run_with = partial(self._run, step, turn, checkout.path, False)
            return first_that_works(workers, run_with, self._spec.needs_costs)

    def _text_for(self, text: str, writes: bool) -> str:
        """The text as the agent gets it. An author reads the user's words as typed, and others get them masked."""
        spec = self._spec
        return as_typed.reveal_for_run(spec.id, masked_for_an_author(spec, text)) if writes else redact(text)

    def _run(self, step: AskAgent, turn: Turn, cwd: Path, writes: bool, worker_name: str = "") -> Reply:
        context = self._context
        config = self._spec.config
        role = self._spec.roles[step.part]
        routed = assign(role, config, step.tiers_up)
        worker = find_worker(worker_name or routed.worker, config, self._spec.place.workspace)
        debug.log("turn", f"{turn.key}: {role.name} runs on {worker.name} with {' or '.join(routed.models)} in {cwd}")
        model = f", {routed.models[0]}" if role.model or worker.has_price(routed.models[0]) else ""
        title = f"{step.part} {role.name}" if step.part in self._spec.members else role.name
        # An agent that was started by another works in the slot of the one that waits for it.
        limits = config.concurrency.unlimited() if os.environ.get("OMC_ROLE") else config.concurrency
        with (
            concurrency_slot(limits, worker.provider(routed.models[0]), routed.models[0], context.stopping),
            context.log(turn.number, title) as log,
        ):
            context.tell("step", f"{role.name} ({worker.name}{model}) is at work", step.task)
            log.line(f"{(step.conversation and step.follow_up) or step.brief}\n\n--- {role.name} ---")
            job = self._job(step, turn, routed, cwd, log, writes)
            job = job.with_instructions(instructions_for(self._spec, writes))
            if writes or step.task:
                with (
                    with_services(context, job, step.packages, turn.number) as job,
                    with_check_tool(context, job, step, turn.number) as job,
                    with_shell(context, job, step.packages) as job,
                ):
                    return self._run_with_messages(worker, job, routed, Inbox(self._spec.id, step), writes)
            return run_with_fallbacks(worker, job, routed.models, config.fallback_cooldown)

    def _run_with_messages(self, worker: Worker, job: Job, routed: Assignment, inbox: Inbox, writes: bool) -> Reply:
        """Runs a turn that a message from the user can interrupt. It then goes on with that message."""
        supervisor = Supervisor(self._spec.id, lambda: self._context.stopping() or inbox.has_news())
        replies: list[Reply] = []
        while not replies or (inbox.has_news(at_once=True) and not self._context.stopping()):
            if news := inbox.take():
                job.log.line(f"The user says: {news}")
                said = self._text_for(f"The user says: {news}", writes)
                follow_up = job.follow_up
                if replies:
                    follow_up = said
                elif follow_up:
                    follow_up = f"{follow_up}\n\n{said}"
                job = replace(job, brief=f"{job.brief}\n\n{said}", follow_up=follow_up)
            job = replace(
                job, supervisor=supervisor, conversation=replies[-1].conversation if replies else job.conversation
            )
            replies.append(run_with_fallbacks(worker, job, routed.models, self._spec.config.fallback_cooldown))
        return replies[-1].model_copy(update={**totals(replies, job.needs_costs), "messages": inbox.taken})

    def _job(self, step: AskAgent, turn: Turn, routed: Assignment, cwd: Path, log: Log, writes: bool) -> Job:
        context = self._context
        role = self._spec.roles[step.part]
        timeout = self._spec.config.worker_timeout
        env = context.environment(step.packages, cwd) if writes else context.plain_environment()
        follow_up = None
        if step.conversation:
            follow_up = step.follow_up and self._text_for(step.follow_up, writes)
        return Job(
            role=role.name,
            prompt=role.whole_prompt,
            brief=self._text_for(step.brief, writes),
            cwd=cwd,
            env={**env, "OMC_ROLE": role.name, **({"OMC_TASK_ID": step.task} if step.task else {})},
            level=routed.level if writes else "read-only",
            model=routed.models[0],
            timeout=min(timeout, step.timeout or timeout),
            supervisor=context.supervisor,
            log=log,
            conversation=(turn.cut_short if writes else None) or step.conversation,
            follow_up=follow_up,
            schema=SHAPES[step.answer].model_json_schema() if step.answer else None,
            effort=role.reasoning_effort,
            web=role.web,
            budget_usd=turn.budget,
            needs_costs=self._spec.needs_costs,
            config=self._spec.config,
            access=self._access(step, writes),
            project=str(self._spec.place.project),
            on_activity=lambda text: context.tell("activity", text, step.task),
            on_notice=lambda text: context.tell("warning", text, step.task),
            on_conversation=turn.on_conversation,
        )

    def _access(self, step: AskAgent, writes: bool) -> Access:
        """The commands and folders that the agent may use."""
        commands = [check.command for check in step.checks] or usual_runners()
        installers = [command for package in step.packages for command in package.installers]
        shared = self._context.repository.common_dir
        return Access(
            sandbox=self._spec.config.sandbox,
            runners=list(dict.fromkeys(runner for command in commands for runner in runner_of(command))),
            installers=list(dict.fromkeys(installers if step.packages or step.checks else usual_installers())),
            caches=list(dict.fromkeys(folder for package in step.packages for folder in package.caches)),
            readable=[
                run_dir(self._spec.id) / ("logs" if writes else "diffs"),
                screenshots_dir(self._spec.id),
                *map(Path, self._spec.attachments),
            ],
            unwritable=[shared / name for name in ("refs", "packed-refs", "logs")],
            rules=self._spec.roles[step.part].permission,
            code_tools=self._spec.roles[step.part].code_tools,
            trusts_project=self._spec.trusted,
        )
