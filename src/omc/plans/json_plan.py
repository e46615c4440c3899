"""Reads a plan in JSON: omc's own, ralph's `prd.json` and Task Master's `tasks.json`.

A key that means nothing to omc is never dropped. It goes to the author as text.
"""

import json
import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from omc.config import jsonc
from omc.core.errors import UsageError
from omc.core.files import read_user_file
from omc.core.text import one_line, some
from omc.plans.entry import Entry, Reading, State, UnclearPlan
from omc.plans.marks import state_in_status, state_in_title

Object = dict[str, Any]
TASK_LISTS = ("tasks", "userStories", "user_stories", "stories")
TITLES = ("title", "name", "subject")
NEEDS = ("needs", "dependencies", "dependsOn", "depends_on", "blockedBy", "blocked_by")
CHECKS = ("check", "checks")
SUMMARIES = ("summary", "description")
DONE_FLAGS = ("passes", "done", "completed")
OWN_KEYS = ("id", "description", "needs", "files", *CHECKS)
PROGRESS_KEY = re.compile(r"(is_?)?(state|done|complete|finished|implemented|pass(ed|ing))\w{0,4}", re.I)
READ_KEYS = (*OWN_KEYS, *TITLES, *NEEDS, *DONE_FLAGS, "status", "optional", "priority", "subtasks")


def read_json(text: str, file: Path) -> Reading:
    data = jsonc.parse(text, file)
    if isinstance(data, list):
        data = {"tasks": data}
    if not isinstance(data, dict):
        raise UsageError(f"{file}: the top level should be an object.")
    data, warnings = _chosen_tag(data, file)
    lists = [key for key in TASK_LISTS if key in data]
    if len(lists) != 1:
        raise UnclearPlan("it has no single list of `tasks` or `userStories`")
    tasks = _objects(data[lists[0]], f"{file}: {lists[0]}")
    if not tasks:
        raise UsageError(f"{file}: {lists[0]} is empty.")
    is_own = lists == ["tasks"] and not any(key in task for task in tasks for key in (*TITLES, "status", "passes"))
    if not is_own:
        _refuse_unread_work(data, lists[0], tasks)
    reader = _Reader(file, is_own)
    entries = reader.entries(tasks)
    if is_own and (unknown := sorted({key for task in tasks for key in task} - set(READ_KEYS))):
        warnings.append(f"omc does not know the key {some(unknown)} of a task, so the author gets it as text.")
    if not isinstance(changes_code := data.get("changes_code", True), bool):
        raise UsageError(f"{file}: changes_code should be true or false.")
    summary = "\n\n".join(_texts(data, SUMMARIES, str(file)))
    rest = _as_text(data, (*lists, *CHECKS, *SUMMARIES, "acceptance", "changes_code"))
    context = "\n\n".join(filter(None, [summary, rest]))
    stand_in = "\n".join(entry.text for entry in entries) if is_own else f"Carry out {file.name}"
    return Reading(
        entries,
        context,
        goal=context if summary else stand_in,
        checks=_texts(data, CHECKS, str(file)),
        warnings=[*warnings, *reader.warnings],
        changes_code=changes_code,
        acceptance=_texts(data, ("acceptance",), str(file)),
        is_omc_format=is_own,
    )


