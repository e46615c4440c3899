"""The gate's judgement of one snapshot: the findings of its steps, taken together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from omc.core.text import some
from omc.engine.result import CheckReport, Evidence, Proof, ReviewReport, TestChange
from omc.gate.assess import Assessment
from omc.gate.findings import Concern, ConcernKind, Findings, Objection
from omc.gate.submission import Submission
from omc.turns.brief_parts import one_line_bullets


@dataclass(frozen=True)
class Verdict:
    submission: Submission
    findings: tuple[Findings, ...] = ()
    """One entry for each gate step that has run."""

    def with_findings(self, findings: Findings) -> "Verdict":
        return replace(self, findings=(*self.findings, findings))

    @property
    def objections(self) -> list[Objection]:
        return [found.objection for found in self.findings if found.objection]

    @property
    def concerns(self) -> list[Concern]:
        return [concern for found in self.findings for concern in found.concerns]

    @property
    def review(self) -> ReviewReport | None:
        return next((found.review for found in self.findings if found.review), None)

    @property
    def proof(self) -> Proof | None:
        return next((found.proof for found in self.findings if found.proof), None)

    @property
    def why_unproven(self) -> str:
        return next((found.why_unproven for found in self.findings if found.why_unproven), "")

    @property
    def test_changes(self) -> list[TestChange]:
        """The concerns, merged into one entry for each file, with the reviewer's justification if there is one."""
        reasons = defaultdict(list)
        for concern in self.concerns:
            reasons[concern.path].append(concern.reason)
        justifications: dict[str, str] = {}
        for found in self.findings:
            justifications.update(found.justifications)
        return [
            TestChange(path=path, concern=some(dict.fromkeys(reasons[path]), 3), justification=justifications.get(path))
            for path in sorted(reasons)
        ]

    @property
    def unjustified(self) -> list[TestChange]:
        return [change for change in self.test_changes if not change.justification]

    @property
    def kind_of_each_file(self) -> dict[str, ConcernKind]:
        """A file with concerns of several kinds is listed once, under the first."""
        kinds: dict[str, ConcernKind] = {}
        for concern in self.concerns:
            kinds.setdefault(concern.path, concern.kind)
        return kinds

    def listed_by_kind(self, changes: Sequence[TestChange]) -> dict[ConcernKind, str]:
        """The changes as bullet lists, one for each kind of concern, in the order of the gate's steps."""
        kinds = self.kind_of_each_file
        lines: dict[ConcernKind, list[str]] = {kind: [] for kind in kinds.values()}
        for change in changes:
            lines[kinds[change.path]].append(f"{change.path}: {change.concern}")
        return {kind: one_line_bullets(items) for kind, items in lines.items() if items}

    @property
    def only_asks_for_test(self) -> bool:
        """Whether the objection is the one request for a witness that an author gets."""
        return any(found.asks_for_test for found in self.findings)

    @property
    def has_open_dispute(self) -> bool:
        """Whether the reviewer has kept a finding that the author disputes."""
        return bool(self.review and any(finding.state == "disputed" for finding in self.review.findings))

    @property
    def objects(self) -> bool:
        """Whether the work has to go back to its author."""
        return bool(self.objections or self.unjustified)

    @property
    def is_checked(self) -> bool:
        """Whether any check passed that says something about the code."""
        return any(assessment.passed and assessment.proves for assessment in self.submission.assessments)

    @property
    def signature(self) -> str:
        """A value that is equal for two verdicts that object in the same way."""
        return repr([objection.signature or objection.summary for objection in self.objections])

    @property
    def reason(self) -> str:
        """All objections in one line, for the user."""
        parts = [objection.summary for objection in self.objections]
        if not self.submission.analysis.changes:
            parts.append("no file was changed")
        return "; ".join(parts)

    def evidence(self) -> Evidence:
        """The verdict as the run's report shows it."""
        return Evidence(
            commit=self.submission.snapshot.commit,
            checks=tuple(map(_check_report, self.submission.assessments)),
            test_changes=tuple(self.test_changes),
            review=self.review,
            proof=self.proof,
            pages=tuple(page for found in self.findings for page in found.pages),
        )


def _check_report(assessment: Assessment) -> CheckReport:
    check = assessment.check
    return CheckReport(
        source=check.source,
        command=check.command,
        passed=assessment.passed,
        cwd=check.cwd,
        kind=check.kind,
        summary=assessment.summary,
        log=assessment.result.log,
        flaky=assessment.flaky,
        excused=assessment.excused,
    )
