"""What omc needs of a forge such as GitHub, and the values that it gets from one. No method merges or closes."""

from dataclasses import dataclass
from typing import Literal, Protocol

from omc.pull_requests.forges.client import ApiClient

JobState = Literal["passed", "failed", "running", "stopped"]
"""`stopped`: it was cancelled, waits for a person, or its machine failed. No change of the code would mend that."""


@dataclass(frozen=True)
class Repository:
    path: str
    """Such as `owner/name`, as the forge spells it today."""
    can_push: bool
    forked_from: tuple[str, ...] = ()
    template: str = ""
    """A template for descriptions that is kept in the forge's settings."""


@dataclass(frozen=True)
class Proposal:
    """A pull request that is to be opened."""

    source: str
    """The repository that holds the branch."""
    branch: str
    base_branch: str
    title: str
    body: str
    is_draft: bool


@dataclass(frozen=True)
class PullRequest:
    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    head: str
    base_branch: str
    body: str
    has_conflict: bool


@dataclass(frozen=True)
class Job:
    """A CI job, or a status that another service has reported."""

    name: str
    state: JobState
    summary: str = ""
    log_path: str = ""
    """Where the API serves its log, if it does."""


@dataclass(frozen=True)
class Comment:
    key: str
    """Unique within the pull request."""
    author: str
    text: str
    is_bot: bool = False
    place: str = ""
    """The file and line that it is about."""
    context: str = ""
    """The lines that it is about, and what was said before it in its thread, by anyone."""
    thread: str = ""


class Forge(Protocol):
    """One repository on a forge."""

    max_body_length: int

    def __init__(self, client: ApiClient, path: str) -> None: ...

    def user(self) -> str:
        """The name under which the user is logged in."""

    def repository(self) -> Repository: ...

    def find(self, source: str, branch: str) -> PullRequest | None:
        """The open pull request from that repository's branch, if there is one."""

    def create(self, proposal: Proposal) -> PullRequest: ...

    def get(self, number: int) -> PullRequest: ...

    def set_body(self, number: int, body: str) -> None: ...

    def jobs(self, pull: PullRequest) -> list[Job]:
        """The latest attempt at each job for the pull request's head."""

    def jobs_of_commit(self, commit: str) -> list[Job]: ...

    def log(self, job: Job) -> str:
        """The job's output, or nothing if the forge does not have it."""

    def comments(self, number: int) -> list[Comment]:
        """All that people have published: on lines, in reviews and in the conversation. An approval is no comment."""

    def resolved_threads(self, number: int) -> set[str]: ...

    def can_write(self, author: str, number: int) -> bool:
        """Whether a commenter is a person who is known to have write access to the repository."""

    def add_comment(self, number: int, body: str) -> None: ...
