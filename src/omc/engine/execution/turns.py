"""Gives one brief to the worker and model that its role is routed to."""

from collections.abc import Callable

from omc.base.paths import run_dir
from omc.base.record import Record
from omc.base.redact import redact
from omc.crew.fallback import run_with_fallbacks
from omc.crew.routing import assign
from omc.crew.workers import find_worker
from omc.crew.workers.contract import Access, Job, Reply
from omc.engine.execution.bench import Bench
from omc.engine.execution.setup import Installer
from omc.engine.gate.review import Review
from omc.engine.gate.toolchains import runner_of
from omc.engine.plan import Plan
from omc.engine.steps import Ask

SHAPES: dict[str, type[Record]] = {"review": Review, "plan": Plan}

# For a project that has no checks yet.
USUAL_RUNNERS = ("pytest", "python -m unittest", "npm test", "node --test", "go test", "cargo test", "make test")
USUAL_INSTALLERS = ("uv add", "npm install", "go get", "go mod tidy", "cargo add")


class TurnRunner:
    def __init__(self, bench: Bench) -> None:
        self._bench, self._spec = bench, bench.spec
        self._installer = Installer(bench, bench.authors, follows_inputs=False)

    def run(
        self,
        step: Ask,
        number: int,
        budget: float | None,
        cut_short: str | None,
        on_conversation: Callable[[str], None],
    ) -> Reply:
        """`cut_short` is the conversation in which this step was begun before."""
        bench, config = self._bench, self._spec.config
        role = self._spec.roles[step.part]
        routed = assign(role, config, step.tiers_up)
        worker = find_worker(routed.worker, config, self._spec.place.workspace)
        is_author = step.part == "author"
        if not is_author:
            bench.gates.reset(step.commit)
            cwd = bench.gates.path
        elif self._spec.in_place:
            cwd = self._spec.place.workspace
        else:
            bench.authors.ensure(bench.latest_work())
            self._installer.set_up(step.packages, step.commit, number)
            cwd = bench.authors.path
        env = bench.environment(step.packages, cwd) if is_author else bench.plain_environment()
        model = f", {routed.models[0]}" if worker.has_price(routed.models[0]) or role.model else ""
        bench.tell("step", f"{role.name} ({worker.name}{model}) is at work")
        with bench.log(number, role.name) as log:
            log.line(f"{(step.conversation and step.follow_up) or step.brief}\n\n--- {role.name} ---")
            job = Job(
                role=role.name,
                prompt=role.whole_prompt,
                brief=redact(step.brief),
                cwd=cwd,
                env={**env, "OMC_ROLE": role.name},
                level=routed.level if is_author else "read-only",
                model=routed.models[0],
                timeout=config.worker_timeout,
                supervisor=bench.supervisor,
                log=log,
                conversation=(cut_short if is_author else None) or step.conversation,
                follow_up=step.follow_up and redact(step.follow_up) if step.conversation else None,
                schema=SHAPES[step.answer].model_json_schema() if step.answer else None,
                effort=role.reasoning_effort,
                web=role.web,
                budget_usd=budget,
                access=self._access(step),
                on_activity=lambda text: bench.tell("activity", text),
                on_notice=lambda text: bench.tell("warning", text),
                on_conversation=on_conversation,
            )
            return run_with_fallbacks(worker, job, routed.models, config.fallback_cooldown)

    def _access(self, step: Ask) -> Access:
        commands = [check.command for check in step.checks] or USUAL_RUNNERS
        installers = [command for package in step.packages for command in package.installers]
        shared = self._bench.repository.common_dir
        return Access(
            sandbox=self._spec.config.sandbox,
            runners=list(dict.fromkeys(runner for command in commands for runner in runner_of(command))),
            installers=list(dict.fromkeys(installers if step.packages or step.checks else USUAL_INSTALLERS)),
            caches=list(dict.fromkeys(folder for package in step.packages for folder in package.caches)),
            readable=[run_dir(self._spec.id) / "logs"] if step.part == "author" else [run_dir(self._spec.id) / "diffs"],
            unwritable=[shared / name for name in ("refs", "packed-refs", "logs")],
            rules=self._spec.roles[step.part].permission,
            code_tools=self._spec.roles[step.part].code_tools,
            trusts_project=self._spec.trusted,
        )
