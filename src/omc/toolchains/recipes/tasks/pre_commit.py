"""The hooks in .pre-commit-config.yaml."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from omc.toolchains.folder import Folder, strings
from omc.toolchains.recipes.documents import tables, text, yaml_document
from omc.toolchains.recipes.model import Step
from omc.toolchains.recipes.tasks.task import Task, split_options, values_of

CONFIG = ".pre-commit-config.yaml"
_PROGRAMS = {"ruff": "ruff check", "ruff-check": "ruff check", "ruff-format": "ruff format", "black-jupyter": "black"}


def hooks(root: Folder, words: Sequence[str] = ()) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each hook that a call of pre-commit runs, after its repository."""
    options, operands, _ = split_options(words[2:], "--hook-stage --color --from-ref --to-ref -c --config")
    stages = {*values_of(options, "--hook-stage")} or {"pre-commit", "commit"}
    config = yaml_document(root.read(CONFIG))
    for repository in tables(config.get("repos")):
        for hook in tables(repository.get("hooks")):
            own_stages = set(strings(hook.get("stages", config.get("default_stages"))))
            if (not operands or hook.get("id") in operands) and (not own_stages or own_stages & stages):
                yield repository, hook


def command_of(hook: dict[str, Any]) -> str:
    name = text(hook.get("id"))
    is_command = text(hook.get("language")) not in ("pygrep", "fail")
    program = text(hook.get("entry")) if is_command and "entry" in hook else _PROGRAMS.get(name, shlex.quote(name))
    return f"{program} {shlex.join(strings(hook.get('args')))}".strip()


def pre_commit(words: Sequence[str], folder: Folder) -> list[Task] | None:
    """The commands of the hooks that are known, and pre-commit itself by a name that is not followed again."""
    if words[1:2] != ["run"]:
        return None
    root = folder.with_parents[-1]
    commands = [
        command_of(hook)
        for repository, hook in hooks(root, words)
        if repository.get("repo") == "local" or re.match(r"mypy|pyright|ruff|black|flake8", text(hook.get("id")))
    ]
    steps = tuple(Step(command, CONFIG) for command in ["pre_commit run", *commands])
    return [Task("lint", steps, is_exact=False)]
