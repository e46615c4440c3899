"""Runs one check in the gate's checkout, and reads its result."""

import tempfile
import time
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from omc.config.sandbox import Sandbox
from omc.core import debug
from omc.core.output import Log, Tail
from omc.core.paths import run_dir
from omc.core.redact import redact_json
from omc.execution.check_checkout import CheckCheckout
from omc.execution.check_order import needs
from omc.execution.checkout import Checkout
from omc.execution.context import RunContext
from omc.execution.environments.lookup import Layers
from omc.execution.passed_checks import CheckRun, PassedChecks, is_clean_pass
from omc.execution.project_command import ProjectCommand
from omc.execution.sandbox_trouble import look_for_sandbox_trouble
from omc.execution.work import working_tree
from omc.gate.journal_steps import RunCheck
from omc.git.repository import CommitTree, Git
from omc.git.snapshot import DEBRIS, LIST_IGNORED
from omc.toolchains.commands import not_found
from omc.toolchains.failures import failures_in
from omc.toolchains.model import Check, CheckResult
from omc.toolchains.output.diagnostics import diagnostics
from omc.toolchains.output.excerpt import excerpt
from omc.toolchains.reports import Reports
from omc.toolchains.selection import Narrowed, left_tests_out, narrow
from omc.toolchains.test_files import is_test_like, known_files
from omc.toolchains.wanted_tests import wanted_tests

MAX_PROBLEMS = 20_000
MAX_CREATED_FILES = 200
# Added to the progress line, by the step's name.
OCCASIONS = {
    "original": " with the original tests put back",
    "recheck": " again, in case it is flaky",
    "proof result": " again, for the proof",
    "proof start": " without the change",
    "proof mutant": " with a planted fault",
}


@dataclass
class _TrialContext(RunContext):
    """The context of a trial with a wider sandbox.

    Its logs are kept out of the run's, which agents read, since a trial may print what the sandbox hides.
    """

    logs: str = ""
    shares_environments = False

    def log(self, number: int, title: str) -> Log:
        return Log(Path(self.logs, title))


