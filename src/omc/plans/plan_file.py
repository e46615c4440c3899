"""Plans as files: markdown for people to read and edit, or JSON."""

import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError
from pathlib import Path

from omc.config.validate import validate
from omc.core.errors import UsageError
from omc.core.files import read_user_file
from omc.core.text import code_span, fenced, one_line, plain, some
from omc.plans.entry import Entry, Reading, State, UnclearPlan
from omc.plans.order import open_needs
from omc.plans.plan import MAX_TASKS, Plan

TO_HAVE_IT_DONE = "To have one done, take away its mark."
STRUCTURE = re.compile(r"^[\s\W\d]*?(#|```|~~~|<!--|\[.?\]|\*\*|\||>|[\w ]{1,30}[*_ ]*[:\uff1a]|[-=]+$)")


@dataclass(frozen=True)
class PlanFile:
    goal: str
    """What the file says beside its tasks. Without a plan, that is all of it."""
    plan: Plan | None
    """None if its shape is unclear, and the planner has to turn it into tasks."""
    checks: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def as_markdown(goal: str, plan: Plan, remarks: Mapping[str, str] | None = None) -> str:
    """The plan as a file that `read_plan` reads back. `remarks` are more sections, by their headings."""
    parts = [f"# {one_line(goal)}", "## Goal", _quoted(goal)]
    criteria = "\n".join(f"- {criterion}" for criterion in plan.acceptance)
    for heading, text in {**(remarks or {}), "Approach": plan.summary, "Acceptance criteria": criteria}.items():
        if text:
            parts += [f"## {heading}", _inert(text)]
    for task in plan.tasks:
        fields = [f"- needs: {', '.join(task.needs) or 'none'}"]
        if task.files:
            fields.append(f"- files: {', '.join(map(code_span, task.files))}")
        fields += [f"- check: {code_span(check, limit=10_000)}" for check in task.checks]
        parts += [f"## Task {one_line(task.id, 1000)}", _inert(task.description), "\n".join(fields)]
    return "\n\n".join(parts) + "\n"


def read_plan(file: Path) -> PlanFile:
    text = plain(read_user_file(file))
    if not text.strip():
        raise UsageError(f"The plan {file} is empty.")
    is_json = file.suffix.lower() in (".json", ".jsonc") or text.lstrip().startswith("{")
    try:
        reading = _read(text, file, is_json)
        plan = _plan(reading, file)
    except UnclearPlan as reason:
        warning = f"The planner will turn {file.name} into tasks, since {reason}."
        return PlanFile(_titled(fenced(text, "json") if is_json else text, file), None, warnings=(warning,))
    warnings = [f"{file.name}: {warning}" for warning in reading.warnings]
    if dropped := _ids_of(reading.entries, "dropped"):
        warnings.append(f"{file.name}: Left out, as cancelled or put off: task {some(dropped)}.")
    if optional := _ids_of(reading.entries, "optional"):
        warnings.append(f"{file.name}: Left out, as optional: task {some(optional)}. {TO_HAVE_IT_DONE}")
    goal = reading.goal or _titled(reading.context, file)
    return PlanFile(goal, plan, tuple(reading.checks), tuple(warnings))


def open_items(text: str, source: object) -> list[str]:
    """The open tasks of a text in markdown, or else the open items of its lists."""
    from omc.plans.markdown_plan import listed_items, read_markdown

    try:
        entries = read_markdown(text).entries
    except UnclearPlan:
        return listed_items(text)
    return [entry.text for entry in _open_entries(entries, source)]


def _open_entries(entries: list[Entry], source: object) -> list[Entry]:
    if to_do := [entry for entry in entries if entry.state == "open"]:
        return to_do
    if optional := _ids_of(entries, "optional"):
        raise UsageError(f"All that is left in {source} is optional: task {some(optional)}. {TO_HAVE_IT_DONE}")
    raise UsageError(f"Every step in {source} is already ticked off.")


def _ids_of(entries: list[Entry], state: State) -> list[str]:
    return [entry.id for entry in entries if entry.state == state]


def _read(text: str, file: Path, is_json: bool) -> Reading:
    # Imported here, since most runs have no plan and the markdown parser is slow to load.
    from omc.plans.json_plan import read_json
    from omc.plans.markdown_plan import read_markdown

    if file.suffix.lower() in (".yaml", ".yml", ".toml", ".xml", ".csv"):
        raise UnclearPlan("it is neither markdown nor JSON")
    return read_json(text, file) if is_json else read_markdown(text)


def _plan(reading: Reading, file: Path) -> Plan:
    """The open tasks. The others are only named."""
    to_do = _open_entries(reading.entries, file)
    if len(to_do) > MAX_TASKS:
        raise UsageError(f"{file} has {len(to_do):,} open tasks, and a plan may have at most {MAX_TASKS}.")
    try:
        needs = open_needs(reading.entries)
    except CycleError as error:
        cycle = f"the tasks need each other in a cycle: {' -> '.join(error.args[1])}"
        raise UsageError(f"{file}: {cycle}") if reading.is_omc_format else UnclearPlan(cycle) from None
    tasks = [
        {"id": each.id, "description": each.text, "needs": needs[each.id], "files": each.files, "checks": each.checks}
        for each in to_do
    ]
    done = [f"{entry.id}: {one_line(entry.title)}" for entry in reading.entries if entry.state == "done"]
    summary = reading.context.removeprefix("# ")
    given = {"summary": summary, "tasks": tasks, "done": done, "changes_code": reading.changes_code}
    return validate(Plan, given | {"acceptance": reading.acceptance}, str(file))


def _titled(text: str, file: Path) -> str:
    """The text as a goal, whose first line is the run's title."""
    text = text.strip()
    return text.removeprefix("# ") if text.startswith("# ") else f"Carry out {file.name}\n\n{text}"


def _quoted(text: str) -> str:
    return textwrap.indent(text, "> ", lambda _: True)


def _inert(text: str) -> str:
    """Quotes a model's words if they could be read back as a task, or as a check that the user never saw."""
    return _quoted(text) if any(STRUCTURE.search(line[:200]) or " | " in line for line in text.splitlines()) else text
