"""The merge queue. Tasks are checked in batches, and a batch that fails is halved until the culprit stands alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from omc.core.text import one_line, some
from omc.engine.state import RunState
from omc.engine.steps import Flow, MoveHead, do
from omc.gate.feedback import feedback_on
from omc.gate.judge import Gate, Landing
from omc.plans.plan import own_checks
from omc.toolchains.model import Check, CheckResult
from omc.workflows import briefs
from omc.workflows.team.board import TaskState
from omc.workflows.team.steps import Candidate, Merge

CONFLICT = "it conflicts with landed work"


@dataclass
class Sorted:
    landed: list[TaskState] = field(default_factory=list)
    sent_back: list[tuple[TaskState, str]] = field(default_factory=list)
    """Each with the reason."""
    later: list[TaskState] = field(default_factory=list)
    """They clash with a task of the same batch, which may or may not land."""


class Queue:
    def __init__(self, state: RunState, gate: Gate) -> None:
        self._state, self._gate = state, gate
        self._at_head: dict[Check, CheckResult] = {}
        self.landed_checks: dict[Check, None] = {}
        self._kept_up: dict[Check, None] = {}
        """Those of them that the project's own checks do not run anyway."""

    def take(self, batch: Sequence[TaskState]) -> Flow[Sorted]:
        result = Sorted()
        yield from self._try(batch, result)
        return result

    def _try(self, batch: Sequence[TaskState], result: Sorted) -> Flow[None]:
        state, head = self._state, self._state.snapshot
        candidates = tuple(
            Candidate(commit=str(card.commit), subject=_subject(card), conflicted=card.conflicted) for card in batch
        )
        merged = yield from do(Merge(name="merge", head=head.commit, candidates=candidates))
        clean: list[TaskState] = []
        tip = head
        for card, attempt in zip(batch, merged.attempts, strict=True):
            if not attempt.conflicts:
                clean.append(card)
                card.is_empty = attempt.snapshot == tip
                tip = attempt.snapshot
            elif clean:
                result.later.append(card)
            else:
                if card.onto != head.commit:
                    # Other work has landed since, so this conflict is a new one, and the earlier ones no longer count.
                    card.setbacks = [reason for reason in card.setbacks if not reason.startswith(CONFLICT)]
                card.feedback = briefs.conflict(attempt.conflicts, str(card.commit))
                card.commit, card.onto, card.conflicted = attempt.snapshot.commit, head.commit, attempt.conflicts
                result.sent_back.append((card, f"{CONFLICT} in {some(attempt.conflicts, 4)}"))
        if not clean:
            return
        own = [check for card in clean for check in own_checks(card.task)]
        about = "\n\n".join(f"{card.task.id}: {card.task.description}" for card in clean)
        landing = Landing(head, self._at_head, tip, own, list(self._kept_up), about, may_review=len(clean) == 1)
        verdict = yield from self._gate.judge_landing(landing)
        if not verdict.objects:
            self._at_head |= {assessment.check: assessment.result for assessment in verdict.assessments}
            suites = [_tests_of(self._at_head.get(check)) for check in self._gate.checklist.checks]
            self.landed_checks |= dict.fromkeys(own)
            for check in own:
                tests = _tests_of(self._at_head.get(check))
                if not (tests and any(tests <= suite for suite in suites)):
                    self._kept_up[check] = None
            state.evidence = verdict.evidence()
            state.snapshot = yield from do(
                MoveHead(name="land", snapshot=tip, tasks=tuple(card.task.id for card in clean))
            )
            result.landed += clean
        elif len(clean) > 1:
            yield from self._try(clean[: len(clean) // 2], result)
            yield from self._try(clean[len(clean) // 2 :], result)
        else:
            (card,) = clean
            card.commit, card.onto, card.conflicted = tip.commit, head.commit, ()
            card.feedback = feedback_on(verdict, "Your files now hold the work that has landed meanwhile, too.")
            result.sent_back.append((card, verdict.reason))


def _subject(card: TaskState) -> str:
    return one_line(f"{card.task.id}: {card.task.description.partition(chr(10))[0]}", 72)


def _tests_of(result: CheckResult | None) -> set[str]:
    return {case.id for case in result.counts.cases} if result and result.counts and result.counts.names_all else set()
