"""The output of every gate step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from omc.engine.pages import PageReport
from omc.engine.result import Proof, ReviewReport


@dataclass(frozen=True)
class Objection:
    """A reason why the work cannot pass as it is."""

    summary: str
    """One line for the user. It becomes the reason in the report if the run ends over it."""
    feedback: str
    """Markdown for the author, under a `##` heading: what is wrong, and what to do about it."""
    signature: object = None
    """What stall detection compares, by its repr, in place of the summary. Give one if the wording can vary."""


@dataclass(frozen=True)
class ConcernKind:
    """The texts that go with all concerns of one kind."""

    label: str
    """Starts the warning that the user sees, such as "Test guard"."""
    review_heading: str
    review_rule: str
    """Tells the reviewer when to put such a file into `justified_test_changes`."""
    feedback_heading: str
    advice: str
    """Tells the author what to do with files that the reviewer did not justify."""


@dataclass(frozen=True)
class Concern:
    """A file whose change passes only if the reviewer justifies it."""

    kind: ConcernKind
    path: str
    reason: str


@dataclass(frozen=True)
class Findings:
    """What one gate step found. `Findings()` lets the work pass."""

    objection: Objection | None = None
    concerns: Sequence[Concern] = ()
    for_reviewer: str = ""
    """Markdown for the reviewer's brief, under a `#` heading. It does not hold the work up."""
    pages: Sequence[PageReport] = ()
    proof: Proof | None = None
    why_unproven: str = ""
    """Set by the proof step if it found no witness."""
    request: Objection | None = None
    """A request for a witness that waits for the review, since the reviewer may refuse the change for another cause."""
    asks_for_test: bool = False
    """The objection is the one request for a witness that an author gets."""
    review: ReviewReport | None = None
    justifications: Mapping[str, str] = field(default_factory=dict)
    """By path, why the reviewer accepts a concern. Only the review step sets this and `review`."""
