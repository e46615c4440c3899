"""The input of every gate step: a snapshot, the baseline that it is compared with, and what is known of both."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from omc.engine.result import ReviewReport
from omc.engine.spec import Snapshot
from omc.engine.state import RunState
from omc.gate.analysis import ChangeAnalysis
from omc.gate.assess import Assessment
from omc.gate.checklist import Checklist
from omc.toolchains.model import Check, CheckResult

Scope = Literal["goal", "plan task", "landing"]
"""What a snapshot claims to finish: the whole goal, a plan up to one task, or tasks in a team's merge queue."""


@dataclass(frozen=True)
class Baseline:
    """The code before the change: the start of the run, or for a landing the head of the merge queue."""

    snapshot: Snapshot
    results: Mapping[Check, CheckResult]


@dataclass
class GateHistory:
    """What the gate remembers from one round of a run to the next."""

    last_landing_review: ReviewReport | None = None
    may_ask_for_test: bool = False
    """Whether work with no witness goes back to its author. That happens at most once in a run."""
    first_failed_in: dict[str, str] = field(default_factory=dict)
    """For each test file that the run changed, the first commit in which it failed."""
    first_output_of: dict[str, str] = field(default_factory=dict)
    """For the same files, the output of that failure."""


@dataclass(frozen=True)
class Submission:
    """Work that is handed to the gate. Most steps need its analysis and check results, so they are made first."""

    snapshot: Snapshot
    baseline: Baseline
    analysis: ChangeAnalysis
    """How the snapshot differs from the baseline. `analysis.changes` maps each changed path to A, M or D."""
    assessments: tuple[Assessment, ...]
    """The result of each check on the snapshot."""
    state: RunState
    """The run: its goal and config under `spec`, and `say` and `note` to tell the user something."""
    checklist: Checklist
    """Runs checks on any other commit."""
    history: GateHistory
    scope: Scope = "goal"
    task_checks: tuple[Check, ...] = ()
    """Unless the scope is the goal: the checks that the finished tasks name."""
    task_descriptions: str = ""
    """For a landing: what its tasks were asked to do."""
    is_batch: bool = False
    """For a landing: it holds several tasks, and will be split if the gate objects."""
