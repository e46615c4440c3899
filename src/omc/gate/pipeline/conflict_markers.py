"""Gate step: the markers of a merge that omc made for a pull request must be gone."""

from omc.core.text import some
from omc.engine.steps import Flow, do
from omc.gate.findings import Findings, Objection
from omc.gate.journal_steps import SearchAddedLines
from omc.gate.submission import Submission
from omc.gate.verdict import Verdict
from omc.git.repository import CONFLICT_MARKER


def run(submission: Submission, so_far: Verdict) -> Flow[Findings]:
    published = submission.state.spec.published
    if not (published and published.had_conflicts):
        return Findings()
    old, new = submission.baseline.snapshot.commit, submission.snapshot.commit
    found = yield from do(SearchAddedLines(name="conflicts", old=old, new=new, pattern=CONFLICT_MARKER))
    if not (paths := sorted(found.lines)):
        return Findings()
    objection = Objection(
        summary=f"conflict markers are left in {some(paths, 4)}",
        feedback=f"## Conflicts are not resolved\n\nMarkers are left in: {some(paths, 50)}",
        signature=paths,
    )
    return Findings(objection)
