"""Remembers for a project what omc found out about checks that fail at the start for a cause outside the code."""

import re
import time
from pathlib import Path

from omc.core import db
from omc.core.record import Record
from omc.execution.checkout import project_key
from omc.execution.context import RunContext
from omc.execution.environments.lookup import Layers, setups_of
from omc.execution.environments.machine import digest_of
from omc.gate.assess import failures
from omc.gate.journal_steps import RunCheck
from omc.gate.missing_here import lacks_the_network
from omc.toolchains.model import CheckResult
from omc.toolchains.source.parsed import language_of

OFFLINE_SECONDS = 3600
NOT_THE_SANDBOX_SECONDS = 24 * 3600


class _Offline(Record):
    result: CheckResult
    runs: tuple[str, ...]
    """The runs in which it has failed in this way."""


class KnownFailures:
    def __init__(self, context: RunContext, layers: Layers) -> None:
        self._context, self._layers = context, layers

    def find_offline(self, step: RunCheck) -> CheckResult | None:
        """The failure of a linter that could not reach the network, earlier in this run or in two recent ones.

        One run is not enough for the next, since the outage may have been short. Tests are always tried.
        """
        known = self._offline(step)
        is_lasting = known and (len(known.runs) > 1 or self._context.spec.id in known.runs)
        return known.result if known and is_lasting and Path(known.result.log).exists() else None

    def note(self, step: RunCheck, result: CheckResult) -> None:
        if not _may_stay_offline(step) or self._context.stopping():
            return
        key = self._key("offline", step)
        if lacks_the_network(result):
            known = self._offline(step)
            runs = (*(known.runs[-1:] if known else ()), self._context.spec.id)
            _store(key, _Offline(result=result, runs=runs).to_json())
        else:
            db.execute("DELETE FROM baselines WHERE key = ?", key)

    def is_not_the_sandbox(self, step: RunCheck, result: CheckResult) -> bool:
        """Whether a wider sandbox has been tried on this failure, and did not help."""
        return _stored(self._key("sandbox", step, _signature(result)), NOT_THE_SANDBOX_SECONDS) is not None

    def note_not_the_sandbox(self, step: RunCheck, result: CheckResult) -> None:
        _store(self._key("sandbox", step, _signature(result)), "{}")

    def _offline(self, step: RunCheck) -> _Offline | None:
        stored = _stored(self._key("offline", step), OFFLINE_SECONDS) if _may_stay_offline(step) else None
        return _Offline.from_json(stored) if stored else None

    def _key(self, topic: str, step: RunCheck, *more: object) -> str:
        """Stays the same while only source code changes."""
        check, blobs = step.check, self._layers.files_of(step.commit).blobs
        digest = digest_of(
            topic,
            (check.command, check.cwd),
            [(setup.command, setup.cwd) for setup in setups_of(step.packages)],
            sorted(pair for pair in blobs.items() if not (language_of(pair[0]) or pair[0].endswith((".md", ".rst")))),
            self._layers.machine.digest(check.command, step.packages, check.cwd),
            *more,
        )
        return f"{project_key(self._context.spec.place.workspace)} {digest}"


def _may_stay_offline(step: RunCheck) -> bool:
    """Only a check that the project has written down gives way to another when it cannot run."""
    is_first_baseline = step.name == "baseline" and not step.is_after_halt
    return is_first_baseline and step.check.kind in ("lint", "type") and bool(step.check.source)


def _signature(result: CheckResult) -> tuple[object, ...]:
    words = set(re.findall(r"\b[A-Za-z]{2,}\b", f"{result.excerpt} {result.setup_output}"))
    return result.exit_code, result.not_found, result.setup_failed, sorted(failures(result.counts) or words)


def _stored(key: str, seconds: float) -> str | None:
    rows = db.execute("SELECT result FROM baselines WHERE key = ? AND created > ?", key, time.time() - seconds)
    return next((str(row["result"]) for row in rows), None)


def _store(key: str, text: str) -> None:
    db.execute("REPLACE INTO baselines VALUES (?, ?, ?)", key, time.time(), text)
