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
TASK_FIELD = re.compile(r"^ *[-*+] +\**(needs|files|check)\**:\** *+(.*)\n?", re.M | re.I)
CHECKBOX = re.compile(r"^[-*+] +\[([ xX])\] +(.*(?:\n+[ \t]+\S.*)*)", re.M)
NUMBERED = re.compile(r"^()\d+[.)] +(.*(?:\n+[ \t]+\S.*)*)", re.M)
BULLET = re.compile(r"^()[-*+] +(.*(?:\n+[ \t]+\S.*)*)", re.M)
FENCE = re.compile(r"^(```+|~~~+).*?^\1", re.M | re.S)


def as_markdown(goal: str, plan: Plan, remarks: str = "") -> str:
    parts = [f"# {one_line(goal)}", "## Goal", textwrap.indent(goal, "> ", lambda _: True), _prose(remarks)]
    parts += ["## Approach", _prose(plan.summary)] if plan.summary else []
    for task in plan.tasks:
        fields = {
            "needs": ", ".join(task.needs),
            "files": ", ".join(map(code_span, task.files)),
            "check": task.check and code_span(task.check, limit=10_000),
        }
        listed = "\n".join(f"- {name}: {value}" for name, value in fields.items() if value)
        parts += [f"## Task {task.id}", _prose(task.description), listed]
    return "\n\n".join(filter(None, parts)) + "\n"


def read_plan(file: Path) -> tuple[str, Plan]:
    """The goal and the plan."""
    text = read_user_file(file)
    if not text.strip():
        raise UsageError(f"The plan {file} is empty.")
    if file.suffix.lower() in (".json", ".jsonc") or text.lstrip().startswith("{"):
        plan = validate(Plan, jsonc.parse(text, file), str(file))
        return plan.summary or "\n".join(task.description for task in plan.tasks), plan
    summary, tasks = _sections(text) or (text, _list_items(text, file) or [_task("1", text)])
    stated = re.search(r"^## Goal\n+((?:>.*\n?)+)", text, re.M)
    goal = re.sub(r"^> ?", "", stated[1], flags=re.M) if stated else text.strip().lstrip("# ")
    if not stated and any(form.match(goal) for form in (CHECKBOX, NUMBERED)):  # its first line is the run's title
        goal = f"Carry out {file.name}\n\n{goal}"
    return goal.strip(), validate(Plan, {"summary": summary.strip(), "tasks": tasks}, str(file))


def _prose(text: str) -> str:
    """So that a model's words are not read back as a task, or as a check that the user never saw."""
    for pattern in (TASK_HEADING, TASK_FIELD):
        text = pattern.sub(lambda match: "\\" + match[0].lstrip(), text)
    return text


def _outside_code(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    edges = [edge for fence in FENCE.finditer(text) for edge in fence.span()]
    return [match for match in pattern.finditer(text) if bisect(edges, match.start()) % 2 == 0]


def _sections(text: str) -> tuple[str, list[dict[str, Any]]] | None:
    if not (headings := _outside_code(TASK_HEADING, text)):
        return None
    tasks = []
    for heading, end in zip(headings, [*(heading.start() for heading in headings[1:]), len(text)], strict=True):
        name, title = [*re.split(r"[:.] +|(?<! ) ++[-\u2013\u2014] +", heading[1], maxsplit=1), ""][:2]
        body = title + text[heading.end() : end]
        tasks.append(_task(name.rstrip(":."), body if TASK_FIELD.sub("", body).strip() else name + body))
    return text[: headings[0].start()], tasks


def open_items(text: str, source: object) -> list[str]:
    """Of a checklist, a numbered list or a plain one."""
    return [body for _, body in _items(text, source, (CHECKBOX, NUMBERED, BULLET))]


def _list_items(text: str, file: Path) -> list[dict[str, Any]]:
    return [_task(str(number), body) for number, body in _items(text, file, (CHECKBOX, NUMBERED))]


def _items(text: str, source: object, forms: tuple[re.Pattern[str], ...]) -> list[tuple[int, str]]:
    items = next((found for form in forms if (found := _outside_code(form, text))), [])
    unticked = [(number, item[2]) for number, item in enumerate(items, 1) if not item[1].strip()]
    if items and not unticked:
        raise UsageError(f"Every step in {source} is already ticked off.")
    return unticked


def _task(name: str, body: str) -> dict[str, Any]:
    task: dict[str, Any] = {"id": name}
    for field in reversed(_outside_code(TASK_FIELD, body)):
        key, value = field[1].lower(), field[2].rstrip()
        if key == "check":
            task[key] = quoted[2].strip() if (quoted := re.match(r"(`+)(.+?)\1(?!`)", value)) else value
        else:
            task[key] = [word for part in value.split(",") if (word := part.strip(" `")) and word.lower() != "none"]
        body = body[: field.start()] + body[field.end() :]
    return task | {"description": body.strip()}