class CheckRunner:
    """Runs `RunCheck` steps. The checks of one batch share a checkout, so a later one finds what an earlier built."""

    def __init__(self, context: RunContext, checkout: Checkout | None = None) -> None:
        self._context, self._given_checkout = context, checkout
        self._layers = Layers(context)
        self._passed = PassedChecks(context, self._layers)
        self._left: dict[Check, tuple[str, ...]] = {}
        """What each check left in the checkout when it last ran."""

    @cached_property
    def _checkout(self) -> CheckCheckout:
        return CheckCheckout(self._context, self._given_checkout or self._context.gate_checkout, self._layers)

    def run(self, step: RunCheck, number: int) -> CheckResult:
        context = self._context
        context.announce_sandbox()
        if run := self._passed.find(step):
            debug.log("check", f"{step.check.label} passed on this code before, so the stored result is used")
        elif result := self._run_in_workspace(step, number):
            return _masked(result)
        else:
            run = self._run_after_what_it_needs(step, number)
            self._passed.note(step, run)
        if not step.name.startswith("proof"):
            self._left[step.check] = run.left
        is_first_baseline = step.name == "baseline" and not step.is_after_halt
        if is_first_baseline and not is_clean_pass(run.result) and not context.stopping():
            look_for_sandbox_trouble(context, step, run.result, partial(self._run_batch_again, step, number))
        if step.name == "baseline" or context.spec.works_in_host_checkout:
            return run.result
        return run.result.model_copy(update={"created": ()})

    def close(self) -> None:
        self._context.release_checkouts()

    def _run_after_what_it_needs(self, step: RunCheck, number: int) -> CheckRun:
        """First runs those earlier checks of the batch that it may need and that have not run in the checkout."""
        self._checkout.prepare(step, number)
        for earlier in step.earlier:
            if earlier not in self._checkout.has_run and needs(step.check, earlier, self._left.get(earlier)):
                update = {"check": earlier, "name": f"before {step.name}", "only": None}
                self._prepare_and_run(step.model_copy(update=update), number)
        return self._prepare_and_run(step, number)

    def _run_batch_again(self, last: RunCheck, number: int, settings: Sandbox) -> CheckResult:
        """Runs the batch under other settings, in a checkout that no later step sees, and gives the last result."""
        spec = self._context.spec
        checkout = self._context.checkout("trial")
        config = spec.config.model_copy(update={"sandbox": settings})
        self._context.tell("step", f"Running {last.check.label} again, to see whether the sandbox is the cause")
        with tempfile.TemporaryDirectory(dir=run_dir(spec.id)) as logs:
            context = _TrialContext(
                spec.model_copy(update={"config": config}), stopping=self._context.stopping, logs=logs
            )
            runner = CheckRunner(context, checkout)
            try:
                return runner._run_after_what_it_needs(last.model_copy(update={"name": "trial"}), number).result
            finally:
                checkout.remove()

    def _run_in_workspace(self, step: RunCheck, number: int) -> CheckResult | None:
        """Runs a host session's check in the user's own folder, which has their environment. None if it cannot.

        The result counts only if the files there are the commit's both before and after the check.
        """
        context = self._context
        workspace = context.spec.place.workspace
        if not (
            context.spec.works_in_host_checkout
            and step.name in ("check", "recheck")
            and not step.check.rewrites
            and (workspace / step.check.cwd).is_dir()
        ):
            return None
        if context.spec.config.sandbox.enabled and Path.home().resolve().is_relative_to(workspace):
            return None  # a check may write its checkout, and this one holds the home folder
        tree = context.repository.tree_of(step.commit)
        ignored = context.repository.names(*LIST_IGNORED)
        loadable = tuple(known_files().loaded_suffixes)
        hidden = [path for path in ignored if path.endswith(loadable) and path not in context.spec.ignored]
        # Code that the author has hidden from git would count here, unseen by the guard and the reviewer.
        if (hidden and context.spec.in_place) or working_tree(context, step.left_out) != tree:
            debug.log("check", f"the workspace differs from the snapshot, so {step.check.label} runs in a checkout")
            return None
        result = self._run_in(workspace, step, number)
        return result if working_tree(context, step.left_out) == tree else None

    def _prepare_and_run(self, step: RunCheck, number: int) -> CheckRun:
        """Puts the step's commit into omc's checkout, runs setup if needed, and runs the check there."""
        label, output = self._checkout.prepare(step, number) or ("", "")
        checkout = self._checkout.checkout
        if not (checkout.path / step.check.cwd).is_dir():
            return CheckRun(result=CheckResult(exit_code=127, not_found=step.check.cwd))
        result = self._run_in(checkout.path, step, number)
        left = self._checkout.note_run(step, result.timed_out)
        created = _created(checkout.git) if not step.name.startswith("proof") else ()
        result = result.model_copy(update={"setup_failed": label, "setup_output": output, "created": created})
        return CheckRun(result=_masked(result), left=left)

    def _run_in(self, root: Path, step: RunCheck, number: int) -> CheckResult:
        result = self._run_command(root, step, number)
        if step.only and result.narrowed and left_tests_out(step.only, result) and not self._context.stopping():
            debug.log("check", f"a selected test is missing, so all of {step.check.label} runs")
            return self._run_command(root, step.model_copy(update={"only": None}), number)
        return result

    def _narrowed(self, root: Path, step: RunCheck, env: dict[str, str], scratch: Path) -> Narrowed:
        """The step's check for only its selected tests, if it has any and the runner can be told."""
        if not step.only:
            return Narrowed(step.check.command, env)
        files = CommitTree(self._context.repository, step.commit).files
        wanted = wanted_tests(step.only, root, step.check.cwd, files, scratch)
        return narrow(step.check.command, env, wanted)

    def _run_command(self, root: Path, step: RunCheck, number: int) -> CheckResult:
        context = self._context
        check = step.check
        warnings = Tail(4000)
        began = time.monotonic()
        with tempfile.TemporaryDirectory(dir=run_dir(context.spec.id)) as scratch:
            reports = Reports(Path(scratch), root / check.cwd)
            env = reports.environment(context.environment(step.packages, root, check.cwd))
            narrowed = self._narrowed(root, step, env, Path(scratch))
            part = "some tests of " if step.only else ""
            context.tell("step", f"Running {part}{check.label}{OCCASIONS.get(step.name, '')}")
            command = ProjectCommand(
                context,
                narrowed.command,
                root,
                check.cwd,
                step.packages,
                narrowed.env,
                writable=[Path(scratch)],
                time_limit=step.time_limit,
                as_given=check.command,
            )
            with context.log(number, f"{step.name} {check.kind}") as log:
                log.restart()

                def take(block: bytes) -> None:
                    log.write(block)
                    reports.collect()

                # An evaluator's number is on stdout, whatever it warns of afterwards.
                ended = command.run(take, warnings.add if step.name == "measure" else None)
                seconds = round(time.monotonic() - began, 3)
                log.write(warnings.text().encode() if ended.code else b"")
            was_narrowed = narrowed.took_effect
            output = log.path.read_text(encoding="utf-8")
            counts = reports.counts(output, cut=log.cut) if check.kind == "test" else None
        tests = f"{counts.passed} passed, {counts.failed} failed" if counts else "no test counts"
        debug.log("check", f"{step.name}: {check.label} in {root} exited with {ended.code}, {tests}", since=began)
        shown = output.replace(f"{root}/", "")
        # A runner may be told to go on, and then exits with 0 whatever its tests did.
        exit_code = ended.code or int(ended.timed_out or bool(counts and (counts.failed or counts.unfinished)))
        has_problems = ended.code and check.kind != "test"
        return CheckResult(
            exit_code=exit_code,
            seconds=seconds,
            narrowed=was_narrowed,
            timed_out=ended.timed_out,
            not_found="" if counts and counts.ran else not_found(check.command, ended.code, output),
            counts=counts,
            failures=failures_in(shown, counts) if step.name.startswith("proof") and exit_code else {},
            problems=tuple(diagnostics(shown)[:MAX_PROBLEMS]) if has_problems else (),
            excerpt=excerpt(shown),
            log=str(log.path),
        )


def _masked(result: CheckResult) -> CheckResult:
    return CheckResult.model_validate(redact_json(result.model_dump()))


def _created(git: Git) -> tuple[str, ...]:
    """The files that a check left in the checkout, other than ignored files, debris and tests."""
    listing = ("ls-files", "-z", "--others", "--exclude-standard", *(f"--exclude={name}" for name in DEBRIS))
    paths = git.names(*listing)
    if len(paths) > MAX_CREATED_FILES:
        paths = git.names(*listing, "--directory", "--no-empty-directory")[:MAX_CREATED_FILES]
    return tuple(path for path in paths if not is_test_like(path))
