"""A run as users see it. The fields are a public contract."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from omc.core.record import Record
from omc.engine.pages import PageReport
from omc.models.token_use import TokenUse

Status = Literal[
    "verified",
    "reviewed",
    "checked",
    "done",
    "failed",
    "blocked",
    "unverified",
    "paused",
    "cancelled",
    "running",
    "interrupted",
]
APPROVED: tuple[Status, ...] = ("verified", "reviewed")
TURN_STAGE = "turn"
"""The first stage of a run that gates one turn of a host's conversation."""
EXIT_CODES: dict[Status, int] = {
    "verified": 0,
    "reviewed": 0,
    "checked": 0,
    "done": 0,
    "failed": 1,
    "interrupted": 1,
    "running": 1,
    "blocked": 3,
    "unverified": 4,
    "paused": 5,
    "cancelled": 130,
}
Lowered = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


# No docstring, since it would become a part of the schema that reviewers are sent.
class Finding(Record):
    severity: Annotated[str, Lowered] = Field(default="major", description="blocker, major or minor")
    path: str | None = None
    line: int | str | None = None
    summary: str = ""

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.path and self.line else self.path or ""

    def __str__(self) -> str:
        where = f"{self.place}: " if self.place else ""
        return f"[{self.severity}] {where}{self.summary}"


FindingState = Literal["open", "disputed", "noted", "resolved", "withdrawn", "waived"]
"""open: it holds the work up. disputed: the same, and the author says that it is wrong. noted: it holds nothing up.
resolved: a later review did not raise it again. withdrawn: the same, after a dispute. waived: the user overruled it."""


class NumberedFinding(Finding):
    """A reviewer's finding, under the number that it has for the whole run."""

    number: int = 0
    state: FindingState = "open"
    dispute: str = ""
    """Why the author thinks that it is wrong."""
    waiver: str = ""
    """Why the user overruled it."""

    @property
    def holds_up(self) -> bool:
        return self.state in ("open", "disputed")

    @property
    def is_closed(self) -> bool:
        return self.state in ("resolved", "withdrawn", "waived")

    def __str__(self) -> str:
        return f"Finding {self.number} {super().__str__()}" if self.number else super().__str__()


class AuthorSummary(Record):
    """What an author said at the end of a turn. Nobody has checked it."""

    text: str
    iteration: int = 0
    task: str = ""


class CheckReport(Record):
    command: str
    passed: bool
    cwd: str = ""
    kind: str = "test"
    summary: str = ""
    log: str = ""
    flaky: tuple[str, ...] = ()
    excused: tuple[str, ...] = ()
    source: str = ""
    """Where the project has written the command down, if it has."""


class TestChange(Record):
    """A file whose change passes only with the reviewer's justification."""

    path: str
    concern: str
    justification: str | None = None


# No docstring, for the same reason.
class NoNewTest(Record):
    kind: Annotated[Literal["untestable", "refactor"], Lowered]
    reason: str = Field(description="Why no test can fail without this change.")


class ReviewReport(Record):
    approved: bool
    worker: str
    model: str | None = None
    findings: tuple[NumberedFinding, ...] = ()
    no_new_test: NoNewTest | None = None

    @property
    def waived(self) -> list[int]:
        """The numbers of those that the user has overruled."""
        return [finding.number for finding in self.findings if finding.state == "waived"]

    @property
    def standing_findings(self) -> list[NumberedFinding]:
        """Those that the user has not waived."""
        return [finding for finding in self.findings if finding.state != "waived"]


class Survivor(Record):
    """A mutant that the witness did not notice."""

    path: str
    line: int
    change: str


class Mutants(Record):
    killed: int = 0
    survived: tuple[Survivor, ...] = ()


class Proof(Record):
    """The witness: something that omc ran, and that depends on the change."""

    kind: Literal["fixed", "new-test", "stronger-tests", "covered"]
    tests: tuple[str, ...]
    """The ids of the tests, or the check's command where its runner names none."""
    mutants: Mutants = Mutants()
    summary: str = ""
    """The same in plain words."""


class Evidence(Record):
    """What the gate found on one commit."""

    commit: str
    checks: tuple[CheckReport, ...]
    test_changes: tuple[TestChange, ...]
    review: ReviewReport | None
    proof: Proof | None = None
    pages: tuple[PageReport, ...] = ()


TaskStatus = Literal["pending", "running", "merging", "landed", "done", "failed", "blocked", "skipped", "stopped"]


class TaskReport(Record):
    id: str
    status: TaskStatus
    title: str = ""
    needs: tuple[str, ...] = ()
    worker: str | None = None
    reason: str = ""
    commit: str | None = None
    """The task's work, for as long as it has not landed."""


AttemptStatus = Literal["running", "passed", "unproven", "failed", "blocked"]
"""How far an attempt got before any review. unproven: the checks pass, but it has no witness."""
CrossResult = Literal["passed", "failed", "not loaded"]


