"""Remembers which checks passed on which files, so that none of them is run twice.

Only passes are stored: a failure may have a cause outside the code, which the user has since fixed.
"""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from omc.core import db
from omc.core.record import Record
from omc.execution.check_order import needs
from omc.execution.checkout import project_key
from omc.execution.context import RunContext
from omc.execution.environments.lookup import Layers
from omc.execution.environments.machine import digest_of
from omc.gate.assess import failures
from omc.gate.journal_steps import RunCheck
from omc.toolchains.model import Check, CheckResult

KEPT_SECONDS = 24 * 3600
MAX_STORED = 500
REUSING_STEPS = ("baseline", "check", "original")
"""The others exist to measure, or to see whether a test is flaky."""


class CheckRun(Record):
    """A check's result, and what it left for the checks after it."""

    result: CheckResult
    left: tuple[str, ...] = ()
    """The untracked files and folders that it made, without caches."""


class _Pass(CheckRun):
    earlier: dict[str, bool] = {}
    """For a digest of each check that came before it: whether it may have needed that one."""


class PassedChecks:
    def __init__(self, context: RunContext, layers: Layers, left: Mapping[Check, Sequence[str]]) -> None:
        """`left` holds what each check left in its checkout when it last ran."""
        self._context, self._layers, self._left = context, layers, left

    def find(self, step: RunCheck, is_ahead: bool = False) -> CheckRun | None:
        """A pass after the same earlier checks, but for those that make nothing that this one may need.

        With `is_ahead`, earlier checks that have still to run are taken to make nothing.
        """
        if step.is_after_halt or not self._may_be_reused(step):
            return None
        fresh_since = time.time() - KEPT_SECONDS
        rows = db.execute("SELECT result FROM baselines WHERE key = ? AND created > ?", self._key(step), fresh_since)
        now = self._earlier(step, unknown=() if is_ahead else None)
        for stored in (_Pass.from_json(row["result"]) for row in rows):
            on_one_side = stored.earlier.keys() ^ now.keys()
            if Path(stored.result.log).exists() and not any((stored.earlier | now)[each] for each in on_one_side):
                return stored
        return None

    def note(self, step: RunCheck, run: CheckRun) -> None:
        """Stores a pass. A failure of the whole check takes back an earlier pass on the same files."""
        if self._context.stopping():
            return
        if is_clean_pass(run.result) and self._may_be_reused(step):
            db.execute("DELETE FROM baselines WHERE created < ?", time.time() - KEPT_SECONDS)
            oldest = "SELECT key FROM baselines ORDER BY created DESC LIMIT -1 OFFSET ?"
            db.execute(f"DELETE FROM baselines WHERE key IN ({oldest})", MAX_STORED)
            stored = _Pass(result=run.result, left=run.left, earlier=self._earlier(step))
            db.execute("REPLACE INTO baselines VALUES (?, ?, ?)", self._key(step), time.time(), stored.to_json())
        elif not is_clean_pass(run.result) and step.name != "proof mutant" and not step.time_limit:
            db.execute("DELETE FROM baselines WHERE key = ?", self._key(step))

    def _may_be_reused(self, step: RunCheck) -> bool:
        return may_be_stored(step) and not self._may_use_outside_data(step.check)

    def _may_use_outside_data(self, check: Check) -> bool:
        """Whether it is a test, and is given a service or files whose changes omc cannot see."""
        config = self._context.spec.config
        has_outside_service = any(service.port for service in config.services.values())
        return check.kind == "test" and bool(
            has_outside_service or config.sandbox.pass_env or config.sandbox.allow_read
        )

    def _earlier(self, step: RunCheck, unknown: Sequence[str] | None = None) -> dict[str, bool]:
        return {
            digest_of(each.command, each.cwd): needs(step.check, each, self._left.get(each, unknown))
            for each in step.earlier
        }

    def _key(self, step: RunCheck) -> str:
        context, check = self._context, step.check
        stored = self._layers.stored_for(step.packages, step.commit)
        digest = digest_of(
            context.repository.tree_of(step.commit),
            (check.command, check.cwd, check.kind),
            [(each.command, each.cwd) for each in step.earlier if each.kind == "build"],
            [(package.toolchain, package.cwd) for package in step.packages],
            [(setup.command, setup.cwd, layer and layer.id) for setup, layer in stored.items()],
            self._layers.machine.digest(check.command, step.packages, check.cwd),
        )
        # A turn's pass may come from the user's own folder, and says nothing of a clean checkout.
        return f"{project_key(context.spec.place.workspace)} {digest}{' turn' if context.spec.is_turn else ''}"


def may_be_stored(step: RunCheck) -> bool:
    return step.name in REUSING_STEPS and not step.only


def is_clean_pass(result: CheckResult) -> bool:
    return not (result.exit_code or result.setup_failed or failures(result.counts))


def forget_passes(workspace: Path) -> None:
    db.execute("DELETE FROM baselines WHERE key LIKE ?", f"{project_key(workspace)} %")
