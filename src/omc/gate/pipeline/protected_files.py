"""Gate step: no existing file that matches the `protect` setting may be changed or deleted."""

from omc.core.globs import matcher
from omc.core.text import some
from omc.gate.findings import Findings, Objection
from omc.gate.submission import Submission
from omc.gate.verdict import Verdict


def run(submission: Submission, so_far: Verdict) -> Findings:
    is_protected = matcher(submission.state.spec.config.protect)
    paths = [path for path, change in submission.analysis.changes.items() if change != "A" and is_protected(path)]
    if not paths:
        return Findings()
    objection = Objection(
        summary=f"protected files were changed: {some(paths, 4)}",
        feedback=f"## Protected files were changed\n\nPut them back as they were: {some(paths, 50)}",
        signature=paths,
    )
    return Findings(objection)
