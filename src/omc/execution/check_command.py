"""Runs one check's command, and reads its result from the output and the reports."""

import tempfile
import time
from pathlib import Path

from omc.core import debug
from omc.core.output import Tail
from omc.core.paths import run_dir
from omc.core.redact import redact_json
from omc.execution.context import RunContext
from omc.execution.project_command import ProjectCommand
from omc.execution.services.for_checks import service_trouble, services_for_check
from omc.gate.journal_steps import RunCheck
from omc.git.repository import CommitTree
from omc.toolchains.commands import not_found
from omc.toolchains.failures import failures_in
from omc.toolchains.model import CheckResult
from omc.toolchains.output.diagnostics import diagnostics
from omc.toolchains.output.excerpt import excerpt
from omc.toolchains.reports import Reports
from omc.toolchains.selection import Narrowed, left_tests_out, narrow
from omc.toolchains.wanted_tests import wanted_tests

MAX_PROBLEMS = 20_000
# Added to the progress line, by the step's name.
OCCASIONS = {
    "original": " with the original tests put back",
    "recheck": " again, in case it is flaky",
    "proof result": " again, for the proof",
    "proof start": " without the change",
    "proof mutant": " with a planted fault",
}


class _SilenceTimer:
    """Tells when a command has printed no line for `limit` seconds."""

    def __init__(self, limit: float | None) -> None:
        self._limit, self._last_output = limit, time.monotonic()
        self.expired_after = 0.0
        """The limit, once it has been passed."""

    def restart(self) -> None:
        self._last_output = time.monotonic()

    def has_expired(self) -> bool:
        if self._limit and time.monotonic() - self._last_output > self._limit:
            self.expired_after = self._limit
        return bool(self.expired_after)


def run_check(context: RunContext, root: Path, step: RunCheck, number: int) -> CheckResult:
    """Runs the step's check in a checkout that is ready for it. The result is masked."""
    result = _run_command(context, root, step, number)
    if step.only and result.narrowed and left_tests_out(step.only, result) and not context.stopping():
        debug.log("check", f"a selected test is missing, so all of {step.check.label} runs")
        result = _run_command(context, root, step.model_copy(update={"only": None}), number)
    return CheckResult.model_validate(redact_json(result.model_dump()))


def _narrowed(context: RunContext, root: Path, step: RunCheck, env: dict[str, str], scratch: Path) -> Narrowed:
    """The step's check for only its selected tests, if it has any and the runner can be told."""
    if not step.only:
        return Narrowed(step.check.command, env)
    files = CommitTree(context.repository, step.commit).files
    wanted = wanted_tests(step.only, root, step.check.cwd, files, scratch)
    return narrow(step.check.command, env, wanted)


def _run_command(context: RunContext, root: Path, step: RunCheck, number: int) -> CheckResult:
    check = step.check
    warnings = Tail(4000)
    with (
        services_for_check(context, root, step, number) as services,
        tempfile.TemporaryDirectory(dir=run_dir(context.spec.id)) as scratch,
    ):
        if services.failures and step.name == "proof mutant":
            return CheckResult(exit_code=1)  # like a mutant that does not build, it counts for nothing
        began = time.monotonic()
        reports = Reports(Path(scratch), root / check.cwd)
        env = reports.environment(context.environment(step.packages, root, check.cwd))
        narrowed = _narrowed(context, root, step, env, Path(scratch))
        part = "some tests of " if step.only else ""
        context.tell("step", f"Running {part}{check.label}{OCCASIONS.get(step.name, '')}")
        silence = _SilenceTimer(step.silence_limit)
        command = ProjectCommand(
            context,
            narrowed.command,
            root,
            check.cwd,
            step.packages,
            narrowed.env,
            writable=[Path(scratch)],
            time_limit=step.time_limit,
            should_stop=silence.has_expired,
            as_given=check.command,
            variables=services.variables,
        )
        with context.log(number, f"{step.name} {check.kind}") as log:
            log.restart()

            def take(block: bytes) -> None:
                silence.restart()
                log.write(block)
                reports.collect()

            # An evaluator's number is on stdout, whatever it warns of afterwards.
            ended = command.run(take, warnings.add if step.name == "measure" else None)
            seconds = round(time.monotonic() - began, 3)
            log.write(warnings.text().encode() if ended.code else b"")
            log.write(service_trouble(services) if ended.code else b"")
        was_narrowed = narrowed.took_effect
        output = log.path.read_text(encoding="utf-8")
        counts = reports.counts(output, cut=log.cut) if check.kind == "test" else None
    tests = f"{counts.passed} passed, {counts.failed} failed" if counts else "no test counts"
    debug.log("check", f"{step.name}: {check.label} in {root} exited with {ended.code}, {tests}", since=began)
    shown = output.replace(f"{root}/", "")
    timed_out = ended.timed_out or bool(silence.expired_after)
    # A runner may be told to go on, and then exits with 0 whatever its tests did.
    exit_code = ended.code or int(timed_out or bool(counts and (counts.failed or counts.unfinished)))
    has_problems = ended.code and check.kind != "test"
    return CheckResult(
        exit_code=exit_code,
        seconds=seconds,
        narrowed=was_narrowed,
        timed_out=timed_out,
        silent_seconds=silence.expired_after,
        not_found="" if counts and counts.ran else not_found(check.command, ended.code, output),
        counts=counts,
        failures=failures_in(shown, counts) if step.name.startswith("proof") and exit_code else {},
        problems=tuple(diagnostics(shown)[:MAX_PROBLEMS]) if has_problems else (),
        excerpt=excerpt(shown),
        log=str(log.path),
    )
