"""All that a run needs to know, frozen when it starts."""

from typing import Any

from omc.agents.instructions import Instructions
from omc.agents.roster import Role
from omc.config.schema import Config
from omc.core.record import Record
from omc.engine.result import TURN_STAGE, AttemptReport, AuthorSummary, NumberedFinding, TaskReport
from omc.plans.plan import Plan
from omc.project.place import Place
from omc.toolchains.model import Check, Package


class Snapshot(Record):
    commit: str
    tree: str


class Limits(Record):
    """Limits on the whole run's totals. A resume may raise them."""

    max_iterations: int
    max_cost: float | None = None
    max_time: float | None = None


class Research(Record):
    """The settings of an autoresearch run."""

    evaluator: str
    cwd: str
    minimize: bool
    seconds: float
    experiments: int


class RemoteTasks(Record):
    """Where a team's tasks are done, if not on this machine."""

    backend: str
    """The name of a `TaskBackend`."""
    settings: dict[str, Any]
    """That backend's settings. They are stored, so they hold no secret."""


class Restart(Record):
    """What a run had finished when its journal could not be replayed, and its workflow was started again."""

    note: str
    requirements: str = ""
    plan: Plan | None = None
    """The plan as the planner gave it, before its unsafe checks were taken out."""
    landed: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    """What the user said when the run had stopped."""


class PastReview(Record):
    """A reviewer's answer on the whole change."""

    tree: str
    answer: dict[str, Any]
    worker: str
    model: str | None = None
    replies_heard: int = 0
    """How much of what the user has said was in its brief."""


class FollowUp(Record):
    """The user's latest reply to a run that had a result, and what the run knew by then. Its journal begins anew."""

    request: str = ""
    """What the author is asked for. Without it the files are only judged, as after a waiver or `omc open`."""
    details: str = ""
    """Data that goes with the request, such as a log. It is not the user's words, so only the author gets it."""
    start: Snapshot
    """The work that it goes on from."""
    approved: str | None = None
    """The last commit that the reviewer approved."""
    standing_review: PastReview | None = None
    """The last review, if nothing but waivers has come since, so that it need not be paid for again."""
    repeats_workflow: bool = False
    """The run writes no code, so its own workflow runs again with the reply."""
    iteration: int = 0
    conversation: str | None = None
    steering: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()
    messages_taken: tuple[int, ...] = ()
    requirements: str = ""
    plan: Plan | None = None
    tasks: tuple[TaskReport, ...] = ()
    attempts: tuple[AttemptReport, ...] = ()
    findings: tuple[NumberedFinding, ...] = ()
    summaries: tuple[AuthorSummary, ...] = ()
    made_by_checks: tuple[str, ...] = ()
    excused: tuple[str, ...] = ()
    named_pages: tuple[str, ...] = ()
    packages: tuple[Package, ...] = ()


class Published(Record):
    """How a run's work stands to the branch of its pull request."""

    work: str
    """A commit of the run's own history. On the run's branch, `parents` take its place."""
    parents: tuple[str, ...]
    """What the next commit for the pull request builds on: its head, and the base's tip if that has been merged in."""
    is_pushed: bool = False
    had_conflicts: bool = False


class Spec(Record):
    id: str
    goal: str
    """Each secret in it is replaced by a placeholder, as in the plan, the acceptance checks and the instructions."""
    secrets: dict[str, str] = {}
    """What those placeholders stand for, until the run is stored. From then on `as_typed.kept` has them."""
    goal_is_stated: bool = True
    commit_subjects: str = ""
    """The commit subjects of a change that is verified with no goal. They are its author's words, not the user's."""
    workflow: str
    stages: tuple[str, ...]
    place: Place
    base: Snapshot
    uncommitted: tuple[str, ...] = ()
    """The user's files that the base commit holds beyond their HEAD."""
    tracked: str | None = None
    """The commit that the run's branch starts from: the base, without the private files."""
    private: tuple[str, ...] = ()
    """Files whose content in the base git would not commit: untracked, skip-worktree, or in a nested repository."""
    nested: tuple[str, ...] = ()
    """The folders of nested repositories, each with a final slash."""
    head: str | None = None
    """The branch that was checked out at the start, or the commit if there was none."""
    origin: str | None = None
    """The first run of the chain that this one goes on from."""
    ignored: tuple[str, ...] = ()
    """What git ignored in the user's own checkout. It stays out of snapshots, whatever becomes of .gitignore."""
    config: Config
    roles: dict[str, Role]
    """The role for each part in the run. A part is `author`, a team member, or the name of a role."""
    fallback_reviewers: tuple[str, ...] = ()
    """Where omc chose the reviewer: the workers that take over, in this order, if that one cannot work."""
    instructions: Instructions = Instructions()
    trusted: bool = False
    lifts_cost_limit: bool = False
    """The user asked for no cost limit, so a resume on an API key sets none either."""
    needs_costs: bool = False
    """The user set a cost limit, for this run or the one that started it, so a turn of unknown cost stops it."""
    checks: tuple[Check, ...] | None = None
    """The checks that the user named. With None, they are detected."""
    allow_failing: tuple[str, ...] = ()
    plan: Plan | None = None
    plan_is_unclear: bool = False
    """The goal holds a plan file, which the planner has to turn into tasks."""
    subject: Snapshot | None = None
    """Work that exists already, and is only to be judged."""
    acceptance: tuple[Check, ...] = ()
    """Checks that the goal itself lists."""
    host: str | None = None
    """The host whose own model is the author."""
    began_in_host: bool = False
    """The run had a host, and has been resumed without it."""
    background: str = ""
    """What was said in the host's conversation before the run."""
    start: Snapshot | None = None
    """Work to go on from: another run's, or its own after a restart."""
    restart: Restart | None = None
    follow_up: FollowUp | None = None
    published: Published | None = None
    earlier_bases: tuple[str, ...] = ()
    """The base commits that the run had before it was moved for its pull request."""
    members: tuple[str, ...] = ()
    """The parts that a team's workers play."""
    remote_tasks: RemoteTasks | None = None
    research: Research | None = None
    attachments: tuple[str, ...] = ()
    """Folders outside the project that agents may read."""
    parent: str | None = None
    """The run that started this one, and whose cost limit covers it."""
    conversation: str = ""
    """The host's conversation that asked for it."""
    knowledge: str = ""
    """Preferences, skills and notes that bear on the goal. Only authors are shown them."""
    fresh: bool = False
    in_place: bool = False
    apply: bool = False

    @property
    def works_in_host_checkout(self) -> bool:
        """Whether the work is in the checkout of a host's conversation, and stays there."""
        return bool(self.host and (self.in_place or self.subject))

    @property
    def is_turn(self) -> bool:
        """Whether the run gates one turn of a host's conversation, which no keyword asked for."""
        return self.stages[:1] == (TURN_STAGE,)

    @property
    def first_snapshot(self) -> Snapshot:
        """The run's work before the first step of its present journal."""
        if self.follow_up and not (self.restart and self.start):
            return self.follow_up.start
        return self.start or self.base

    @property
    def landed_before_restart(self) -> tuple[str, ...]:
        return self.restart.landed if self.restart else ()