def _refuse_unread_work(data: Object, own_list: str, tasks: list[Object]) -> None:
    """Raises UnclearPlan for another list with the tasks' keys, or an unknown flag or state on an open task."""
    keys = {key for task in tasks for key in task} & {*DONE_FLAGS, "status"}
    for name, value in data.items():
        others = [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
        if name != own_list and any(keys.intersection(each) and _state(each) == "open" for each in others):
            raise UnclearPlan(f"`{one_line(name, 40)}` may hold tasks too")
    for task in (each for each in tasks if _state(each) == "open"):
        unknown = {key: value for key, value in task.items() if key not in READ_KEYS and value}
        for key, value in unknown.items():
            if value is True or (PROGRESS_KEY.fullmatch(key) and not keys.intersection(task)):
                raise UnclearPlan(f"the key `{one_line(key, 40)}` may mean that a task is done or dropped")


def _chosen_tag(data: Object, file: Path) -> tuple[Object, list[str]]:
    """Task Master keeps a list for each tag, and the tag in use in `state.json`, one folder up."""
    tags = [name for name, value in data.items() if isinstance(value, dict) and isinstance(value.get("tasks"), list)]
    if not tags or any(key in data for key in TASK_LISTS):
        return data, []
    current = None
    state_file = file.absolute().parent.parent / "state.json"
    if state_file.is_file():
        with suppress(UsageError):
            current = jsonc.value_at(jsonc.parse(read_user_file(state_file), state_file), ["currentTag"])
    filled = [name for name in tags if data[name]["tasks"]] or tags
    chosen = next((name for name in (current, "master") if name in filled), filled[0] if len(filled) == 1 else None)
    if not chosen:
        raise UsageError(f"{file} has the tags {some(filled)}. Choose one with `task-master use-tag NAME`.")
    others = [name for name in filled if name != chosen]
    warnings = [f"Only the tag {chosen} is carried out, not {some(others)}."] if others else []
    around = {key: value for key, value in data.items() if key not in tags}
    return around | data[chosen], warnings


class _Reader:
    def __init__(self, file: Path, is_own: bool) -> None:
        self._file, self._is_own = file, is_own
        self.warnings: list[str] = []

    def entries(self, tasks: list[Object]) -> list[Entry]:
        """An entry for each task, or for each of its subtasks. Who needs the task then needs all of those."""
        numbered = sorted(enumerate(tasks, 1), key=lambda pair: _rank(pair[1]))
        tasks = [task for _, task in numbered]
        wholes = [self._entry(task, str(number)) for number, task in numbered]
        states_needs = self._is_own or any(whole.needs for whole in wholes)
        entries: list[Entry] = []
        ids_of: dict[str, list[str]] = {}
        for task, whole in zip(tasks, wholes, strict=True):
            if entries and not states_needs:
                whole.needs = [list(ids_of)[-1]]
            own = self._subtasks(task, whole) or [whole]
            ids_of[whole.id] = [entry.id for entry in own]
            entries += own
        known = {entry.id for entry in entries}
        for entry in entries:
            entry.needs = [name for need in entry.needs for name in ids_of.get(need, [need])]
            if not self._is_own and (unknown := [need for need in entry.needs if need not in known]):
                entry.needs = [need for need in entry.needs if need in known]
                if entry.state == "open":
                    self.warnings.append(f"The task {entry.id} depends on {some(unknown)}, which is not in the plan.")
        return entries

    def _subtasks(self, task: Object, whole: Entry) -> list[Entry]:
        """None if the task is not open, or if it is open although all its subtasks are not."""
        given = _objects(task.get("subtasks") or [], f"{self._file}: the subtasks of {whole.id}")
        parts = [self._entry(subtask, str(number)) for number, subtask in enumerate(given, 1)]
        if whole.state != "open" or not any(part.state == "open" for part in parts):
            if parts and whole.state == "open":
                whole.text += f"\n\nIts subtasks need no more work: {some((part.title for part in parts), 50)}"
            return []
        full = {part.id: f"{whole.id}.{part.id.removeprefix(f'{whole.id}.')}" for part in parts}
        states_needs = any(part.needs for part in parts)
        before: list[str] = []
        for part in parts:
            part.id = full[part.id]
            part.needs = [*whole.needs, *(full.get(need, need) for need in part.needs), *before]
            part.text += f"\n\nThis is one part of the task {whole.id}: {whole.text}"
            before = [] if states_needs else [part.id]
        if whole.checks:  # they can pass only when all the parts have landed
            *others, last = (part for part in parts if part.state == "open")
            last.checks += whole.checks
            last.needs += [part.id for part in others]
        return parts

    def _entry(self, task: Object, number: str) -> Entry:
        name = _word(task["id"] if task.get("id") is not None else number)
        where = f"{self._file}: the task {name}"
        opening = "\n\n".join(_texts(task, (*TITLES, "description"), where))
        text = "\n\n".join(filter(None, [opening, _as_text(task, READ_KEYS)]))
        if not (opening or (text and not self._is_own)):
            raise UsageError(f"{where} needs a description.")
        files, checks = _texts(task, ("files",), where), _texts(task, CHECKS, where)
        return Entry(name, text, _state(task), _texts(task, NEEDS, where), False, None, files, checks)


def _rank(task: Object) -> float:
    """A priority that is a number. Tasks without one come last, in the order of the file."""
    priority = str(task.get("priority")).strip()
    return float(priority) if re.fullmatch(r"-?\d+(\.\d+)?", priority) else math.inf


def _state(task: Object) -> State:
    if any(task.get(flag) in (True, "true") for flag in DONE_FLAGS):
        return "done"
    state = state_in_status(str(task.get("status") or ""))
    titles = [str(task[key]) for key in TITLES if key in task]
    is_optional = task.get("optional") is True or "optional" in map(state_in_title, titles)
    return "optional" if state == "open" and is_optional else state


def _objects(value: object, where: str) -> list[Object]:
    """A list of tasks. One that is given as a string is its title."""
    if not isinstance(value, list) or not all(isinstance(each, dict | str) for each in value):
        raise UsageError(f"{where} should be a list of objects.")
    return [{"title": each} if isinstance(each, str) else each for each in value]


def _texts(given: Object, keys: tuple[str, ...], where: str) -> list[str]:
    """The values of these keys, each of which holds a string, a number or a list of those."""
    texts = []
    for key in keys:
        value = given.get(key)
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, dict | list | bool):
                raise UsageError(f"{where}: {key} should be a string or a list of strings.")
            if each is not None and _word(each):
                texts.append(_word(each))
    return texts


def _word(value: object) -> str:
    """A string or a number as text. 3.0 is 3, as in JSON."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _as_text(given: Object, skipped: tuple[str, ...]) -> str:
    """All other keys as paragraphs, such as "Acceptance criteria:" and its list."""
    paragraphs = []
    for key, value in given.items():
        if key not in skipped and value not in (None, "", [], {}):
            label = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", key).capitalize()
            listed = "".join(f"\n- {_plain(each)}" for each in value) if isinstance(value, list) else ""
            paragraphs.append(f"{label}:{listed or f' {_plain(value)}'}")
    return "\n\n".join(paragraphs)


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
