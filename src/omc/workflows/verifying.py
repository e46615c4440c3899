"""The workflow of `omc verify`: the gate alone, on work that exists already."""

from omc.engine.state import RunState
from omc.engine.steps import Flow, Outcome, Refused
from omc.gate.judge import Gate
from omc.gate.outcome import outcome_of
from omc.gate.pipeline.checks import blocking_failures


def verify(state: RunState, gate: Gate) -> Flow[Outcome]:
    subject = state.spec.subject
    assert subject
    yield from gate.measure_baseline()
    state.enter("verify")
    state.snapshot = subject
    verdict = yield from gate.check(subject)
    for failed in blocking_failures(verdict.submission):
        start = gate.checklist.starts.get(failed.check)
        if failed.result.not_found and start and start.not_found:
            raise Refused(f"The check `{failed.check.label}` cannot run: {failed.summary}. Give another with --check.")
    if not verdict.objects and not verdict.submission.analysis.changes and not state.spec.goal_is_stated:
        if not verdict.is_checked:
            return Outcome(status="unverified", reason="Nothing differs from the base, and there is no check to run.")
        return Outcome(status="done", reason="The checks pass. Nothing differs from the base; --base names another.")
    verdict = yield from gate.judge(subject)
    return Outcome(status="failed", reason=verdict.reason) if verdict.objects else outcome_of(verdict)
