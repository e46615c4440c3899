"""Drafts a note from the journal of a run that failed and then passed: what was refused, and what fixed it."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from omc.core import db
from omc.core.errors import UsageError
from omc.core.redact import redact
from omc.core.text import clip, code_span, fenced, one_line
from omc.git.repository import GitError
from omc.project.place import Place

if TYPE_CHECKING:
    from omc.knowledge.memory.store import Memory, Saved


@dataclass(frozen=True)
class Lesson:
    title: str
    content: str

    def save(self, memory: "Memory") -> "Saved":
        return memory.remember(self.content, self.title, ["lesson"], "debugging")


def lesson_of(run_id: str) -> Lesson | None:
    """The run's lesson. None unless the run is verified, and the gate refused an earlier version of its work."""
    rows = db.execute("SELECT spec, result FROM runs WHERE id = ? AND status = 'verified'", run_id)
    if not rows:
        return None
    spec, result = map(json.loads, rows[0])
    base = spec["base"]["tree"]
    snapshot: dict[str, str] = {}
    refused = ""  # the last commit that the gate refused
    objections: list[str] = []  # to that commit
    pending: list[str] = []  # objections since the author's last turn
    authors_summary = ""  # what the author said last
    for key, stored in db.execute("SELECT key, result FROM steps WHERE run_id = ? ORDER BY number", run_id):
        step = key.split(":")[0].rstrip("-0123456789")
        outcome = json.loads(stored or "{}")
        if step == "snapshot":
            snapshot = outcome
        elif step == "author":
            if pending and snapshot.get("tree", base) != base:
                refused, objections = snapshot["commit"], pending
            pending, authors_summary = [], outcome.get("text", "")
        else:
            pending += _objections(step, outcome)
    # Between the steps of a plan, checks may fail without the work being refused.
    diff = refused and result["iterations"] > 1 and _diff(spec["place"], refused, snapshot["commit"])
    if not diff:
        return None
    passed = ", ".join(
        f"{code_span(each['command'])} ({each['summary']})" for each in result["checks"] if each["passed"]
    )
    parts = [
        f"The task: {clip(result['goal'], 500)}",
        "An earlier attempt was refused:",
        *objections[:3],
        "This change fixed it:",
        fenced(clip(diff, 2500), "diff"),
        authors_summary and f"The author said: {clip(authors_summary, 600)}",
        f"Evidence: in run {run_id}, {passed} passed on {result['checked_commit'][:10]}.",
    ]
    return Lesson(redact(f"Lesson: {one_line(result['goal'], 80)}"), redact("\n\n".join(filter(None, parts))))


def require_lesson(run_id: str) -> Lesson:
    if not (lesson := lesson_of(run_id)):
        raise UsageError(f"The run {run_id} has no lesson: only one that was refused and then verified has.")
    return lesson


def offer(run_id: str) -> list[str]:
    """The command that saves the run's lesson, if it has one."""
    return [f"omc memory learn {run_id}"] if lesson_of(run_id) else []


def _objections(step: str, outcome: dict[str, Any]) -> list[str]:
    """What a step held against the work: a failed check's output, or the reviewer's findings."""
    if step in ("check", "original") and (outcome.get("exit_code") or outcome.get("timed_out")):
        return [fenced(clip(outcome.get("excerpt") or f"A check ended with status {outcome.get('exit_code')}.", 1000))]
    review = (outcome.get("data") or {}) if step == "code-reviewer" else {}
    listed = review.get("findings")  # may be malformed, if the review was refused for its form
    findings = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    return [f"The reviewer: {one_line(str(each.get('summary', '')), 400)}" for each in findings]


def _diff(place: dict[str, Any], old: str, new: str) -> str:
    git = Place.from_stored(place).git()
    try:
        return git("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--unified=2", old, new)
    except (GitError, OSError):
        return ""
