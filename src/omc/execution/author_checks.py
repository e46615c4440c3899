"""Runs the gate's checks for an author who asks for them during its turn.

They get a checkout of their own, and the gate never takes their results over: the author's processes run beside them,
and could answer in a service's place.
"""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from omc import toolchains
from omc.agents.workers.contract import Job
from omc.core import as_typed, db
from omc.core.errors import OmcError
from omc.core.redact import redact
from omc.core.text import code_span
from omc.engine.result import EventKind
from omc.engine.steps import AskAgent, DoTask
from omc.execution.checkout import Checkout
from omc.execution.checks import CheckRunner
from omc.execution.context import RunContext
from omc.execution.services.data_files import with_files_of_services
from omc.execution.work import working_tree
from omc.gate.allowed_failures import allowed_failures
from omc.gate.assess import Assessment, assess
from omc.gate.checklist import builds_first
from omc.gate.journal_steps import RunCheck
from omc.gate.pipeline.checks import feedback_on_failure
from omc.git.repository import CommitTree
from omc.git.snapshot import snapshot_tree
from omc.toolchains.model import Check, CheckResult, Package
from omc.toolchains.recipes.choice import with_setup
from omc.toolchains.workspaces import ANY_FILE

NO_CHECKS = "There is no check yet. The gate takes them from the project's files, such as its manifest and its tests."


@contextmanager
def with_check_tool(context: RunContext, job: Job, step: AskAgent, number: int) -> Iterator[Job]:
    """Yields the job with `run_checks` in its `access`, if it may run code and the gate is on this machine."""
    may_run_code = job.level != "read-only" and job.access.rules.get("bash") not in ("ask", "deny")
    if not (may_run_code and context.shares_environments):
        yield job
        return
    with closing(AuthorChecks(context, job, step, number)) as checks:
        yield replace(job, access=replace(job.access, run_checks=checks.run))


class AuthorChecks:
    def __init__(self, context: RunContext, job: Job, step: AskAgent, number: int) -> None:
        self._spec, self._job, self._step, self._number = context.spec, job, step, number
        self._is_cancelled: Callable[[], bool] = lambda: False
        self._context = RunContext(context.spec, self._tell, lambda: context.stopping() or self._is_cancelled())
        self._runner: CheckRunner | None = None
        self._calls = 0

    def run(self, is_cancelled: Callable[[], bool]) -> str:
        """Gives a line for each check that passes, and what the gate would say of each that fails."""
        self._is_cancelled = is_cancelled
        try:
            reports = [_report(each) for each in self._assessments() if not each.folder_was_removed]
        except (OmcError, OSError) as error:
            return redact(f"The checks could not be run: {error}")
        finally:
            self._is_cancelled = lambda: False
        return "\n\n".join(reports) or NO_CHECKS

    def close(self) -> None:
        if self._runner:
            self._runner.close()

    def _tell(self, kind: EventKind, text: str, _task: str) -> None:
        if kind == "step":
            self._job.on_activity(text)

    def _assessments(self) -> Iterator[Assessment]:
        commit = self._snapshot()
        packages, checks = self._packages_and_checks(commit)
        self._runner = self._runner or CheckRunner(self._context, before_baseline=lambda _: None)
        self._calls += 1
        for position, check in enumerate(checks):
            if self._context.stopping():
                return
            step = RunCheck(
                name=f"asked for {position + 1}",
                commit=commit,
                packages=packages,
                check=self._as_typed(check),
                batch=f"asked for {self._calls}",
                earlier=tuple(map(self._as_typed, checks[:position])),
            )
            start = self._result_at_start(check)
            excused = allowed_failures(self._spec.allow_failing, check, start.counts) if start else ()
            yield assess(check, self._runner.run(step, self._number), start, set(excused))

    def _snapshot(self) -> str:
        repository, step = self._context.repository, self._step
        if isinstance(step, DoTask):
            checkout = Checkout(repository, self._job.cwd.name)
            left_out = [*checkout.state.kept, *with_files_of_services(step.left_out, self._spec.id, checkout.path)]
            tree = snapshot_tree(checkout.git, step.onto, left_out)
        else:
            tree = working_tree(self._context)
        return repository.fixed_commit(tree, step.commit, "The author's files during its turn")

    def _packages_and_checks(self, commit: str) -> tuple[tuple[Package, ...], list[Check]]:
        """Those of the turn's step, and what detection finds anew in the author's files."""
        git, spec, step = self._context.repository, self._spec, self._step
        known = [posixpath.join(package.cwd, ANY_FILE) for package in step.packages]
        touched = [*git.changes(spec.base.commit, commit), *known]
        before, now = (
            toolchains.detect(CommitTree(git, each), spec.place.start, touched) for each in (step.commit, commit)
        )
        # A package of the step that detection does not give has its setup from the project's CI or the settings.
        packages = [package for package in step.packages if package in now or package not in before]
        taken = {(package.toolchain, package.cwd) for package in packages}
        added = [package for package in now if (package.toolchain, package.cwd) not in taken]
        checks = {check.label: check for check in step.checks}
        if spec.checks is None:
            for check in builds_first(check for package in added for check in package.checks):
                checks.setdefault(check.label, check)
        with_new = (*packages, *added) if spec.config.setup is None else with_setup(tuple(now), spec.config.setup)
        return with_new, list(checks.values())

    def _result_at_start(self, check: Check) -> CheckResult | None:
        step = RunCheck(name="baseline", commit=self._spec.base.commit, packages=(), check=check, batch="")
        query = "SELECT result FROM steps WHERE run_id = ? AND key LIKE 'baseline:%' AND subject = ? AND finished"
        rows = db.execute(f"{query} ORDER BY number DESC", self._spec.id, step.subject)
        return CheckResult.from_json(rows[0]["result"]) if rows else None

    def _as_typed(self, check: Check) -> Check:
        return check.model_copy(update={"command": as_typed.reveal_for_run(self._spec.id, check.command)})


def _report(assessment: Assessment) -> str:
    if assessment.passed:
        return f"{code_span(assessment.check.label)} passes: {assessment.summary}"
    return feedback_on_failure(assessment)
