"""What a workflow can ask for. A workflow is a generator: it yields steps, and is sent their results."""

from collections.abc import Generator
from typing import Any, ClassVar, Generic, Literal, TypeVar

from omc.agents.workers.contract import Reply
from omc.core.record import Record
from omc.engine.result import Status
from omc.engine.spec import Snapshot
from omc.toolchains.model import Check, Package

R = TypeVar("R", bound=Record)
T = TypeVar("T")


class Step(Record, Generic[R]):
    gives: ClassVar[type[Record]]
    name: str

    @property
    def subject(self) -> str:
        """What it works on, such as a commit. A replay takes a stored result only for the same subject.

        It must hold no prose, and nothing else that another release or another environment could spell differently.
        """
        return ""


Pending = dict[str, Step[Any]]
"""Steps by their keys in the journal."""

Flow = Generator[Step[Any] | tuple[Step[Any], ...], Any, T]
"""A flow that yields several steps at once is sent the first of them to end, with its result."""


def do(step: Step[R]) -> Flow[R]:
    result: R = yield step
    return result


class TextResult(Record):
    text: str = ""


class TakeSnapshot(Step[Snapshot]):
    gives = Snapshot
    left_out: tuple[str, ...] = ()
    """Files that checks make, which are not the author's work."""


class AskAgent(Step[Reply]):
    gives: ClassVar[type[Reply]] = Reply
    part: str
    brief: str
    commit: str
    """What a read-only role looks at, or the last snapshot of the author's work."""
    answer: Literal["review", "plan"] | None = None
    conversation: str | None = None
    follow_up: str | None = None
    packages: tuple[Package, ...] = ()
    checks: tuple[Check, ...] = ()
    iteration: int = 0
    tiers_up: int = 0
    task: str = ""
    timeout: float | None = None

    @property
    def subject(self) -> str:
        return f"{self.commit} {self.task}".strip()


class Work(Reply):
    commit: str
    tree: str


class DoTask(AskAgent):
    """Do this from the files of `commit`, and give one commit on `onto`."""

    gives = Work
    onto: str
    left_out: tuple[str, ...] = ()


class MoveHead(Step[Snapshot]):
    """Makes the snapshot the run's work."""

    gives = Snapshot
    snapshot: Snapshot
    tasks: tuple[str, ...] = ()
    """Those whose work it holds, and which so need no ref of their own any more."""

    @property
    def subject(self) -> str:
        return self.snapshot.commit


class Clock(Record):
    seconds: float


class ReadClock(Step[Clock]):
    gives = Clock


class ReadInbox(Step[TextResult]):
    """All that the user has told the run's workers."""

    gives = TextResult


class SaveDocument(Step[TextResult]):
    gives = TextResult
    text: str
    folder: str | None
    """Under the project's `.omc`. Without one, it stays with the run's logs."""


class Confirm(Step[TextResult]):
    """A question for the user, if there is one at a terminal. The answer is `yes`, unless they say `no`."""

    gives = TextResult
    question: str


class Halt(Step[TextResult]):
    """Ends the run for now. Its result, the user's answer, is journalled by a resume."""

    gives = TextResult
    status: Status
    reason: str
    until: float | None = None


class Outcome(Record):
    status: Status
    reason: str
    resumes_at: float | None = None


class Refused(Exception):
    """The start snapshot shows that the run was asked for wrongly. No model has been paid."""
