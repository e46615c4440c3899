"""Takes a snapshot through the gate's steps, for a whole run, a plan's task or a team's landing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from omc.core.text import count, one_line
from omc.engine.spec import Snapshot
from omc.engine.state import RunState
from omc.engine.steps import Flow, ReadInbox, TakeSnapshot, do
from omc.gate.assess import Assessment
from omc.gate.changed_tests import changed_files_that_failed
from omc.gate.checklist import Checklist, builds_first
from omc.gate.findings import Findings
from omc.gate.first_tests import FirstTests
from omc.gate.hanging_checks import any_was_stopped_early, silence_limit
from omc.gate.pipeline import GATE_STEPS, GateStep
from omc.gate.pipeline.checks import blocking_failures
from omc.gate.submission import Baseline, GateHistory, Submission
from omc.gate.verdict import Verdict
from omc.toolchains.model import Check, CheckResult

EvidenceKey = tuple[object, ...]


@dataclass(frozen=True)
class Landing:
    """One or more tasks of a team, merged onto the head of its merge queue."""

    head: Snapshot
    results_at_head: Mapping[Check, CheckResult]
    merged: Snapshot
    task_checks: Sequence[Check]
    landed_checks: Sequence[Check]
    """The checks of tasks that landed earlier."""
    task_descriptions: str
    is_batch: bool


class Gate:
    """The gate of one run. It judges the same files only once, unless the checks or the user's wishes change."""

    def __init__(self, state: RunState) -> None:
        self._state, self._spec = state, state.spec
        self.checklist = Checklist(state)
        self._first_tests = FirstTests(state, self.checklist)
        self._history = GateHistory()
        self._has_asked_for_test = False
        self._first_commit_of_tree = {self._spec.base.tree: self._spec.base.commit}
        self._stopped_early: set[str] = set()
        """The commits on which a check seemed to hang."""
        self._submissions: dict[EvidenceKey, Submission] = {}
        self._verdicts: dict[EvidenceKey, Verdict] = {}

    def measure_baseline(self) -> Flow[None]:
        """The first stage of a run that judges code: runs the checks on the start snapshot."""
        self._state.enter("baseline")
        yield from self.checklist.begin()

    def take_snapshot(self) -> Flow[Snapshot]:
        """Commits the author's files, and makes that commit the run's current work."""
        step = TakeSnapshot(name=self._state.next_step_name("snapshot"), left_out=self._state.left_out())
        self._state.snapshot = yield from do(step)
        return self._state.snapshot

    def check(self, snapshot: Snapshot, may_stop_early: bool = False) -> Flow[Verdict]:
        """Runs only the steps marked `always`: the checks and the protected files.

        With `may_stop_early`, a check that seems to hang is stopped. That needs an author who gets another round.
        """
        submission = yield from self._submit(snapshot, may_stop_early)
        return (yield from self._run_steps(Verdict(submission), always=True))

    def check_plan_task(
        self, snapshot: Snapshot, task_checks: Sequence[Check], may_stop_early: bool = False
    ) -> Flow[Verdict]:
        """Like `check`, half way through a plan. `task_checks` are those of the tasks that are done so far."""
        submission = yield from self._submit(snapshot, may_stop_early, task_checks)
        submission = replace(submission, scope="plan task", task_checks=tuple(task_checks))
        return (yield from self._run_steps(Verdict(submission), always=True))

    def judge(self, snapshot: Snapshot, may_ask_for_test: bool = True, may_stop_early: bool = False) -> Flow[Verdict]:
        """Runs the whole gate on work that claims to meet the goal."""
        has_a_round_left = self._state.iteration < self._state.last_round
        while True:
            verdict = yield from self.check(snapshot, may_stop_early)
            if verdict.objections:
                return verdict
            key = self._evidence_key(snapshot)
            if key not in self._verdicts:
                may_ask = may_ask_for_test and has_a_round_left and not (self._has_asked_for_test or self._spec.subject)
                self._history.may_ask_for_test = may_ask
                verdict = yield from self._run_steps(verdict, always=False)
                if verdict.only_asks_for_test:
                    self._has_asked_for_test = True
                    return verdict  # and not kept, since the same files may come back for their review
                self._verdicts[key] = verdict
            self._state.evidence = self._verdicts[key].evidence()
            has_new_messages = yield from self._read_new_messages()
            if not has_new_messages:
                return self._verdicts[key]

    def judge_without_review(self, snapshot: Snapshot, may_ask_for_test: bool) -> Flow[Verdict]:
        """Runs all steps before the review, which cost no agent's turn. Its concerns are still to be justified."""
        verdict = yield from self.check(snapshot)
        self._history.may_ask_for_test = may_ask_for_test and not self._has_asked_for_test
        verdict = yield from self._run_steps(verdict, always=False, stop_at="review")
        self._has_asked_for_test |= verdict.only_asks_for_test
        return verdict

    def another(self) -> Flow["Gate"]:
        """A gate for independent work on the same start. Its baseline is this one's steps again, so none is redone."""
        gate, events_before = Gate(self._state), len(self._state.events)
        yield from gate.checklist.begin()
        del self._state.events[events_before:]
        return gate

    def judge_landing(self, landing: Landing) -> Flow[Verdict]:
        """Runs the whole gate on merged tasks, with the head of the merge queue as the baseline."""
        submission = yield from self._submit_landing(landing)
        verdict = yield from self._run_steps(Verdict(submission), always=True)
        return (yield from self._run_steps(verdict, always=False))

    def _run_steps(self, verdict: Verdict, always: bool, stop_at: str = "") -> Flow[Verdict]:
        """Adds the findings of the steps that are marked `always`, or else of all the others."""
        for step in takewhile(lambda step: step.name != stop_at, GATE_STEPS):
            if step.always != always:
                continue
            if verdict.objections and not step.always:
                self._state.decisions.add("gate", f"{step.name} is skipped, since an earlier step objects")
                continue
            findings = yield from run_gate_step(step, verdict)
            verdict = verdict.with_findings(findings)
            if findings.objection and not step.reports_itself and verdict.submission.scope != "landing":
                self._state.say("failed", findings.objection.summary)
            self._state.decisions.add("gate", _describe(step, verdict.submission, findings))
            if verdict.submission.scope != "landing":  # whose evidence counts only once it has landed
                self._state.evidence = verdict.evidence()
        return verdict

    def _submit(
        self, snapshot: Snapshot, may_stop_early: bool, task_checks: Sequence[Check] | None = None
    ) -> Flow[Submission]:
        """Analyzes the snapshot and runs the checks on it, unless that has been done."""
        if known := self._submissions.get(self._evidence_key(snapshot)):
            return known
        checklist = self.checklist
        commit = self._first_commit_of_tree.setdefault(snapshot.tree, snapshot.commit)
        analysis = yield from checklist.analyze(commit)
        early = yield from self._first_tests.failure(commit, analysis, task_checks)
        assessments = [early] if early else (yield from self._run_checks(commit, may_stop_early))
        submission = Submission(
            snapshot=Snapshot(commit=commit, tree=snapshot.tree),
            baseline=Baseline(self._spec.base, checklist.starts),
            analysis=analysis,
            assessments=tuple(assessments),
            state=self._state,
            checklist=checklist,
            history=self._history,
        )
        if not (early or any_was_stopped_early(assessments)):
            self._first_tests.remember(assessments)
            self._submissions[self._evidence_key(snapshot)] = submission  # a new key, if the analysis added checks
        self._remember_failed_tests(submission)
        for each in assessments:
            self._state.say("passed" if each.passed else "failed", f"{one_line(each.check.label)}: {each.summary}")
        return submission

    def _run_checks(self, commit: str, may_stop_early: bool) -> Flow[list[Assessment]]:
        checklist, limit = self.checklist, None
        if may_stop_early and commit not in self._stopped_early:
            limit = silence_limit(checklist, self._spec.config.check_timeout)
        assessments = yield from checklist.assess(commit, checklist.checks, silence_limit=limit)
        if any_was_stopped_early(assessments):
            self._stopped_early.add(commit)
        return assessments

    def _submit_landing(self, landing: Landing) -> Flow[Submission]:
        checklist, commit = self.checklist, landing.merged.commit
        yield from checklist.analyze(commit, packages_only=True)
        by_label = {check.label: check for check in (*landing.task_checks, *landing.landed_checks, *checklist.checks)}
        checks = builds_first(by_label.values())
        # A task's own check may never have run. It is then taken to have failed before.
        assumed = dict.fromkeys(landing.task_checks, CheckResult(exit_code=1))
        baseline = Baseline(landing.head, {**assumed, **checklist.starts, **landing.results_at_head})
        assessments = yield from checklist.assess(commit, checks)
        analysis = yield from checklist.analyze_since(landing.head.commit, commit, checks)
        return Submission(
            snapshot=landing.merged,
            baseline=baseline,
            analysis=analysis,
            assessments=tuple(assessments),
            state=self._state,
            checklist=checklist,
            history=self._history,
            scope="landing",
            task_checks=tuple(landing.task_checks),
            task_descriptions=landing.task_descriptions,
            is_batch=landing.is_batch,
        )

    def _evidence_key(self, snapshot: Snapshot) -> EvidenceKey:
        """All that a verdict depends on: the files, the halts so far, the replies and disputes, and the checks."""
        state = self._state
        return snapshot.tree, state.halts, len(state.steering), state.findings.disputes_made, *self.checklist.checks

    def _remember_failed_tests(self, submission: Submission) -> None:
        for failed in blocking_failures(submission):
            if failed.check.kind == "test":
                for path in changed_files_that_failed(submission.analysis, failed):
                    self._history.first_failed_in.setdefault(path, submission.snapshot.commit)
                    self._history.first_output_of.setdefault(path, failed.result.excerpt)

    def _read_new_messages(self) -> Flow[bool]:
        """Takes in what the user said after the author's last turn, so that the reviewer can weigh it."""
        inbox = yield from do(ReadInbox(name=self._state.next_step_name("inbox")))
        return self._state.take_messages(inbox.by_number)


def run_gate_step(step: GateStep, so_far: Verdict) -> Flow[Findings]:
    """Runs a gate step, whether it is a plain function or a generator."""
    result = step.run(so_far.submission, so_far)
    if isinstance(result, Findings):
        return result
    return (yield from result)


def _describe(step: GateStep, submission: Submission, findings: Findings) -> str:
    where = f"{step.name} on {submission.snapshot.commit[:10]} ({submission.scope})"
    if findings.objection:
        return f"{where} objects: {findings.objection.summary}"
    if findings.concerns:
        return f"{where} has {count(len(findings.concerns), 'concern')} for the reviewer"
    return f"{where} passes"
