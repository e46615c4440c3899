"""What a caller asks for. The CLI, the Python API, MCP tools, hooks and the dashboard all build these requests."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Literal, TypedDict

from omc.config.services import PAGE, PAGE_RULE
from omc.core.errors import UsageError
from omc.core.text import one_line
from omc.engine.spec import RemoteTasks

FLAG_NAMES = {"checks": "check", "more_checks": "check", "start_from": "from", "pages": "page"}


class SettingOverrides(TypedDict, total=False):
    """Options that override the setting of the same name. The config validates them, and ignores a None."""

    worker: str | None
    reviewer: str | None
    routing: str | None
    permissions: str | None
    pages: Sequence[str]
    require_proof: bool | None
    consensus: bool | None
    max_iterations: int | str | None
    max_cost: float | str | None
    max_time: float | str | None


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    """A request for a new run. A field without a description is the `omc run` option of that name."""

    kind: Literal["work", "verify", "question"] = "work"
    """`work` takes the task through a workflow, `verify` judges the present files, and `question` has `team` answer."""
    task: str = ""
    """What to do, what the change under `verify` is meant to do, or the question."""
    cwd: str | PathLike[str] = "."
    workflow: str | None = None
    plan: str | PathLike[str] | None = None
    base: str | None = None
    """For `verify`: the ref that the change is compared with."""
    start_from: str | None = None
    """The run whose work this one continues (`--from`)."""

    checks: Sequence[str] = ()
    """Commands that replace the project's checks."""
    more_checks: Sequence[str] = ()
    """Test commands that run as well as the project's checks. A model may give these, but never `checks`."""
    protect: Sequence[str] = ()
    allow_failing: Sequence[str] = ()
    require_proof: bool | None = None
    pages: Sequence[str] = ()
    consensus: bool | None = None
    evaluator: str | None = None
    minimize: bool | None = None

    attempts: int | str | None = None
    """How many independent attempts to make, or their workers, such as `claude,codex`."""
    team: str | None = None
    """The line-up, such as `2:codex,1:gemini`."""
    worker: str | None = None
    reviewer: str | None = None
    routing: str | None = None
    role: str | None = None
    category: str | None = None
    model: str | None = None
    permissions: str | None = None
    remote_tasks: RemoteTasks | None = None
    """Where a team's tasks are done, if not on this machine."""

    max_iterations: int | str | None = None
    max_cost: float | str | None = None
    max_time: float | str | None = None

    fresh: bool = False
    in_place: bool = False
    apply: bool = False
    use_knowledge: bool = True
    """Whether authors are given the user's preferences, skills and notes."""

    host: str | None = None
    """The host, such as `claude`, whose own conversation is the author."""
    conversation: str = ""
    """The conversation that delegated the task."""
    parent: str | None = None
    """The run whose cost limit also covers this one."""

    def __post_init__(self) -> None:
        for name in ("checks", "more_checks", "protect", "allow_failing", "pages"):
            object.__setattr__(self, name, _as_tuple(name, getattr(self, name)))
        if wrong := [page for page in self.pages if not PAGE.fullmatch(page)]:
            raise UsageError(f"--page {PAGE_RULE}, but is {one_line(wrong[0], 60)!r}.")

    @property
    def overrides(self) -> SettingOverrides:
        overrides = SettingOverrides(
            worker=self.worker,
            reviewer=self.reviewer,
            routing=self.routing,
            require_proof=self.require_proof,
            consensus=self.consensus,
            permissions=self.permissions,
            max_iterations=self.max_iterations,
            max_cost=self.max_cost,
            max_time=self.max_time,
        )
        if self.pages:
            overrides["pages"] = list(self.pages)
        return overrides


@dataclass(frozen=True, kw_only=True)
class NewStart:
    """Other files for a follow-up to start from, such as a merge. None of them is a private file of the user's."""

    base: str
    """The commit that the run is judged against from then on."""
    tree: str
    parents: tuple[str, ...]
    """The commits that the tree builds on, as in `Published`."""
    conflicts: tuple[str, ...] = ()
    """The files that the author has to merge."""
    uncommitted: tuple[str, ...] = ()
    """The user's uncommitted files that the base holds."""


@dataclass(frozen=True, kw_only=True)
class ResumeRequest:
    """A request to go on with a run. A field without a description is the `omc resume` option of that name."""

    run_id: str | None = None
    """The run's id or the start of it. None means the latest run of the project at `cwd`."""
    answer: str = ""
    """The user's reply: an answer, a follow-up, or with `waive` the reason."""
    details: str = ""
    """Data that goes with a follow-up, such as a log. Only the author gets it, and not as the user's words."""
    waive: Sequence[int] = ()
    """The numbers of the findings to overrule."""
    attempt: int | None = None
    """The number of the attempt to take in place of the chosen one."""
    takes_edits: bool = False
    """The user has worked in the run's files, so they are judged as they are."""
    new_start: NewStart | None = None
    """Without an answer, its files are only judged."""
    renews_limits: bool = True
    """Whether a limit that was reached grants the same again."""
    cwd: str | PathLike[str] = "."
    max_iterations: int | str | None = None
    max_cost: float | str | None = None
    max_time: float | str | None = None
    permissions: str | None = None
    reviewer: str | None = None
    checks: Sequence[str] = ()
    """The run's checks that held a secret. Secrets are not stored, so these have to be given again."""
    apply: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "checks", _as_tuple("checks", self.checks))

    @property
    def is_reply(self) -> bool:
        return bool(self.answer.strip() or self.waive or self.attempt is not None or self.takes_edits or self.new_start)

    @property
    def overrides(self) -> SettingOverrides:
        return SettingOverrides(
            reviewer=self.reviewer,
            permissions=self.permissions,
            max_iterations=self.max_iterations,
            max_cost=self.max_cost,
            max_time=self.max_time,
        )


def flag_for(field: str) -> str:
    """Returns the name that an error message uses for a request's field, such as `--max-cost`."""
    if field == "team":
        return "`team`"
    return "--" + FLAG_NAMES.get(field, field).replace("_", "-")


def _as_tuple(field: str, given: str | Sequence[str] | None) -> tuple[str, ...]:
    """Normalizes a repeatable option. A Python caller may have given one string, or None, in place of a list."""
    if not given:
        return ()
    values = [given] if isinstance(given, str) else given
    stripped = tuple(value.strip() for value in values)
    if not all(stripped):
        raise UsageError(f"{flag_for(field)} is empty.")
    return stripped
