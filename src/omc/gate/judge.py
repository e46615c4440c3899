"""The gate: checks, test guard and review, all on one snapshot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from omc.core.globs import matcher
from omc.core.text import count
from omc.engine.result import ReviewReport, TestChange
from omc.engine.spec import Snapshot
from omc.engine.state import RunState
from omc.engine.steps import Flow, Outcome, ReadInbox, TakeSnapshot, do
from omc.gate import briefs
from omc.gate.analysis import ChangeAnalysis
from omc.gate.assess import Assessment, breaks, has_no_tests
from omc.gate.checklist import Checklist
from omc.gate.guard import Concerns
from omc.gate.review import Review
from omc.gate.steps import ShowDiff
from omc.gate.verdict import Verdict
from omc.toolchains.commands import paths_named
from omc.toolchains.model import Check, CheckResult
from omc.turns.asking import ask_for


@dataclass(frozen=True)
class Landing:
    """Tasks that are merged onto the head of a team's queue."""

    head: Snapshot
    at_head: Mapping[Check, CheckResult]
    tip: Snapshot
    own: Sequence[Check]
    earlier: Sequence[Check]
    """The checks of tasks that have landed."""
    about: str
    may_review: bool


class Gate:
    def __init__(self, state: RunState) -> None:
        self._state, self._spec = state, state.spec
        self.checklist = Checklist(state)
        self._first_commit_of = {self._spec.base.tree: self._spec.base.commit}
        self._checked: dict[tuple[object, ...], Verdict] = {}
        self._reviewed: dict[tuple[object, ...], Verdict] = {}
        self._last_review: ReviewReport | None = None
        self._failed_in: dict[str, str] = {}
        """For a test file that the run changed, the first commit in which it failed."""

    def take_snapshot(self) -> Flow[Snapshot]:
        step = TakeSnapshot(name=self._state.name("snapshot"), left_out=self._state.left_out())
        self._state.snapshot = yield from do(step)
        return self._state.snapshot

    def check(self, snapshot: Snapshot) -> Flow[Verdict]:
        """The checks and the protected files alone."""
        if self._evidence_key(snapshot) not in self._checked:
            commit = self._first_commit_of.setdefault(snapshot.tree, snapshot.commit)
            analysis = yield from self.checklist.analyze(commit)
            assessments = yield from self.checklist.assess(commit, self.checklist.checks)
            failing = tuple(a for a in assessments if not a.passed and not _went_with_its_folder(a))
            protected = self._protected(analysis)
            verdict = Verdict(
                Snapshot(commit=commit, tree=snapshot.tree), analysis, tuple(assessments), failing, protected
            )
            self._checked[self._evidence_key(snapshot)] = verdict
            self._remember_failed_tests(verdict)
            for assessment in assessments:
                said = f"{assessment.check.label}: {assessment.summary}"
                self._state.say("passed" if assessment.passed else "failed", said)
        return self._reported(self._checked[self._evidence_key(snapshot)])

    def check_step(self, snapshot: Snapshot, own: Sequence[Check]) -> Flow[Verdict]:
        """Half way through a plan, only the steps' own checks and what passed at the start have to pass."""
        verdict = yield from self.check(snapshot)
        labels, starts = {check.label for check in own}, self.checklist.starts
        failing = tuple(a for a in verdict.failing if a.check.label in labels or breaks(a, starts.get(a.check)))
        return replace(verdict, failing=failing)

    def judge(self, snapshot: Snapshot) -> Flow[Verdict]:
        verdict = yield from self.check(snapshot)
        if verdict.objects:
            return verdict
        key = self._evidence_key(snapshot)
        if key not in self._reviewed:
            guarded = self._reported((yield from self._guard(verdict, self.checklist.starts)))
            self._reviewed[key] = yield from self._review(guarded, self._spec.base)
        verdict = self._reported(self._reviewed[key])
        # What the user said after the author's last turn is for the reviewer to weigh.
        told = (yield from do(ReadInbox(name=self._state.name("inbox")))).text
        heard = "\n".join(self._state.steering).splitlines()
        if unheard := [line for line in told.splitlines() if line and line not in heard]:
            self._state.steering.append("\n".join(unheard))
            return (yield from self.judge(snapshot))
        return verdict

    def judge_landing(self, landing: Landing) -> Flow[Verdict]:
        """The tasks' own checks pass, nothing fails that passed at the head, and the guard holds since the head."""
        checklist, commit = self.checklist, landing.tip.commit
        yield from checklist.analyze(commit, packages_only=True)
        checks = list({check.label: check for check in (*landing.own, *landing.earlier, *checklist.checks)}.values())
        checks.sort(key=lambda check: check.kind != "build")
        unknown = CheckResult(exit_code=1)
        starts = {**dict.fromkeys(landing.own, unknown), **checklist.starts, **landing.at_head}
        assessments = yield from checklist.assess(commit, checks)
        own = {check.label for check in landing.own}
        failing = tuple(
            a
            for a in assessments
            if not (a.passed or _went_with_its_folder(a)) and (a.check.label in own or breaks(a, starts.get(a.check)))
        )
        analysis = yield from checklist.analyze_since(landing.head.commit, commit, checks)
        verdict = Verdict(landing.tip, analysis, tuple(assessments), failing, self._protected(analysis))
        if not verdict.objects:
            verdict = yield from self._guard(verdict, starts)
        if verdict.test_changes and landing.may_review:
            verdict = yield from self._review(verdict, landing.head, landing.about)
        return verdict

    def outcome(self, verdict: Verdict) -> Outcome:
        """Of a verdict that does not object."""
        if not verdict.proven:
            cure = "Name a check with --check, or under `checks` in .omc/config.jsonc."
            return Outcome(status="unverified", reason=f"The reviewer approved, but no check could prove it. {cure}")
        if not verdict.analysis.changes:
            reason = "Nothing was changed: the checks pass, and the reviewer finds the goal already met."
            return Outcome(status="done", reason=reason)
        starts = [self.checklist.starts.get(a.check) for a in verdict.assessments if a.proves and not a.excused]
        tests_changed = any(file.part != "runner" for file in verdict.analysis.test_files)
        if not tests_changed and all(start and not start.exit_code for start in starts):
            self._state.note(
                "No check exercises this change: all of them passed before it, and no test was added or changed. "
                "They show that nothing broke; that the goal is met rests on the review."
            )
        checks = count(len(verdict.assessments), "check")
        return Outcome(status="verified", reason=f"{checks} passed, and the reviewer approved.")

    def _reported(self, verdict: Verdict) -> Verdict:
        self._state.evidence = verdict.evidence()
        return verdict

    def _protected(self, analysis: ChangeAnalysis) -> tuple[str, ...]:
        is_protected = matcher(self._spec.config.protect)
        return tuple(path for path, change in analysis.changes.items() if change != "A" and is_protected(path))

    def _evidence_key(self, snapshot: Snapshot) -> tuple[object, ...]:
        return snapshot.tree, self._state.epoch, len(self._state.steering), *self.checklist.checks

    def _guard(self, verdict: Verdict, starts: Mapping[Check, CheckResult]) -> Flow[Verdict]:
        analysis = verdict.analysis
        concerns = Concerns(analysis)
        remaining = [assessment for assessment in verdict.assessments if not _went_with_its_folder(assessment)]
        originals = yield from self._run_originals(analysis, [assessment.check for assessment in remaining], starts)
        for now in verdict.assessments:
            if _went_with_its_folder(now):
                concerns.add_removed_package(now.check)
            elif start := starts.get(now.check):
                concerns.add_lost_tests(now.check, start.counts, now.result.counts)
                if (original := originals.get(now.check)) and (now.passed or breaks(original, start)):
                    concerns.add_lost_tests(now.check, original.result.counts, now.result.counts)
                    concerns.add_failed_originals(original, start)
        concerns.add_unseen_losses(starts)
        concerns.add_keys()
        if self._spec.subject:
            concerns.add_changed_settings()
        changes = tuple(TestChange(path=path, concern=concern) for path, concern in concerns.by_file().items())
        for change in changes:
            guard = "Secret scan" if change.path in analysis.added_keys else "Test guard"
            self._state.say("warning", f"{guard}: {change.path}: {change.concern}")
        return replace(verdict, test_changes=changes)

    def _run_originals(
        self, analysis: ChangeAnalysis, checks: Sequence[Check], starts: Mapping[Check, CheckResult]
    ) -> Flow[dict[Check, Assessment]]:
        guarded = [check for check in checks if check in starts and _had_tests(check, starts[check], analysis)]
        originals: dict[Check, Assessment] = {}
        for commit, of_tests in ((analysis.with_original_tests, True), (analysis.with_original_runners, False)):
            wanted = [check for check in guarded if (check.kind == "test") == of_tests]
            if commit and wanted:
                with_builds = [check for check in checks if check in wanted or check.kind == "build"]
                assessments = yield from self.checklist.assess(commit, with_builds, "original")
                originals |= {assessment.check: assessment for assessment in assessments if assessment.check in wanted}
        return originals

    def _remember_failed_tests(self, verdict: Verdict) -> None:
        concerns = Concerns(verdict.analysis)
        for failed in (assessment for assessment in verdict.failing if assessment.check.kind == "test"):
            cases = failed.result.counts.cases if failed.result.counts else ()
            named = [concerns.changed_test_file(failed.check, c.file) for c in cases if c.status == "failed" and c.file]
            for path in named or [file.path for file in verdict.analysis.test_files if file.added]:
                if path:
                    self._failed_in.setdefault(path, verdict.snapshot.commit)

    def _review(self, verdict: Verdict, since: Snapshot, part: str = "") -> Flow[Verdict]:
        commit = verdict.snapshot.commit
        diff = yield from do(ShowDiff(name="diff", old=since.commit, new=commit))
        edits = []
        for old in dict.fromkeys(self._failed_in.values()):
            paths = tuple(path for path, failed_in in self._failed_in.items() if failed_in == old)
            edits.append((yield from do(ShowDiff(name="diff", old=old, new=commit, paths=paths))).text)
        brief = briefs.review(self._state, verdict, diff.text, "".join(edits), self._last_review, part)
        review, reply = yield from ask_for(self._state, Review, "code-reviewer", brief, commit)
        self._last_review = ReviewReport(
            approved=review.approves, worker=reply.worker, model=reply.model, findings=review.findings
        )
        changes = [c.model_copy(update={"justification": review.justification(c.path)}) for c in verdict.test_changes]
        verdict = replace(verdict, test_changes=tuple(changes), review=self._last_review)
        if verdict.objects:
            self._state.say("failed", f"Review: {verdict.reason}")
        else:
            self._state.say("passed", "Review: approved")
        return verdict


def _had_tests(check: Check, start: CheckResult, analysis: ChangeAnalysis) -> bool:
    if start.setup_failed or (start.counts and start.counts.ran):
        return True
    awaits_a_file = any(analysis.changes.get(path) == "A" for path in paths_named(check.command, check.cwd))
    if start.not_found and not awaits_a_file:
        return any(file.part != "runner" and not file.added for file in analysis.test_files)
    return not (start.not_found or has_no_tests(start) or (awaits_a_file and check.origin == "plan"))


def _went_with_its_folder(assessment: Assessment) -> bool:
    check = assessment.check
    return check.origin == "detected" and bool(check.cwd) and assessment.result.not_found == check.cwd
