"""Answers `RunCheck` steps: from a stored pass, from the user's folder in a host, or from a checkout of omc's."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from omc.config.sandbox import Sandbox
from omc.core import debug
from omc.core.errors import OmcError
from omc.core.output import Log
from omc.core.paths import run_dir
from omc.execution.check_checkout import CheckCheckout
from omc.execution.check_command import run_check
from omc.execution.check_order import makes_files_for, needs
from omc.execution.context import RunContext
from omc.execution.environments.lookup import Layers
from omc.execution.known_failures import KnownFailures
from omc.execution.passed_checks import CheckRun, PassedChecks, is_clean_pass
from omc.execution.sandbox_trouble import look_for_sandbox_trouble
from omc.execution.side_by_side import Finished, SideBySide, has_spare_core
from omc.execution.warm_checkouts import has_warm_checkout
from omc.execution.work import working_tree
from omc.gate.journal_steps import RunCheck
from omc.git.repository import CommitTree
from omc.git.snapshot import LIST_IGNORED
from omc.toolchains.model import Check, CheckResult, Package
from omc.toolchains.recipes.workspace_safety import is_safe_in_workspace
from omc.toolchains.test_files import known_files

IN_WORKSPACE = ("check", "recheck")
"""The steps that a host session may run in the user's own folder."""
SECONDS_TO_RESET, SECONDS_TO_CHECK_OUT = 0.1, 0.3
CHECKED_OUT_FILES_PER_SECOND, COPIED_BYTES_PER_SECOND = 10_000, 200e6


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

    def __init__(self, context: RunContext, before_baseline: Callable[[Sequence[Package]], None]) -> None:
        """`before_baseline` is called when a baseline's setup is done, and its checks are about to run."""
        self._context, self._before_baseline = context, before_baseline
        self._layers = Layers(context)
        self._known_failures = KnownFailures(context, self._layers)
        self._left: dict[Check, tuple[str, ...]] = {}
        """What each check left in its checkout when it last ran."""
        self._passed = PassedChecks(context, self._layers, self._left)
        self._earlier: dict[Check, tuple[Check, ...]] = {}
        """The checks that came before each in the last whole round."""
        self._checkouts: list[CheckCheckout] = []
        self._ahead: dict[RunCheck, Finished] = {}
        """Steps that were done side by side, and that the journal has not asked for yet."""

    def run(self, step: RunCheck, number: int) -> CheckResult:
        context = self._context
        context.announce_sandbox()
        if step.name == "check" and not step.only:
            self._earlier[step.check] = step.earlier
        if run := self._passed.find(step):
            debug.log("check", f"{step.check.label} passed on this code before, so the stored result is used")
            self._left[step.check] = run.left
        elif result := self._known_failures.find_offline(step):
            debug.log("check", f"{step.check.label} could not reach the network a short time ago, and is not tried")
            self._left[step.check] = ()
            return result
        elif result := self._run_in_workspace(step, number):
            if context.spec.is_turn:  # these files are the next turn's baseline
                self._passed.note(step, CheckRun(result=result.model_copy(update={"created": step.left_out})))
            return result
        else:
            if step.name == "baseline" and step not in self._ahead and not self._checkout(0).prepare(step, number):
                self._before_baseline(step.packages)
            run = self._run_side_by_side(step, number) or self._checkout(0).run(self._with_makers(step), number)
            self._passed.note(step, run)
            self._known_failures.note(step, run.result)
        is_first_baseline = step.name == "baseline" and not step.is_after_halt
        if is_first_baseline and not is_clean_pass(run.result) and not context.stopping():
            self._look_for_sandbox_trouble(step, run.result, number)
        if step.name == "baseline" or context.spec.works_in_host_checkout:
            return run.result
        return run.result.model_copy(update={"created": ()})

    def prepared_checkout(self, commit: str, packages: tuple[Package, ...], number: int) -> Path:
        """The gate's checkout, reset to the commit and set up, for something other than a check."""
        batch = f"services {number}"
        self._context.announce_sandbox()
        step = RunCheck(name="services", commit=commit, packages=packages, check=Check(command=""), batch=batch)
        self._checkout(0).prepare(step, number)
        return self._checkout(0).checkout.path

    def close(self) -> None:
        """Gives the warm checkouts back."""
        for checkout in self._checkouts:
            with suppress(OmcError, OSError):  # it only saves a later run some time
                checkout.save_baseline()
        self._checkouts.clear()
        self._context.release_checkouts()

    def _look_for_sandbox_trouble(self, step: RunCheck, failed: CheckResult, number: int) -> None:
        if self._known_failures.is_not_the_sandbox(step, failed):
            return
        if look_for_sandbox_trouble(self._context, step, failed, partial(self._run_batch_again, step, number)):
            self._known_failures.note_not_the_sandbox(step, failed)

    def _with_makers(self, step: RunCheck) -> RunCheck:
        """For a check that is asked for with only its builds: adds other checks that were seen to make files for it."""
        makers = [
            each
            for each in self._earlier.get(step.check, ())
            if each not in step.earlier and makes_files_for(step.check, each, self._left.get(each, ()))
        ]
        return step.model_copy(update={"earlier": (*step.earlier, *makers)}) if makers else step

    def _checkout(self, position: int) -> CheckCheckout:
        if position == len(self._checkouts):
            checkout = self._context.lease_checkout() if position else self._context.gate_checkout
            self._checkouts.append(CheckCheckout(self._context, checkout, self._layers, self._left))
        return self._checkouts[position]

    def _second_checkout(self, step: RunCheck) -> CheckCheckout | None:
        """None if setup would have to run there, and not only be copied."""
        layers = self._layers.stored_for(step.packages, step.commit).values()
        can_be_copied = all(layer and layer.info.is_movable and not layer.info.repeats for layer in layers)
        return self._checkout(1) if can_be_copied else None

    def _cost_of_second(self, step: RunCheck) -> float:
        """Roughly how many seconds it takes to get a second checkout ready."""
        if has_warm_checkout(self._context.repository, number=2):
            return SECONDS_TO_RESET
        layers = self._layers.stored_for(step.packages, step.commit).values()
        copying = sum(layer.info.size for layer in layers if layer) / COPIED_BYTES_PER_SECOND
        checking_out = len(self._layers.files_of(step.commit).blobs) / CHECKED_OUT_FILES_PER_SECOND
        return SECONDS_TO_CHECK_OUT + checking_out + copying

    def _run_side_by_side(self, step: RunCheck, number: int) -> CheckRun | None:
        """Runs the rest of the step's batch at once, unless that has been done. None if the step must run alone."""
        may_use_workspace = self._context.spec.works_in_host_checkout and step.name in IN_WORKSPACE
        if step not in self._ahead and step.later and has_spare_core() and not may_use_workspace:
            steps = self._still_to_run(step, number)
            batch = SideBySide(self._context, steps, self._left)
            if batch.is_possible:
                finished = batch.run(
                    self._checkout(0), partial(self._second_checkout, step), self._cost_of_second(step)
                )
                self._ahead = {each: finished[each.check] for each, _ in steps if each.check in finished}
        if step not in self._ahead:
            return None
        run, ran_before = self._ahead.pop(step)
        missed = [each for each in step.earlier if each not in ran_before]
        has_missed_something = any(needs(step.check, each, self._left.get(each)) for each in missed)
        # Tests may skip themselves for want of a file, so even their pass would mean less.
        if has_missed_something and (run.result.exit_code or step.check.kind == "test"):
            debug.log("check", f"{step.check.label} may need what an earlier check made, so it runs again after it")
            return None
        return run

    def _still_to_run(self, step: RunCheck, number: int) -> list[tuple[RunCheck, int]]:
        """This step and the later ones of its batch that have no stored pass, each with the number for its log."""
        steps = [(step, number)]
        for offset, later in enumerate(step.later_steps(), 1):
            if passed := self._passed.find(later, is_ahead=True):
                self._left[later.check] = passed.left
            elif self._known_failures.find_offline(later):
                self._left[later.check] = ()
            else:
                steps.append((later, number + offset))
        return steps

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
            trial = CheckCheckout(context, checkout, Layers(context), self._left)
            try:
                return trial.run(last.model_copy(update={"name": "trial"}), number).result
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
            and step.name in IN_WORKSPACE
            and not any(service.command for service in context.spec.config.services.values())  # which write files
            and not any(setup.source for package in step.packages for setup in package.setup)  # not run in theirs
            and (workspace / step.check.cwd).is_dir()
        ):
            return None
        if context.spec.config.sandbox.enabled and Path.home().resolve().is_relative_to(workspace):
            return None  # a check may write its checkout, and this one holds the home folder
        # If its build ran in a checkout, it would find an old one here.
        builds = [each for each in step.earlier if each.kind == "build"]
        files = CommitTree(context.repository, step.commit)
        if not all(is_safe_in_workspace(check, files) for check in (*builds, step.check)):
            debug.log("check", f"{step.check.label} or its build may change the user's files, so it runs in a checkout")
            return None
        tree = context.repository.tree_of(step.commit)
        ignored = context.repository.names(*LIST_IGNORED)
        loadable = tuple(known_files().loaded_suffixes)
        hidden = [path for path in ignored if path.endswith(loadable) and path not in context.spec.ignored]
        # Code that the author has hidden from git would count here, unseen by the guard and the reviewer.
        if (hidden and context.spec.in_place) or working_tree(context, step.left_out) != tree:
            debug.log("check", f"the workspace differs from the snapshot, so {step.check.label} runs in a checkout")
            return None
        result = run_check(context, workspace, step, number)
        if result.not_found:
            debug.log("check", f"the user has not installed {result.not_found}, so the check runs in a checkout")
            return None
        return result if working_tree(context, step.left_out) == tree else None
