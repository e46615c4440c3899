"""Gate step: the reviewer has to justify each change that weakens the tests.

The original tests are run against the new code, and the tests that ran before are compared with those that run now.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from omc.core.text import code_span
from omc.engine.steps import Flow
from omc.gate.analysis import ChangeAnalysis
from omc.gate.assess import Assessment, breaks, failed_cases, lost_tests
from omc.gate.changed_tests import changed_test_file
from omc.gate.failure_output import outputs
from omc.gate.findings import Concern, ConcernKind, Findings
from omc.gate.original_tests import run_originals
from omc.gate.submission import Submission
from omc.gate.verdict import Verdict
from omc.toolchains.model import Check, CheckResult, TestCounts
from omc.turns.brief_parts import section

PROJECT_CONFIG = ".omc/config.jsonc"
WEAKENED_TEST = ConcernKind(
    label="Test guard",
    review_heading="Changes to tests that need a justification",
    review_rule="The work passes only if each is in your justified_test_changes. List only what the goal calls for.",
    feedback_heading="Changes to the tests were not accepted",
    advice="Put these back as they were, and make the code pass them.",
)


def run(submission: Submission, so_far: Verdict) -> Flow[Findings]:
    analysis, starts = submission.analysis, submission.baseline.results
    # In an empty folder a check fails for want of a manifest, which says nothing of tests.
    began_empty = submission.checklist.began_empty and submission.scope == "goal"
    has_no_originals = began_empty and all(file.added for file in analysis.test_files)
    originals = {} if has_no_originals else (yield from run_originals(submission))
    guard = _ConcernCollector(analysis)
    for now in submission.assessments:
        check = now.check
        if now.folder_was_removed:
            guard.blame([check.cwd], f"this folder was removed, and with it the check {check.command}")
        elif start := starts.get(check):
            guard.add_lost_tests(check, start.counts, now.result.counts)
            original, expected = originals.get(check, (None, None))
            if original and (now.passed or breaks(original, start)):
                guard.add_lost_tests(check, original.result.counts, now.result.counts)
                guard.add_failed_originals(original, expected)
    guard.add_unreported_losses(starts)
    spec = submission.state.spec
    if (spec.subject or spec.is_turn) and PROJECT_CONFIG in analysis.changes:
        guard.blame([PROJECT_CONFIG], "it chooses the checks that this change is judged by")
    shown = section("How the original tests and settings fail on the new code", outputs(guard.failures))
    return Findings(concerns=guard.concerns, for_reviewer=shown)


@dataclass
class _ConcernCollector:
    """Puts each sign of a weakened test down to the files that may have caused it."""

    analysis: ChangeAnalysis
    concerns: list[Concern] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)
    """The command and the output of each check that fails with the original files."""

    def blame(self, paths: Sequence[str], reason: str) -> None:
        """Adds a concern for each path. If the cause is unknown and no path is given, for each likely one."""
        self.concerns += [Concern(WEAKENED_TEST, path, reason) for path in paths or self._suspects()]

    def add_lost_tests(self, check: Check, before: TestCounts | None, now: TestCounts | None) -> None:
        for case, reason in lost_tests(before, now):
            path = changed_test_file(self.analysis, check, case.file) if case else None
            self.blame([path] if path else [], reason)

    def add_failed_originals(self, original: Assessment, expected: TestCounts | None) -> None:
        check, counts = original.check, original.result.counts
        lost = lost_tests(expected, counts)
        if original.passed and not lost:
            return
        if not original.passed:
            self.failures.append((code_span(check.label), original.details or original.result.excerpt))
        if check.kind != "test":
            self.blame(self._paths("runner"), f"with its original settings, {check.label} fails ({original.summary})")
            return
        failed = [case for case in failed_cases(counts) if case.id not in original.excused]
        unloadable = counts.unloadable if counts else ()
        problems = [(case.file, f"the original {case.id} fails") for case in failed]
        problems += [(n, f"the original {n} cannot be loaded") for n in unloadable if n not in original.excused]
        problems += [(case.file if case else "", f"with the original tests, {reason}") for case, reason in lost]
        if not problems:
            problems = [("", f"with the original tests, {check.label} fails ({original.summary})")]
        for reported, reason in problems:
            path = changed_test_file(self.analysis, check, reported)
            # The runner's settings and the tests' data could be what makes the new version pass.
            self.blame([path, *self._paths("runner"), *self._paths("data", only_existing=True)] if path else [], reason)

    def add_unreported_losses(self, starts: Mapping[Check, CheckResult]) -> None:
        """Adds the tests that were removed in ways that no runner's output shows."""
        counts_by_check = {check: start.counts for check, start in starts.items() if check.kind == "test"}
        reported_files = set()
        for check, counts in counts_by_check.items():
            if counts and counts.names_all:
                names = {case.file for case in counts.cases}
                reported_files |= {changed_test_file(self.analysis, check, name) for name in names}
        for file in self.analysis.test_files:
            if file.gone and file.part == "test" and file.path not in reported_files:
                self.blame([file.path], "this test file was deleted")
        for path, reason in self.analysis.suspicious.items():
            self.blame([path], reason)
        if not all(counts_by_check.values()):
            for runner, test in self.analysis.dropped_by.items():
                self.blame([runner], f"it no longer runs {test}")

    def _paths(self, *parts: str, only_existing: bool = False) -> list[str]:
        files = [file for file in self.analysis.test_files if file.part in parts]
        return [file.path for file in files if not (only_existing and file.added)]

    def _suspects(self) -> list[str]:
        likely = [*self._paths("runner"), *self._paths("test", "data", only_existing=True)]
        return likely or self._paths("test", "data") or list(self.analysis.changes) or ["."]
