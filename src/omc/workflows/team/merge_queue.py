"""The merge queue. Tasks are checked in batches, and a batch that fails is halved until one task is left."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from omc.core.text import one_line, some
from omc.engine.spec import Snapshot
from omc.engine.state import RunState
from omc.engine.steps import Flow, MoveHead, do
from omc.gate.feedback import feedback_on
from omc.gate.judge import Gate, Landing
from omc.gate.submission import Submission
from omc.plans.plan import own_checks
from omc.toolchains.model import Check, CheckResult
from omc.workflows import briefs
from omc.workflows.team.board import TaskState
from omc.workflows.team.journal_steps import Attempt, Candidate, Merge

CONFLICT = "it conflicts with landed work"


@dataclass
class BatchResult:
    landed: list[TaskState] = field(default_factory=list)
    sent_back: list[tuple[TaskState, str]] = field(default_factory=list)
    """The tasks that go back to their authors, each with the reason."""
    later: list[TaskState] = field(default_factory=list)
    """The tasks that wait for the next batch, since they conflict with one of this batch that may or may not land."""


class MergeQueue:
    def __init__(self, state: RunState, gate: Gate) -> None:
        self._state, self._gate = state, gate
        self._at_head: dict[Check, CheckResult] = {}
        self.landed_checks: dict[Check, None] = {}
        self._extra_checks: dict[Check, None] = {}
        """The landed tasks' checks whose tests the project's own checks do not run anyway."""

    def process(self, batch: Sequence[TaskState]) -> Flow[BatchResult]:
        """Lands as many of the tasks as pass the gate."""
        result = BatchResult()
        yield from self._try_to_land(batch, result)
        return result

    def _try_to_land(self, batch: Sequence[TaskState], result: BatchResult) -> Flow[None]:
        head = self._state.snapshot
        clean, merged = yield from self._merge(batch, head, result)
        if not clean:
            return
        landing = Landing(
            head=head,
            results_at_head=self._at_head,
            merged=merged,
            task_checks=[check for entry in clean for check in own_checks(entry.task)],
            landed_checks=list(self._extra_checks),
            task_descriptions="\n\n".join(f"{entry.task.id}: {entry.task.description}" for entry in clean),
            is_batch=len(clean) > 1,
        )
        verdict = yield from self._gate.judge_landing(landing)
        task_ids = tuple(entry.task.id for entry in clean)
        if not verdict.objects:
            self._remember_checks(verdict.submission)
            self._state.evidence = verdict.evidence()
            self._state.snapshot = yield from do(MoveHead(name="land", snapshot=merged, tasks=task_ids))
            result.landed += clean
        elif landing.is_batch:
            self._state.decisions.add("team", f"the batch of {some(task_ids)} is halved, since the gate objects")
            middle = len(clean) // 2
            yield from self._try_to_land(clean[:middle], result)
            yield from self._try_to_land(clean[middle:], result)
        else:
            (entry,) = clean
            entry.commit = merged.commit
            entry.onto = head.commit
            entry.conflicted = ()
            entry.feedback = feedback_on(verdict, "Your files now hold the work that has landed meanwhile, too.")
            result.sent_back.append((entry, verdict.reason))

    def _merge(
        self, batch: Sequence[TaskState], head: Snapshot, result: BatchResult
    ) -> Flow[tuple[list[TaskState], Snapshot]]:
        """Returns the tasks that merge cleanly, and the snapshot that holds them. The others are added to `result`."""
        candidates = tuple(
            Candidate(commit=str(entry.commit), subject=_subject(entry), conflicted=entry.conflicted) for entry in batch
        )
        merged = yield from do(Merge(name="merge", head=head.commit, candidates=candidates))
        clean: list[TaskState] = []
        tip = head
        for entry, attempt in zip(batch, merged.attempts, strict=True):
            if not attempt.conflicts:
                clean.append(entry)
                entry.is_empty = attempt.snapshot == tip
                tip = attempt.snapshot
            elif clean:
                result.later.append(entry)
            else:
                _hand_conflict_to_author(entry, attempt, head)
                result.sent_back.append((entry, f"{CONFLICT} in {some(attempt.conflicts, 4)}"))
        return clean, tip

    def _remember_checks(self, landed: Submission) -> None:
        """Keeps the results at the new head, and the task checks that later landings have to pass too."""
        self._at_head |= {assessment.check: assessment.result for assessment in landed.assessments}
        suites = [_tests_of(self._at_head.get(check)) for check in self._gate.checklist.checks]
        for check in landed.task_checks:
            self.landed_checks[check] = None
            tests = _tests_of(self._at_head.get(check))
            is_part_of_a_suite = tests and any(tests <= suite for suite in suites)
            if not is_part_of_a_suite:
                self._extra_checks[check] = None


def _hand_conflict_to_author(entry: TaskState, attempt: Attempt, head: Snapshot) -> None:
    if entry.onto != head.commit:
        # Other work has landed since, so this conflict is a new one, and the earlier ones no longer count.
        entry.rejections = [reason for reason in entry.rejections if not reason.startswith(CONFLICT)]
    entry.feedback = briefs.conflict(attempt.conflicts, str(entry.commit))
    entry.commit = attempt.snapshot.commit
    entry.onto = head.commit
    entry.conflicted = attempt.conflicts


def _subject(entry: TaskState) -> str:
    first_line = entry.task.description.partition("\n")[0]
    return one_line(f"{entry.task.id}: {first_line}", 72)


def _tests_of(result: CheckResult | None) -> set[str]:
    """The ids of all tests that a check ran, if its output names them all."""
    return {case.id for case in result.counts.cases} if result and result.counts and result.counts.names_all else set()
