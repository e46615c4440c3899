"""Journal steps: the things that a workflow can ask for. It is a generator that yields them and is sent the results."""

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
    """A request for one action, which `execution/executor.py` carries out."""

    gives: ClassVar[type[Record]]
    """The type of its result."""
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
"""A workflow or a part of one. If it yields several steps at once, it is sent the first to end, with its result."""


def do(step: Step[R]) -> Flow[R]:
    """Asks for a step, with a typed result: `result = yield from do(step)`."""
    result: R = yield step
    return result


class TextResult(Record):
    text: str = ""


class TakeSnapshot(Step[Snapshot]):
    """Commits the author's files as they are now."""

    gives = Snapshot
    left_out: tuple[str, ...] = ()
    """Files that checks make, which are not the author's work."""


class RestoreFiles(Step[Snapshot]):
    """Takes the author's files back to an earlier snapshot, and commits them."""

    gives = Snapshot
    present: Snapshot
    earlier: Snapshot
    left_out: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        return self.earlier.commit


class AskAgent(Step[Reply]):
    """One turn of an agent."""

    gives: ClassVar[type[Reply]] = Reply
    part: str
    """Who is asked: a key of `Spec.roles`."""
    brief: str
    commit: str
    """What a read-only role looks at, or the last snapshot of the author's work."""
    answer: Literal["review", "plan", "recipe", "wrong tests"] | None = None
    """The kind of structured answer that is asked for, if any."""
    conversation: str | None = None
    follow_up: str | None = None
    """What is sent in place of the whole brief, if the conversation can be continued."""
    packages: tuple[Package, ...] = ()
    checks: tuple[Check, ...] = ()
    iteration: int = 0
    """The round that `max_iterations` is compared with, or 0 if the turn is not counted."""
    tiers_up: int = 0
    """How many tiers above the role's own its model is taken from."""
    task: str = ""
    timeout: float | None = None
    known_messages: tuple[int, ...] = ()
    """The numbers of the user's messages that the agent has already, in its brief or its conversation."""

    @property
    def subject(self) -> str:
        return f"{self.commit} {self.task}".strip()


class Work(Reply):
    """An agent's reply to a task, with the commit that holds its files."""

    commit: str
    tree: str


class DoTask(AskAgent):
    """A turn in a checkout of its own. It starts from the files of `commit`, and gives one commit on top of `onto`."""

    gives = Work
    onto: str
    is_whole_goal: bool = False
    """Its commit may be delivered as it is, so it is named after the goal."""
    left_out: tuple[str, ...] = ()


class MoveHead(Step[Snapshot]):
    """Makes the snapshot the run's work."""

    gives = Snapshot
    snapshot: Snapshot
    tasks: tuple[str, ...] = ()
    """The tasks whose work the snapshot holds. Their own refs are deleted."""

    @property
    def subject(self) -> str:
        return self.snapshot.commit


class Clock(Record):
    seconds: float


class ReadClock(Step[Clock]):
    """Reads how long the run has worked so far."""

    gives = Clock


class Messages(Record):
    by_number: dict[int, str] = {}


class ReadInbox(Step[Messages]):
    """Reads all messages that the user has sent to the run's agents."""

    gives = Messages


class SaveDocument(Step[TextResult]):
    """Writes a markdown file, and gives its path."""

    gives = TextResult
    text: str
    folder: str | None
    """A folder under the project's `.omc`. Without one, the file is kept with the run's logs."""


def save_document(text: str, folder: str | None) -> Flow[str]:
    """Asks for a `SaveDocument`, and returns the file's path."""
    saved = yield from do(SaveDocument(name="save", text=text, folder=folder))
    return saved.text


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
    is_question: bool = False
    """Whether the workflow passes the answer on. Otherwise the agents get it as a message."""


class Outcome(Record):
    """How a run ends."""

    status: Status
    reason: str
    resumes_at: float | None = None


class Refused(Exception):
    """The run cannot work as it was requested, such as with a check that cannot run. No model has been paid yet."""
