"""What a caller can ask of a run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from threading import Event as Flag
from typing import TypedDict

from omc.engine.result import Event
from omc.execution.context import RunContext
from omc.execution.tasks import TaskRunner


class LimitOptions(TypedDict, total=False):
    max_iterations: int | str | None
    max_cost: float | str | None
    max_time: float | str | None


class GateOptions(LimitOptions, total=False):
    cwd: str | PathLike[str]
    checks: Sequence[str]
    protect: Sequence[str]
    allow_failing: Sequence[str]
    worker: str | None
    reviewer: str | None
    routing: str | None


class RunOptions(GateOptions, total=False):
    workflow: str | None
    plan: str | PathLike[str] | None
    role: str | None
    category: str | None
    model: str | None
    permissions: str | None
    team: str | None
    evaluator: str | None
    minimize: bool
    start_from: str | None
    fresh: bool
    in_place: bool
    apply: bool


class ResumeOptions(LimitOptions, total=False):
    cwd: str | PathLike[str]
    checks: Sequence[str]
    permissions: str | None
    apply: bool


@dataclass(frozen=True)
class Caller:
    """Whoever is waiting for the run."""

    on_event: Callable[[Event], None] | None = None
    confirm: Callable[[str], bool] | None = None
    tasks: Callable[[RunContext], TaskRunner] | None = None
    """Where a team's tasks are done, if not on this machine."""
    is_detached: bool = False
    stop: Flag = field(default_factory=Flag)
