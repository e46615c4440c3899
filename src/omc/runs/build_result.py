"""Builds a run's public `RunResult` from its spec and state."""

from datetime import UTC, datetime

from omc.agents.workers.contract import Reply
from omc.core.redact import redact
from omc.core.text import plain
from omc.engine.journal import Spent
from omc.engine.result import AttemptReport, CheckReport, NumberedFinding, Proof, RunResult
from omc.engine.spec import Spec
from omc.engine.state import RunState
from omc.engine.steps import Outcome
from omc.models.token_use import total_tokens


def initial_result(spec: Spec) -> RunResult:
    gets_a_branch = not (spec.subject or spec.works_in_host_checkout)
    return RunResult(
        id=spec.id,
        workflow=spec.workflow,
        status="running",
        goal=_safe(spec.goal),
        base=spec.tracked if spec.tracked and gets_a_branch else spec.base.commit,
        proof_required=spec.config.require_proof,
        uncommitted=spec.uncommitted,
        workspace=str(spec.place.workspace),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
    )


def updated_result(earlier: RunResult, state: RunState, spent: Spent, outcome: Outcome, iteration: int) -> RunResult:
    """Returns the result with the state's present facts. Delivery fills in the branch and the changed files."""
    evidence = state.evidence
    return earlier.model_copy(
        update={
            "status": outcome.status,
            "reason": _safe(outcome.reason),
            "stage": state.stage,
            "checked_commit": evidence and evidence.commit,
            "iterations": iteration,
            "cost_usd": spent.cost_usd,
            "seconds": round(spent.seconds, 2),
            "checks": tuple(map(_masked, evidence.checks)) if evidence else (),
            "test_changes": evidence.test_changes if evidence else (),
            "review": evidence and evidence.review,
            "findings": tuple(map(_masked_finding, state.findings)),
            # A large team's are long, and a running result is saved many times a second.
            "summaries": earlier.summaries if outcome.status == "running" else tuple(state.summaries),
            "replies": tuple(map(_safe, state.steering)),
            "proof": evidence and evidence.proof and _masked_proof(evidence.proof),
            "pages": evidence.pages if evidence else (),
            "tasks": tuple(state.tasks.values()),
            "attempts": tuple(map(_masked_attempt, state.attempts.values())),
            "denials": tuple(state.denials),
            "notes": tuple(map(_safe, [*state.notes, *_notes_on_unused_options(state)])),
            "answer": state.answer,
            "answer_file": state.answer_file,
            "experiments": tuple(state.experiments),
            "resumes_at": outcome.resumes_at if state.spec.config.auto_resume and not state.spec.host else None,
            "plan_file": state.plan_file,
            "ran_to_end": False,
        }
    ).with_tasks_stopped()


def with_tokens_of(result: RunResult, role: str, reply: Reply) -> RunResult:
    total = total_tokens([result.tokens.get(role), reply.tokens])
    return result.model_copy(update={"tokens": result.tokens | {role: total}}) if total else result


def _notes_on_unused_options(state: RunState) -> list[str]:
    """A team's planner may find that the goal is only a question. That is known too late to refuse any option."""
    spec = state.spec
    only_answers = "team" in spec.stages and state.plan and not state.plan.changes_code
    if only_answers and not spec.plan and (spec.checks or spec.apply):
        return ["The planner found that the goal changes no code, so no change was checked or applied."]
    return []


def _masked(check: CheckReport) -> CheckReport:
    return check.model_copy(update={"command": redact(check.command), "flaky": tuple(map(redact, check.flaky))})


def _masked_finding(finding: NumberedFinding) -> NumberedFinding:
    return finding.model_copy(update={"waiver": _safe(finding.waiver)}) if finding.waiver else finding


def _masked_attempt(attempt: AttemptReport) -> AttemptReport:
    return attempt.model_copy(update={"reason": _safe(attempt.reason)})


def _masked_proof(proof: Proof) -> Proof:
    return proof.model_copy(update={"tests": tuple(map(_safe, proof.tests)), "summary": _safe(proof.summary)})


def _safe(text: str) -> str:
    return redact(plain(text))
