"""Stores the goals of `omc ultragoal`, which span many runs. A goal is complete only on the gate's evidence."""

import re
import secrets
from collections.abc import Sequence
from typing import Literal

from omc.core import db
from omc.core.errors import OmcError, UsageError, unknown_name
from omc.core.record import Record
from omc.core.redact import redact
from omc.core.text import one_line, plain, slug
from omc.engine.result import RunResult
from omc.project.place import Place

DEFAULT_PLAN = "default"
MAX_GOALS = 500

GoalStatus = Literal["pending", "in_progress", "complete", "failed", "blocked"]


class Checkpoint(Record):
    """One change of a goal's status."""

    status: GoalStatus
    run: str | None = None
    commit: str | None = None
    evidence: str = ""
    """What the gate found."""
    remark: str = ""
    """What a person or an agent said. It proves nothing."""


class Goal(Record):
    number: int
    id: str
    title: str
    objective: str
    brief: str
    base: str | None
    """HEAD when the goal was made, against which work done by hand is judged."""
    status: GoalStatus = "pending"
    checkpoints: tuple[Checkpoint, ...] = ()

    @property
    def task(self) -> str:
        """The task for the goal's run: its objective, and the brief of the whole effort if that says more."""
        wider = f"\n\nThis is one goal of a larger effort, whose other goals are not yours:\n\n{self.brief}"
        return self.objective + (wider if self.brief not in ("", self.objective) else "")


class Ledger:
    """The goals of one plan in a project. Without a plan id, it is the project's only plan."""

    def __init__(self, place: Place, plan: str | None) -> None:
        self._place, self._project = place, str(place.project)
        known = plans(place)
        if not plan and len(known) > 1:
            raise UsageError(f"This project has several plans. Name one with --plan-id: {', '.join(known)}.")
        self.plan = plan or next(iter(known), DEFAULT_PLAN)
        if not re.fullmatch(r"[\w.-]{1,80}", self.plan):
            raise UsageError("A plan id may have letters, digits, dots and dashes.")

    def goals(self) -> list[Goal]:
        rows = db.execute(
            "SELECT goal FROM goals WHERE project = ? AND plan = ? ORDER BY number", self._project, self.plan
        )
        return [Goal.from_json(row["goal"]) for row in rows]

    def existing(self) -> list[Goal]:
        """Returns the goals, and raises if there are none."""
        if not (goals := self.goals()):
            raise UsageError(f"The plan {self.plan} has no goals. Make them with `omc ultragoal create-goals`.")
        return goals

    def get(self, name: str) -> Goal:
        """Returns the goal with this id, or with this number, such as `G001`."""
        goals = {goal.id: goal for goal in self.existing()}
        for goal in goals.values():
            if name.lower() in (goal.id.lower(), goal.id[:4].lower()):
                return goal
        raise unknown_name("goal", name, goals)

    def create(self, brief: str, given: Sequence[str], replace: bool) -> None:
        """Makes the goals from `title::objective` pairs, or else from the brief's list, or else one from the brief."""
        from omc.plans.plan_file import open_items

        texts = list(given) or open_items(brief, "the brief") or [brief]
        with db.transaction():
            if self.goals() and not replace:
                raise UsageError(f"The plan {self.plan} has goals already. Use --force, or another --plan-id.")
            db.execute("DELETE FROM goals WHERE project = ? AND plan = ?", self._project, self.plan)
            if len(texts) > MAX_GOALS:
                raise UsageError(f"A plan has at most {MAX_GOALS} goals. Split it with --plan-id.")
            for text in texts:
                title, _, objective = text.partition("::") if given else (text, "", "")
                self.add(title, objective, brief)

    def add(self, title: str, objective: str, brief: str = "") -> None:
        title, objective, brief = (redact(plain(text)).strip() for text in (title, objective or title, brief))
        rows = db.execute("SELECT count(*) FROM goals WHERE project = ? AND plan = ?", self._project, self.plan)
        number = rows[0][0] + 1
        if not objective or number > MAX_GOALS:
            raise UsageError(f"A plan has from 1 to {MAX_GOALS} goals, and none of them is empty.")
        head = self._place.git().commit_id("HEAD") if self._place.has_git else None
        name = f"G{number:03}-{slug(title)}"
        self._save(
            Goal(number=number, id=name, title=one_line(title), objective=objective, brief=brief[:8000], base=head)
        )

    def note(self, name: str, status: GoalStatus, remark: str = "", run: str | None = None) -> Goal:
        """Records any status but `complete`, which only `record_run` can give."""
        if status == "complete":
            raise OmcError("Only the gate can complete a goal.")
        return self._add_checkpoint(name, Checkpoint(status=status, run=run, remark=redact(plain(remark))))

    def record_run(self, name: str, run: RunResult, remark: str = "") -> Goal:
        """Records how a run for the goal ended. It completes the goal only if it succeeded and ran checks."""
        status: GoalStatus = "blocked"
        if run.ok and run.checks:
            status = "complete"
        elif run.status == "failed":
            status = "failed"
        evidence = f"{run.status}: {run.apply_error or run.reason}"
        return self._add_checkpoint(
            name,
            Checkpoint(status=status, run=run.id, commit=run.commit, evidence=evidence, remark=redact(plain(remark))),
        )

    def _add_checkpoint(self, name: str, checkpoint: Checkpoint) -> Goal:
        with db.transaction():
            goal = self.get(name)
            return self._save(
                goal.model_copy(update={"status": checkpoint.status, "checkpoints": (*goal.checkpoints, checkpoint)})
            )

    def _save(self, goal: Goal) -> Goal:
        db.execute("REPLACE INTO goals VALUES (?, ?, ?, ?)", self._project, self.plan, goal.number, goal.to_json())
        return goal


def new_plan_id(brief: str) -> str:
    return f"{slug(brief, 20)}-{secrets.token_hex(2)}"


def plans(place: Place) -> list[str]:
    """Returns the ids of the project's plans."""
    return [row["plan"] for row in db.execute("SELECT DISTINCT plan FROM goals WHERE project = ?", str(place.project))]
