"""Remembers which checks passed on which files, so that none of them is run twice.

Only passes are stored: a failure may have a cause outside the code, which the user has since fixed.
"""

import time
from pathlib import Path

from omc.core import db
from omc.core.record import Record
from omc.execution.checkout import project_key
from omc.execution.context import RunContext
from omc.execution.environments.lookup import Layers
from omc.execution.environments.machine import digest_of
from omc.gate.assess import failures
from omc.gate.journal_steps import RunCheck
from omc.toolchains.model import CheckResult

KEPT_SECONDS = 24 * 3600
MAX_STORED = 500
REUSING_STEPS = ("baseline", "check", "original")
"""The others exist to measure, or to see whether a test is flaky."""


class CheckRun(Record):
    """A check's result, and what it left for the checks after it."""

    result: CheckResult
    left: tuple[str, ...] = ()
    """The untracked files and folders that it made, without caches."""


class PassedChecks:
    def __init__(self, context: RunContext, layers: Layers) -> None:
        self._context, self._layers = context, layers

    def find(self, step: RunCheck) -> CheckRun | None:
        if not may_be_stored(step) or step.is_after_halt:
            return None
        fresh_since = time.time() - KEPT_SECONDS
        rows = db.execute("SELECT result FROM baselines WHERE key = ? AND created > ?", self._key(step), fresh_since)
        runs = (CheckRun.from_json(row["result"]) for row in rows)
        return next((run for run in runs if Path(run.result.log).exists()), None)

    def note(self, step: RunCheck, run: CheckRun) -> None:
        """Stores a pass. A failure of the whole check takes back an earlier pass on the same files."""
        if self._context.stopping():
            return
        if is_clean_pass(run.result) and may_be_stored(step):
            db.execute("DELETE FROM baselines WHERE created < ?", time.time() - KEPT_SECONDS)
            oldest = "SELECT key FROM baselines ORDER BY created DESC LIMIT -1 OFFSET ?"
            db.execute(f"DELETE FROM baselines WHERE key IN ({oldest})", MAX_STORED)
            db.execute("REPLACE INTO baselines VALUES (?, ?, ?)", self._key(step), time.time(), run.to_json())
        elif not is_clean_pass(run.result) and step.name != "proof mutant" and not step.time_limit:
            db.execute("DELETE FROM baselines WHERE key = ?", self._key(step))

    def _key(self, step: RunCheck) -> str:
        context, check = self._context, step.check
        stored = self._layers.stored_for(step.packages, step.commit)
        digest = digest_of(
            context.repository.tree_of(step.commit),
            [(each.command, each.cwd, each.kind) for each in (*step.earlier, check)],
            [(package.toolchain, package.cwd) for package in step.packages],
            [(setup.command, setup.cwd, layer and layer.id) for setup, layer in stored.items()],
            self._layers.machine.digest(check.command, step.packages, check.cwd),
        )
        return f"{project_key(context.spec.place.workspace)} {digest}"


def may_be_stored(step: RunCheck) -> bool:
    return step.name in REUSING_STEPS and not step.only


def is_clean_pass(result: CheckResult) -> bool:
    return not (result.exit_code or result.setup_failed or failures(result.counts))


def forget_passes(workspace: Path) -> None:
    db.execute("DELETE FROM baselines WHERE key LIKE ?", f"{project_key(workspace)} %")
