"""Runs checks in a checkout that holds their commit and what setup makes, and nothing that was planted there."""

import time
from contextlib import suppress
from dataclasses import replace

from omc.core import debug
from omc.core.errors import OmcError
from omc.core.redact import redact
from omc.execution.check_command import run_check
from omc.execution.check_order import needs, without_caches
from omc.execution.checkout import Checkout
from omc.execution.context import RunContext
from omc.execution.environments.lookup import Layers
from omc.execution.environments.restore import Keep
from omc.execution.ignored_files import copy_ignored_files
from omc.execution.passed_checks import CheckRun
from omc.execution.setup import Failure, Installer
from omc.gate.journal_steps import RunCheck
from omc.git.repository import Git
from omc.git.snapshot import DEBRIS
from omc.toolchains.model import Check, CheckResult, Package
from omc.toolchains.test_files import is_test_like

MAX_LEFT = 50
MAX_CREATED_FILES = 200


class CheckCheckout:
    """One run's use of a checkout for checks.

    Caches that the user's own code fills, in a baseline, are saved for later rounds and runs. Those that an agent's
    code fills last only through the proof of the same round. Build folders and the private home last through the run.
    """

    def __init__(
        self, context: RunContext, checkout: Checkout, layers: Layers, left: dict[Check, tuple[str, ...]]
    ) -> None:
        """`left` holds what each check left when it last ran. It is shared among the run's checkouts."""
        self._left_by = left
        self._context, self.checkout = context, checkout
        self._installer = Installer(context, checkout, layers)
        self.has_run: list[Check] = []
        """The checks that have run since the last reset."""
        self._prepared_for: tuple[str, str, tuple[Package, ...]] | None = None
        self._failure: Failure | None = None
        self._keep = Keep()
        self._checked_out_at = 0.0
        self._is_first_use = True
        self._may_be_changed = False
        self._left: set[str] = set()
        self._has_run_only_baselines = True
        self._has_unsaved_baseline = False

    def run(self, step: RunCheck, number: int) -> CheckRun:
        """Runs the step's check, after those earlier ones of its batch that it may need and that have not run here."""
        self.prepare(step, number)
        for earlier in step.earlier:
            if earlier not in self.has_run and needs(step.check, earlier, self._left_by.get(earlier)):
                update = {"check": earlier, "name": f"before {step.name}", "only": None}
                self._run_one(step.model_copy(update=update | {"time_limit": None, "silence_limit": None}), number)
        return self._run_one(step, number)

    def prepare(self, step: RunCheck, number: int) -> Failure | None:
        """Resets it, unless the step's batch is under way here. Returns the first failure of setup, if any."""
        if self._prepared_for == (step.batch, step.commit, step.packages) and self.checkout.is_ready:
            if self._may_be_changed:
                self.checkout.restore_tracked(step.commit)
                self._may_be_changed = False
            return self._failure
        began = time.monotonic()
        self._prepared_for, self.has_run, self._left, self._may_be_changed = None, [], set(), False
        self.save_baseline()
        if not self._is_baseline(step):
            self._has_run_only_baselines = False
        is_new = self._check_out(step.commit)
        self._keep = Keep(tuple(path for package in step.packages for path in package.keeps))
        keep = replace(self._keep, builds=not is_new, caches=not is_new and step.is_for_proof)
        self._failure = self._installer.install(
            step.packages, step.commit, number, keep, step.is_for_proof, step.borrows_setup_of
        )
        if step.is_for_proof and self._context.spec.works_in_host_checkout:
            copy_ignored_files(self._context.spec, self.checkout)
        self._prepared_for = step.batch, step.commit, step.packages
        debug.log("check", f"{self.checkout.path.name} is ready for {step.batch}", since=began)
        return self._failure

    def _run_one(self, step: RunCheck, number: int) -> CheckRun:
        label, output = self.prepare(step, number) or ("", "")
        if not (self.checkout.path / step.check.cwd).is_dir():
            return CheckRun(result=CheckResult(exit_code=127, not_found=step.check.cwd))
        self._may_be_changed = True
        result = run_check(self._context, self.checkout.path, step, number)
        of_setup = {
            "setup_failed": label,
            "setup_output": redact(output),
            "setup_seconds": 0 if self.has_run else round(self._installer.seconds, 3),
            "has_borrowed_setup": self._installer.has_borrowed,
        }
        result = result.model_copy(update=of_setup)
        self.has_run.append(step.check)
        if result.timed_out or not self._is_baseline(step):
            self._has_run_only_baselines = False
        self._has_unsaved_baseline = self._has_run_only_baselines
        if step.is_for_proof:
            return CheckRun(result=result)
        untracked = self.checkout.git.names("ls-files", "-z", "--others", "--directory")
        left = self._left_by[step.check] = self._newly_left(untracked)
        created = _created(self.checkout.git) if untracked else ()
        return CheckRun(result=result.model_copy(update={"created": created}), left=left)

    def _newly_left(self, untracked: list[str]) -> tuple[str, ...]:
        known = {path.removesuffix("/") for path in (*self.checkout.state.kept, *self._left)}
        left = without_caches(path for path in untracked if path.removesuffix("/") not in known)
        self._left.update(left)
        return left[:MAX_LEFT]

    def save_baseline(self) -> None:
        """Saves the caches and builds that are there, if nothing but the user's own code has run since the reset."""
        if self._has_unsaved_baseline and self._context.shares_environments and self.checkout.is_ready:
            self._has_unsaved_baseline = False
            self._installer.save_baseline(self._keep, int(time.time()) <= int(self._checked_out_at))

    def _is_baseline(self, step: RunCheck) -> bool:
        return step.commit == self._context.spec.base.commit and not step.is_for_proof

    def _check_out(self, commit: str) -> bool:
        """Puts the commit's files in place. Returns whether the checkout is new to this run."""
        checkout = self.checkout
        is_new = self._is_first_use or not checkout.is_ready
        self._is_first_use = False
        if not is_new:
            checkout.switch_to(commit)
        elif not self._take_over(commit):
            checkout.remove()
            checkout.ensure(commit)
        self._checked_out_at = time.time()
        return is_new

    def _take_over(self, commit: str) -> bool:
        """Reuses what an earlier run left. Returns False if there is nothing, or if it is broken."""
        with suppress(OmcError, OSError, ValueError):
            self.checkout.register_again()
            if self.checkout.is_ready:
                self.checkout.take_over(commit)
                return True
        return False


def _created(git: Git) -> tuple[str, ...]:
    """The files that a check left in the checkout, other than ignored files, debris and tests."""
    listing = ("ls-files", "-z", "--others", "--exclude-standard", *(f"--exclude={name}" for name in DEBRIS))
    paths = git.names(*listing)
    if len(paths) > MAX_CREATED_FILES:
        paths = git.names(*listing, "--directory", "--no-empty-directory")[:MAX_CREATED_FILES]
    return tuple(path for path in paths if not is_test_like(path))
