"""Tasks that are tables in a settings file: those of pdm, poe, pixi, taskipy, mise and Task."""

import re
import shlex
from collections.abc import Sequence
from typing import Any

from omc.toolchains.folder import Folder, strings, table
from omc.toolchains.recipes.documents import tables, yaml_document
from omc.toolchains.recipes.folders import files_in, folder_at
from omc.toolchains.recipes.model import Step
from omc.toolchains.recipes.tasks.task import Task, split_options

MISE_FILES = ("mise.toml", ".mise.toml", ".config/mise.toml", "mise/config.toml", ".config/mise/config.toml")
MISE_TASK_FOLDERS = ("mise-tasks", ".mise-tasks", ".mise/tasks", "mise/tasks", ".config/mise/tasks")
TASKFILES = ("Taskfile.yml", "Taskfile.yaml", "taskfile.yml", "taskfile.yaml")


def pdm_scripts(folder: Folder) -> dict[str, Any]:
    return table(folder.toml("pyproject.toml"), "tool", "pdm", "scripts")


def poe_tasks(folder: Folder) -> dict[str, Any]:
    return table(folder.toml("pyproject.toml"), "tool", "poe", "tasks")


def pixi_tasks(folder: Folder) -> dict[str, Any]:
    settings = folder.toml("pixi.toml") or table(folder.toml("pyproject.toml"), "tool", "pixi")
    parts = [*table(settings, "feature").values(), settings]
    return {name: task for part in parts for name, task in table(part, "tasks").items()}


def mise_tasks(folder: Folder) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for place in MISE_TASK_FOLDERS:
        prefix = folder.join(f"{place}/")
        scripts = files_in(folder_at(folder, place))
        found |= {path.removeprefix(prefix).replace("/", ":"): f"./{folder.relative(path)}" for path in scripts}
    return found | {name: task for file in MISE_FILES for name, task in table(folder.toml(file), "tasks").items()}


def pdm(words: Sequence[str], folder: Folder) -> list[Task] | None:
    name, *arguments = [word for word in words[1:] if word not in ("run", "-v")] or [""]
    scripts = pdm_scripts(folder)
    if name not in scripts:
        return None
    lines = [f"pdm run pre_{name}"] if f"pre_{name}" in scripts else []
    lines += [_with_arguments(line, arguments) for line in _lines(scripts[name], ("cmd", "shell"))]
    lines += [f"pdm run {line}" for line in strings(table(scripts[name]).get("composite"))]
    lines += [f"pdm run post_{name}"] if f"post_{name}" in scripts else []
    return _task(name, lines, folder, "pyproject.toml", "Python")


def poe(words: Sequence[str], folder: Folder) -> list[Task] | None:
    name, *arguments = words[1:] or [""]
    task = poe_tasks(folder).get(name)
    sequence = task if isinstance(task, list) else table(task).get("sequence", [])
    lines = [f"poe {line}" for line in [*strings(table(task).get("deps")), *strings(sequence)]]
    for part in tables(sequence) if sequence else [task]:
        lines += [_with_arguments(line, arguments) for line in _lines(part, ("cmd", "shell"))]
        lines += [f"poe {line}" for line in strings(table(part).get("ref"))]
    return _task(name, lines, folder, "pyproject.toml", "Python")


def pixi(words: Sequence[str], folder: Folder) -> list[Task] | None:
    _, operands, _ = split_options(words[1:], "-e --environment --manifest-path")
    name, *arguments = operands[1:] if operands[:1] in (["run"], ["r"]) and operands[1:] else [""]
    task = pixi_tasks(folder).get(name)
    needed = table(task).get("depends-on", table(task).get("depends_on"))
    lines = [f"pixi run {other}" for other in (*strings(needed), *(each.get("task") for each in tables(needed)))]
    lines += [_with_arguments(line, arguments) for line in _lines(task, ("cmd",))]
    return _task(name, lines, folder, "pixi.toml" if folder.has("pixi.toml") else "pyproject.toml")


def mise(words: Sequence[str], folder: Folder) -> list[Task] | None:
    _, operands, _ = split_options(words[1:], "-j")
    name = next((operand for operand in operands if operand not in ("run", "r")), "")
    tasks = mise_tasks(folder)
    names = [each for each in tasks if each == name or ("*" in name and each.startswith(name.partition("*")[0]))]
    found = []
    for each in names:
        task = table(tasks[each])
        lines = [f"mise run {shlex.quote(needed)}" for needed in strings(task.get("depends"))]
        lines += strings(task.get("run", tasks[each]))
        where = folder_at(folder, "".join(strings(task.get("dir"))))
        found += _task(each, lines, where, "mise.toml") or []
    return found or None


def task(words: Sequence[str], folder: Folder) -> list[Task] | None:
    """A call of Task or of taskipy, whose programs have the same name."""
    _, names, _ = split_options(words[1:], "")
    in_pyproject = table(folder.toml("pyproject.toml"), "tool", "taskipy", "tasks")
    in_taskfile = table(yaml_document(folder.read(*TASKFILES)), "tasks")
    found = []
    for name in names:
        written = in_taskfile.get(name)
        parts = table(written).get("cmds", table(written).get("cmd", written))
        called = [*tables(table(written).get("deps")), *tables(parts)]
        lines = [f"task {other}" for other in strings(table(written).get("deps"))]
        lines += [f"task {part['task']}" if "task" in part else str(part.get("cmd", "")) for part in called]
        lines += strings(parts) + _lines(in_pyproject.get(name), ("cmd",))
        found += (
            _task(name, [re.sub(r"\{\{.*?\}\}", "$COMPUTED", line) for line in lines], folder, "Taskfile.yml") or []
        )
    return found or None


def _lines(task: object, keys: Sequence[str]) -> list[str]:
    """The command of a task that is a string, or a table that has one under one of the keys."""
    commands = [task] if isinstance(task, str) else [table(task)[key] for key in keys if key in table(task)]
    return [command if isinstance(command, str) else shlex.join(strings(command)) for command in commands]


def _with_arguments(line: str, arguments: Sequence[str]) -> str:
    given = shlex.join(arguments)
    filled, count = re.subn(r"\{args(?::([^}]*))?\}", lambda match: given or match[1] or "", line)
    return filled if count else f"{line.strip()} {given}"


def _task(name: str, lines: Sequence[str], folder: Folder, file: str, language: str = "") -> list[Task] | None:
    steps = tuple(Step(line, folder.join(file), cwd=folder.path) for line in lines)
    return [Task(name, steps, is_exact=False, language=language)] if steps else None