class AttemptReport(Record):
    """One of the independent attempts of `--attempts`."""

    number: int
    worker: str
    status: AttemptStatus = "running"
    is_chosen: bool = False
    model: str | None = None
    reason: str = ""
    commit: str | None = None
    changed_lines: int = 0
    """Outside the tests."""
    on_tests_of: dict[int, CrossResult] = {}
    """What the new tests of each other attempt gave on this one's code."""
    summaries: tuple[AuthorSummary, ...] = ()


class Experiment(Record):
    idea: str
    score: float | None
    kept: bool
    reason: str = ""

    def __str__(self) -> str:
        score = "" if self.score is None else f" at {self.score:g}"
        return f"kept{score}: {self.idea}" if self.kept else f"dropped{score}, since {self.reason}: {self.idea}"


class RunResult(Record):
    id: str
    workflow: str
    status: Status
    reason: str = ""
    goal: str
    stage: str = ""
    branch: str | None = None
    commit: str | None = None
    checked_commit: str | None = None
    """The commit that was checked and reviewed."""
    approved_commit: str | None = None
    """The last commit that passed the gate before the latest reply."""
    base: str
    uncommitted: tuple[str, ...] = ()
    not_on_branch: tuple[str, ...] = ()
    """The user's files that the run saw and its branch leaves out, such as untracked ones."""
    no_longer_tracked: tuple[str, ...] = ()
    """Files that the run took out of git and did not delete."""
    changed_files: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    """Files in the worktree that git ignores or the checks make."""
    iterations: int = 0
    cost_usd: float | None = None
    tokens: dict[str, TokenUse] = {}
    """By role, for each worker that reports them."""
    seconds: float = 0
    checks: tuple[CheckReport, ...] = ()
    test_changes: tuple[TestChange, ...] = ()
    review: ReviewReport | None = None
    findings: tuple[NumberedFinding, ...] = ()
    """Those of all its reviews, with what became of each."""
    summaries: tuple[AuthorSummary, ...] = ()
    replies: tuple[str, ...] = ()
    """What the user has said since the goal."""
    proof: Proof | None = None
    proof_required: bool = False
    """Whether `reviewed` is not enough for this run."""
    pages: tuple[PageReport, ...] = ()
    tasks: tuple[TaskReport, ...] = ()
    attempts: tuple[AttemptReport, ...] = ()
    denials: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    plan_file: str | None = None
    answer: str = ""
    answer_file: str | None = None
    experiments: tuple[Experiment, ...] = ()
    resumes_at: float | None = None
    ran_to_end: bool = False
    """Whether its workflow has no step left, so that a resume would end the same way."""
    workspace: str
    worktree: str | None = None
    applied: bool = False
    apply_error: str | None = None
    pull_request: str | None = None
    """The address of the pull request that `omc pr` has opened."""
    created: str

    @model_validator(mode="before")
    @classmethod
    def _number_stored_findings(cls, fields: Any) -> Any:
        """Format 1 stored only the last review's findings, without numbers."""
        review = fields.get("review") if isinstance(fields, dict) and "findings" not in fields else None
        if not isinstance(review, dict):
            return fields
        state = "noted" if review["approved"] else "open"
        found = [{**each, "number": number, "state": state} for number, each in enumerate(review["findings"], 1)]
        return {**fields, "findings": found, "review": {**review, "findings": found}}

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    @property
    def is_approved(self) -> bool:
        """Whether its change passed the gate, so that it can be applied."""
        return self.status in APPROVED

    @property
    def is_judged(self) -> bool:
        """Whether its workflow came to its end with no objection."""
        return self.is_approved or self.status in ("checked", "unverified", "done")

    @property
    def is_accepted(self) -> bool:
        """Whether its change is as good as was asked for, so that it may be applied with nobody looking."""
        return self.status == "verified" or (self.status == "reviewed" and not self.proof_required)

    @property
    def exit_code(self) -> int:
        if self.status == "reviewed" and self.proof_required:
            return EXIT_CODES["unverified"]
        return 1 if self.apply_error else EXIT_CODES[self.status]

    def with_tasks_stopped(self) -> "RunResult":
        """Marks the tasks that were at work as stopped, unless the run is running."""
        if self.status == "running":
            return self
        tasks = (
            task.model_copy(update={"status": "stopped"}) if task.status in ("running", "merging") else task
            for task in self.tasks
        )
        return self.model_copy(update={"tasks": tuple(tasks)})


EventKind = Literal["started", "stage", "step", "activity", "info", "passed", "failed", "warning", "finished"]


class Event(Record):
    """Something that happened in a run. An `activity` is what an agent is doing just now."""

    kind: EventKind
    text: str
    run_id: str = ""
    task: str = ""
    stage: str = ""
    iteration: int = 0
    cost_usd: float | None = None
