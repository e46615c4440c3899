"""The gate's judgement of one snapshot."""

from dataclasses import dataclass

from omc.core.text import one_line, some
from omc.engine.result import CheckReport, Evidence, ReviewReport, TestChange
from omc.engine.spec import Snapshot
from omc.gate.analysis import ChangeAnalysis
from omc.gate.assess import Assessment

STALLED_AFTER = 3
"""Rounds with the same objection to the same files."""


@dataclass(frozen=True)
class Verdict:
    snapshot: Snapshot
    analysis: ChangeAnalysis
    assessments: tuple[Assessment, ...]
    failing: tuple[Assessment, ...]
    """Those that hold the work up."""
    protected: tuple[str, ...] = ()
    test_changes: tuple[TestChange, ...] = ()
    review: ReviewReport | None = None

    def evidence(self) -> Evidence:
        """The verdict as the run's report shows it."""
        checks = tuple(map(_check_report, self.assessments))
        return Evidence(commit=self.snapshot.commit, checks=checks, test_changes=self.test_changes, review=self.review)

    @property
    def unjustified(self) -> list[TestChange]:
        return [change for change in self.test_changes if not change.justification]

    @property
    def objects(self) -> bool:
        return bool(self.failing or self.protected or self.unjustified or (self.review and not self.review.approved))

    @property
    def proven(self) -> bool:
        return any(assessment.passed and assessment.proves for assessment in self.assessments)

    @property
    def signature(self) -> tuple[object, ...]:
        """Equal for two verdicts that object in the same way."""
        findings = self.review.findings if self.review and not self.review.approved else ()
        return (
            [assessment.signature for assessment in self.failing],
            self.protected,
            [change.path for change in self.unjustified],
            sorted({finding.path or finding.summary for finding in findings}),
        )

    @property
    def reason(self) -> str:
        parts = [f"{one_line(failed.check.label)}: {failed.summary}" for failed in self.failing]
        tampered = [file.path for file in self.analysis.test_files if file.part == "runner" or not file.added]
        if tampered and self.failing:
            parts.append(f"the tests' files were changed: {some(tampered, 4)}")
        if self.protected:
            parts.append(f"protected files were changed: {some(self.protected, 4)}")
        if self.unjustified:
            changes = (f"{change.path} ({change.concern})" for change in self.unjustified)
            parts.append(f"the reviewer did not justify the change to {some(changes, 4)}")
        if self.review and not self.review.approved:
            findings = some((one_line(str(finding), 200) for finding in self.review.findings), 3)
            parts.append(f"the reviewer asks for changes: {findings or 'it did not say which'}")
        if not self.analysis.changes:
            parts.append("no file was changed")
        return "; ".join(parts)


def _check_report(assessment: Assessment) -> CheckReport:
    check = assessment.check
    return CheckReport(
        command=check.command,
        passed=assessment.passed,
        cwd=check.cwd,
        kind=check.kind,
        summary=assessment.summary,
        log=assessment.result.log,
        flaky=assessment.flaky,
        excused=assessment.excused,
    )
