"""What a workflow has come to know so far. Replaying the journal builds it anew."""

from collections import Counter
from dataclasses import dataclass, field

from omc.core.redact import MASK, PLACEHOLDER
from omc.core.text import one_line
from omc.engine.result import EventKind, Evidence, Experiment, Status, TaskReport, TaskStatus
from omc.engine.spec import Snapshot, Spec
from omc.engine.steps import Flow, Halt, do
from omc.plans.plan import Plan, Task


def title_of(task: Task) -> str:
    return one_line(PLACEHOLDER.sub(MASK, task.description))


@dataclass
class RunState:
    spec: Spec
    snapshot: Snapshot
    plan: Plan | None = None
    stage: str = ""
    iteration: int = 0
    epoch: int = 0
    """How often the run has halted. Whatever the user mended meanwhile, older evidence knows nothing of it."""
    requirements: str = ""
    plan_file: str | None = None
    answer: str = ""
    answer_file: str | None = None
    experiments: list[Experiment] = field(default_factory=list)
    tasks: dict[str, TaskReport] = field(default_factory=dict)
    evidence: Evidence | None = None
    trouble: str = ""
    """Why another round is needed."""
    made_by_checks: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    steering: list[str] = field(default_factory=list)
    """What the user has said since the goal."""
    questions: list[str] = field(default_factory=list)
    """What agents asked, where the user has answered. These are not the user's words."""
    denials: list[str] = field(default_factory=list)
    events: list[tuple[EventKind, str]] = field(default_factory=list)
    _names: Counter[str] = field(default_factory=Counter)

    def name(self, kind: str) -> str:
        """For a step that has to be done again even if its input is the same."""
        self._names[kind] += 1
        return f"{kind}-{self._names[kind]}"

    def say(self, kind: EventKind, text: str) -> None:
        self.events.append((kind, text))

    def note(self, text: str, kind: EventKind = "warning") -> None:
        """Says it now, and again in the report."""
        if text not in self.notes:
            self.notes.append(text)
            self.say(kind, text)

    def take_answer(self, question: str, answer: str) -> None:
        if answer:
            self.questions.append(question)
            self.steering.append(f"In answer to question {len(self.questions)}:\n{answer}")

    def left_out(self) -> tuple[str, ...]:
        """Files that the checks make are not the author's work, unless someone asked for them."""
        tasks = self.plan.tasks if self.plan and self.made_by_checks else ()
        asked = "\n".join(
            [self.spec.goal, *self.steering, *(text for t in tasks for text in (t.description, *t.files))]
        )
        return tuple(sorted(path for path in self.made_by_checks if path not in asked))

    def enter(self, stage: str) -> None:
        self.stage = stage
        self.say("stage", stage)

    def adopt(self, plan: Plan) -> None:
        self.plan = plan
        self.tasks = {
            task.id: TaskReport(id=task.id, status="pending", title=title_of(task), needs=tuple(task.needs))
            for task in plan.tasks
        }

    def mark(self, task: str, status: TaskStatus) -> None:
        self.tasks[task] = self.tasks[task].model_copy(update={"status": status})

    def halt(self, status: Status, reason: str, until: float | None = None) -> Flow[str]:
        """Ends the run for now. A resume goes on from here, with the user's answer."""
        answer = yield from do(Halt(name=self.name("halt"), status=status, reason=reason, until=until))
        self.epoch += 1
        return answer.text
