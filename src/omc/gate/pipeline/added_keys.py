"""Gate step: the reviewer has to justify each file that gains a real-looking key. `key_scan.py` finds them."""

from omc.gate.findings import Concern, ConcernKind, Findings
from omc.gate.submission import Submission
from omc.gate.verdict import Verdict

ADDED_KEY = ConcernKind(
    label="Secret scan",
    review_heading="Files that add a secret",
    review_rule="Each is shown to you as [redacted]. The work passes only if each of these files is in your "
    "justified_test_changes. List one only if its value is plainly no live credential, or the user asked for it.",
    feedback_heading="The change must not add a secret",
    advice="Take it out, and read it from an environment variable or from a file that git ignores. In a test or an "
    "example, use a value that is plainly made up, such as one with EXAMPLE in it.",
)


def run(submission: Submission, so_far: Verdict) -> Findings:
    concerns = [
        Concern(ADDED_KEY, path, f"it adds what looks like a real secret ({kind_of_key})")
        for path, kind_of_key in submission.analysis.added_keys.items()
    ]
    return Findings(concerns=concerns)
