"""Turns what has happened on a pull request into the words of one reply, and that reply's result into a comment."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from omc.core.text import clip, code_span, plain, some
from omc.engine.result import RunResult
from omc.pull_requests.forges.contract import Comment
from omc.pull_requests.public_text import without_private_details, without_side_effects
from omc.pull_requests.state import Round
from omc.turns.brief_parts import paragraphs, quoted

OWN_MARK = "<!-- omc:"
MAX_COMMENT_LENGTH = 4000
MAX_COMMENTS_LENGTH = 12_000
MAX_LOGS = 4
MAX_LOG_LENGTH = 7000
MAX_CONTEXT_LENGTH = 1000
MAX_ANSWER_LENGTH = 4000
LOG_NOISE = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z (?:\d\d[OE]\+? ?)?|section_(?:start|end):\d+:\S*", re.M)
END_OF_FAILED_STEP = re.compile(r"^##\[error\].*|^ERROR: Job failed.*", re.M)
ON_JOBS = (
    "Their output is in the data below. Mend the cause if it lies in this change. If it does not, as with an outage, a "
    "missing secret or an unrelated flaky test, change nothing and say so. Never switch a job or a test off."
)
ON_COMMENTS = (
    "People with write access have commented. Make the changes that they ask for in this project's files. Answer a "
    "question, or say why you disagree, in your last message, which is posted on the pull request."
)


@dataclass(frozen=True)
class News:
    """What the author has to deal with."""

    comments: Sequence[Comment] = ()
    logs: Mapping[str, str] = field(default_factory=dict)
    """The output of each CI job that failed."""
    refusal: str = ""
    """What one of the user's hooks printed when it refused the commit."""

    def __bool__(self) -> bool:
        return bool(self.comments or self.logs or self.refusal)

    @property
    def subject(self) -> str:
        if self.comments:
            return "Address review comments"
        return f"Fix the failing {some(self.logs, 1)} job" if self.logs else "Satisfy the git hooks"

    @property
    def request(self) -> str:
        """What author and reviewer both get. It holds no text of anyone who cannot write to the repository."""
        jobs = f"These CI jobs failed: {some((code_span(name, 80) for name in self.logs), 20)}. {ON_JOBS}"
        said = [f"{_who_and_where(each)} wrote:\n{quoted(_text(each))}" for each in self.comments]
        return paragraphs(
            jobs if self.logs else "",
            paragraphs(ON_COMMENTS, *said) if said else "",
            self.refusal and "A git hook refused the commit. Its output is in the data below. Mend what it finds.",
        )

    @property
    def details(self) -> str:
        """What only the author gets, as data."""
        logs = [f"=== Output of the job {name}\n{log}" for name, log in list(self.logs.items())[:MAX_LOGS]]
        contexts = [
            f"=== Above the comment of {_who_and_where(each)}\n{each.context[-MAX_CONTEXT_LENGTH:]}"
            for each in self.comments
            if each.context
        ]
        return paragraphs(*logs, self.refusal and f"=== Output of the hook\n{self.refusal}", *contexts)


def first_that_fit(comments: Sequence[Comment]) -> list[Comment]:
    """As many as one reply can hold. The others go into the next."""
    taken: list[Comment] = []
    length = 0
    for comment in comments:
        length += len(_who_and_where(comment) + quoted(_text(comment))) + 20
        if taken and length > MAX_COMMENTS_LENGTH:
            break
        taken.append(comment)
    return taken


def excerpt_of(log: str) -> str:
    """The part of a job's output that leads up to its last error, without colours, times and the clean-up after it."""
    text = LOG_NOISE.sub("", plain(log[-2_000_000:]))
    ends = [found.end() for found in END_OF_FAILED_STEP.finditer(text)]
    text = text[: ends[-1]] if ends else text
    return text.strip() if len(text) <= MAX_LOG_LENGTH else "…" + text[-MAX_LOG_LENGTH:].rstrip()


def mark_of(run_id: str, round_number: int) -> str:
    return f"{OWN_MARK}answer {run_id} {round_number} -->"


def answer_to_comments(run: RunResult, finished: Round, has_changed: bool) -> str:
    """The comment that tells reviewers what became of theirs."""
    said = "\n\n".join(summary.text for summary in run.summaries if summary.iteration > finished.iteration)
    safe = without_side_effects(without_private_details(clip(said, MAX_ANSWER_LENGTH), Path(run.workspace)))
    outcome = f"pushed {run.commit}, which is {run.status}" if has_changed else "changed nothing"
    return paragraphs(
        f"omc gave the comments above to its agent, and {outcome}.", safe and "The agent says:", quoted(safe)
    )


def _who_and_where(comment: Comment) -> str:
    return f"{comment.author} on {code_span(comment.place)}" if comment.place else comment.author


def _text(comment: Comment) -> str:
    return clip(plain(comment.text).strip(), MAX_COMMENT_LENGTH)
