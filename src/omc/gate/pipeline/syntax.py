"""Gate step: no changed source file may have a syntax error, even if no check reads it. `source_scan.py` finds them."""

from omc.core.text import some
from omc.gate.findings import Findings, Objection
from omc.gate.submission import Submission
from omc.gate.verdict import Verdict
from omc.turns.brief_parts import one_line_bullets

MAX_LISTED = 50


def run(submission: Submission, so_far: Verdict) -> Findings:
    broken = submission.analysis.broken_files
    if not broken:
        return Findings()
    places = [f"{file.path}:{file.line}: {file.message}" for file in broken]
    objection = Objection(
        summary=f"syntax error in {some(places, 4)}",
        feedback=f"## Files with a syntax error\n\n{one_line_bullets(places[:MAX_LISTED])}\n\n"
        "Mend them. A file that is broken on purpose belongs in a folder of test data, such as `fixtures`.",
        signature=[file.path for file in broken],
    )
    return Findings(objection)
