"""Plans as files: markdown for people to read and edit, or JSON."""

import re
import textwrap
from bisect import bisect
from pathlib import Path
from typing import Any

from omc.config import jsonc
from omc.config.validate import validate
from omc.core.errors import UsageError
from omc.core.files import read_user_file
from omc.core.text import code_span, one_line
from omc.plans.plan import Plan

TASK_HEADING = re.compile(r"^#{2,4} +(?:Task|Step)[: ] *+(.*\S) *$", re.M | re.I)
AFTER_TASK_NAME = re.compile(r"[:.] +|(?<! ) ++[-\u2013\u2014] +")
TASK_FIELD = re.compile(r"^ *[-*+] +\**(needs|files|check)\**:\** *+(.*)\n?", re.M | re.I)
CHECKBOX = re.compile(r"^[-*+] +\[([ xX])\] +(.*(?:\n+[ \t]+\S.*)*)", re.M)
NUMBERED = re.compile(r"^()\d+[.)] +(.*(?:\n+[ \t]+\S.*)*)", re.M)
BULLET = re.compile(r"^()[-*+] +(.*(?:\n+[ \t]+\S.*)*)", re.M)
FENCE = re.compile(r"^(```+|~~~+).*?^\1", re.M | re.S)


def as_markdown(goal: str, plan: Plan, remarks: str = "") -> str:
    parts = [f"# {one_line(goal)}", "## Goal", textwrap.indent(goal, "> ", lambda _: True), _escaped(remarks)]
    if plan.summary:
        parts += ["## Approach", _escaped(plan.summary)]
    for task in plan.tasks:
        fields = {
            "needs": ", ".join(task.needs),
            "files": ", ".join(map(code_span, task.files)),
            "check": task.check and code_span(task.check, limit=10_000),
        }
        listed = "\n".join(f"- {name}: {value}" for name, value in fields.items() if value)
        parts += [f"## Task {task.id}", _escaped(task.description), listed]
    return "\n\n".join(filter(None, parts)) + "\n"


def read_plan(file: Path) -> tuple[str, Plan]:
    """Returns the goal and the plan. In markdown the tasks are `Task` sections, a list, or else the whole text."""
    text = read_user_file(file)
    if not text.strip():
        raise UsageError(f"The plan {file} is empty.")
    if file.suffix.lower() in (".json", ".jsonc") or text.lstrip().startswith("{"):
        plan = validate(Plan, jsonc.parse(text, file), str(file))
        return plan.summary or "\n".join(task.description for task in plan.tasks), plan
    if sections := _sections(text):
        summary, tasks = sections
    else:
        summary = text
        tasks = _list_items(text, file) or [_task("1", text)]
    stated = re.search(r"^## Goal\n+((?:>.*\n?)+)", text, re.M)
    goal = re.sub(r"^> ?", "", stated[1], flags=re.M) if stated else text.strip().lstrip("# ")
    if not stated and any(form.match(goal) for form in (CHECKBOX, NUMBERED)):  # its first line is the run's title
        goal = f"Carry out {file.name}\n\n{goal}"
    return goal.strip(), validate(Plan, {"summary": summary.strip(), "tasks": tasks}, str(file))


def _escaped(text: str) -> str:
    """Escapes a model's words, so that they are not read back as a task or as a check that the user never saw."""
    for pattern in (TASK_HEADING, TASK_FIELD):
        text = pattern.sub(lambda match: "\\" + match[0].lstrip(), text)
    return text


def _outside_code(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    """The pattern's matches that are not inside a fenced code block."""
    edges = [edge for fence in FENCE.finditer(text) for edge in fence.span()]
    return [match for match in pattern.finditer(text) if bisect(edges, match.start()) % 2 == 0]


def _sections(text: str) -> tuple[str, list[dict[str, Any]]] | None:
    """The text before the first task heading, and a task for each such heading. None if there is none."""
    if not (headings := _outside_code(TASK_HEADING, text)):
        return None
    ends = [*(heading.start() for heading in headings[1:]), len(text)]
    tasks = []
    for heading, end in zip(headings, ends, strict=True):
        name, *title = AFTER_TASK_NAME.split(heading[1], maxsplit=1)
        body = "".join(title) + text[heading.end() : end]
        has_description = TASK_FIELD.sub("", body).strip()
        tasks.append(_task(name.rstrip(":."), body if has_description else name + body))
    return text[: headings[0].start()], tasks


def open_items(text: str, source: object) -> list[str]:
    """The items of a checklist, a numbered list or a plain list that are not ticked off."""
    return [body for _, body in _items(text, source, (CHECKBOX, NUMBERED, BULLET))]


def _list_items(text: str, file: Path) -> list[dict[str, Any]]:
    return [_task(str(number), body) for number, body in _items(text, file, (CHECKBOX, NUMBERED))]


def _items(text: str, source: object, forms: tuple[re.Pattern[str], ...]) -> list[tuple[int, str]]:
    """The open items, with their numbers, in the first of these list forms that the text uses."""
    items: list[re.Match[str]] = []
    for form in forms:
        items = items or _outside_code(form, text)
    unticked = [(number, item[2]) for number, item in enumerate(items, 1) if not item[1].strip()]
    if items and not unticked:
        raise UsageError(f"Every step in {source} is already ticked off.")
    return unticked


def _task(name: str, body: str) -> dict[str, Any]:
    task: dict[str, Any] = {"id": name}
    for field in reversed(_outside_code(TASK_FIELD, body)):
        key, value = field[1].lower(), field[2].rstrip()
        if key == "check":
            code = re.match(r"(`+)(.+?)\1(?!`)", value)
            task[key] = code[2].strip() if code else value
        else:
            words = (part.strip(" `") for part in value.split(","))
            task[key] = [word for word in words if word and word.lower() != "none"]
        body = body[: field.start()] + body[field.end() :]
    return task | {"description": body.strip()}
