"""The state of one run, rebuilt by replaying its journal."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from omc.core.redact import MASK, PLACEHOLDER
from omc.core.text import one_line, some
from omc.engine.decisions import DecisionLog
from omc.engine.finding_list import FindingList
from omc.engine.result import (
    AttemptReport,
    AuthorSummary,
    EventKind,
    Evidence,
    Experiment,
    Status,
    TaskReport,
    TaskStatus,
)
from omc.engine.spec import FollowUp, PastReview, Snapshot, Spec
from omc.engine.steps import Flow, Halt, do
from omc.plans.plan import Plan, Task
from omc.toolchains.model import Package


def task_title(task: Task) -> str:
    return one_line(PLACEHOLDER.sub(MASK, task.description))


@dataclass
class RunState:
    spec: Spec
    snapshot: Snapshot
    """The run's current work."""
    plan: Plan | None = None
    stage: str = ""
    iteration: int = 0
    halts: int = 0
    """How often the run has halted. The user may have fixed something meanwhile, so each halt outdates the evidence."""
    requirements: str = ""
    plan_file: str | None = None
    answer: str = ""
    answer_file: str | None = None
    experiments: list[Experiment] = field(default_factory=list)
    tasks: dict[str, TaskReport] = field(default_factory=dict)
    attempts: dict[int, AttemptReport] = field(default_factory=dict)
    evidence: Evidence | None = None
    findings: FindingList = field(default_factory=FindingList)
    last_review: PastReview | None = None
    summaries: list[AuthorSummary] = field(default_factory=list)
    authors_packages: tuple[Package, ...] = ()
    """The packages that were set up for the last turn of an author."""
    excused: set[str] = field(default_factory=set)
    """Tests that failed at the start, and may go on failing."""
    last_problem: str = ""
    """Why another round is needed."""
    made_by_checks: set[str] = field(default_factory=set)
    """Files that running the checks creates."""
    notes: list[str] = field(default_factory=list)
    steering: list[str] = field(default_factory=list)
    """What the user has said since the goal."""
    messages_taken: set[int] = field(default_factory=set)
    """The numbers of the user's messages that `steering` holds."""
    messages_of_task: dict[str, set[int]] = field(default_factory=dict)
    """The numbers of those that each task's author has been given."""
    questions: list[str] = field(default_factory=list)
    """What agents asked, where the user has answered. These are not the user's words."""
    named_pages: list[str] = field(default_factory=list)
    """The pages that authors have asked to have loaded."""
    denials: list[str] = field(default_factory=list)
    events: list[tuple[EventKind, str]] = field(default_factory=list)
    """Progress that the driver has not yet shown to the user."""
    decisions: DecisionLog = field(default_factory=DecisionLog)
    _names: Counter[str] = field(default_factory=Counter)

    def restore(self, earlier: FollowUp) -> None:
        """Takes over what the run knew before the user's reply."""
        self.iteration = earlier.iteration
        self.steering += earlier.steering
        self.questions += earlier.questions
        self.messages_taken.update(earlier.messages_taken)
        self.messages_of_task[""] = set(earlier.messages_taken)
        self.findings = FindingList(earlier.findings)
        self.summaries += earlier.summaries
        self.made_by_checks.update(earlier.made_by_checks)
        self.excused.update(earlier.excused)
        self.named_pages += earlier.named_pages
        self.authors_packages = earlier.packages
        self.requirements = earlier.requirements
        self.plan = earlier.plan
        self.tasks = {task.id: task for task in earlier.tasks}
        self.attempts = {attempt.number: attempt for attempt in earlier.attempts}

    @property
    def last_round(self) -> int:
        """The round after which the run fails, unless a resume grants more."""
        return (self.spec.follow_up.iteration if self.spec.follow_up else 0) + self.spec.config.max_iterations

    def next_step_name(self, kind: str) -> str:
        """A new name such as `author-2`, for a step that has to be done again even if its input is the same."""
        self._names[kind] += 1
        return f"{kind}-{self._names[kind]}"

    def say(self, kind: EventKind, text: str) -> None:
        """Shows the user a line of progress."""
        self.events.append((kind, text))

    def note(self, text: str, kind: EventKind = "warning") -> None:
        """Shows the user a line of progress, once, and keeps it for the report."""
        if text not in self.notes:
            self.notes.append(text)
            self.say(kind, text)

    def take_answer(self, question: str, answer: str) -> None:
        """Keeps the user's answer to an agent's question, for all later briefs."""
        if answer:
            self.questions.append(question)
            self.steering.append(f"In answer to question {len(self.questions)}:\n{answer}")

    def take_messages(self, messages: Mapping[int, str]) -> bool:
        """Keeps the user's messages for all later briefs, and returns whether any of them is new."""
        new = [text for number, text in messages.items() if number not in self.messages_taken]
        self.messages_taken.update(messages)
        if new:
            self.steering.append("\n".join(new))
        return bool(new)

    def left_out(self) -> tuple[str, ...]:
        """The files to leave out of snapshots: those that checks create, unless the user or the plan names them."""
        if not self.made_by_checks:
            return ()
        requests = [self.spec.goal, *self.steering]
        for task in self.plan.tasks if self.plan else []:
            requests += [task.description, *task.files]
        asked_for = "\n".join(requests)
        return tuple(sorted(path for path in self.made_by_checks if path not in asked_for))

    def enter(self, stage: str) -> None:
        self.stage = stage
        self.say("stage", stage)

    def adopt(self, plan: Plan) -> None:
        """Makes this the run's plan, with all of its tasks pending."""
        self.plan = plan
        if plan.done:
            self.note(f"Done already, by the plan: task {some(plan.done_ids)}.", "info")
        self.tasks = {
            task.id: TaskReport(id=task.id, status="pending", title=task_title(task), needs=tuple(task.needs))
            for task in plan.tasks
        }

    def mark(self, task: str, status: TaskStatus) -> None:
        self.tasks[task] = self.tasks[task].model_copy(update={"status": status})

    def halt(self, status: Status, reason: str, until: float | None = None, is_question: bool = False) -> Flow[str]:
        """Ends the run for now. A resume goes on from here, and the user's answer is then returned."""
        name = self.next_step_name("halt")
        answer = yield from do(Halt(name=name, status=status, reason=reason, until=until, is_question=is_question))
        self.halts += 1
        return answer.text
