"""The hooks in .pre-commit-config.yaml."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from omc.toolchains.folder import Folder, strings
from omc.toolchains.recipes.documents import tables, text, yaml_document
from omc.toolchains.recipes.folders import root_of
from omc.toolchains.recipes.model import Step
from omc.toolchains.recipes.tasks.task import Task, split_options, values_of

CONFIG = ".pre-commit-config.yaml"
_PROGRAMS = {"ruff": "ruff check", "ruff-check": "ruff check", "ruff-format": "ruff format", "black-jupyter": "black"}
# Hooks that are a package of the same name, with the arguments that they have by default.
_ON_PYPI = dict.fromkeys([*_PROGRAMS, "black", "isort", "flake8"], "") | {
    "mypy": "--ignore-missing-imports --scripts-are-modules"
}
_ONLY_CHECKING = {
    "ruff check": "--force-exclude",
    "ruff format": "--force-exclude --check",
    "black": "--check",
    "isort": "--filter-files --check-only",
}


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
    root = root_of(folder)
    commands = [
        command_of(hook)
        for repository, hook in hooks(root, words)
        if repository.get("repo") == "local" or re.match(r"mypy|pyright|ruff|black|flake8", text(hook.get("id")))
    ]
    steps = tuple(Step(command, CONFIG) for command in ["pre_commit run", *commands])
    return [Task("lint", steps, is_exact=False)]


def hook_steps(root: Folder) -> list[Step]:
    """The hooks that need no download from a forge: the project's own commands, and Python's usual linters.

    Each gets the files that pre-commit would give it, and a linter is installed in the version that the file pins.
    """
    config = yaml_document(root.read(CONFIG))
    steps = []
    for repository, hook in hooks(root):
        name = text(hook.get("id"))
        source = f"{CONFIG}, hook {name}"
        is_own = repository.get("repo") == "local" and hook.get("language") in ("system", "script", "unsupported")
        if is_own and hook.get("pass_filenames") == "false":
            steps.append(Step(command_of(hook), source, "lint"))
        elif name in _ON_PYPI and repository.get("repo") != "local":
            command = command_of({"args": _ON_PYPI[name].split(), **hook})
            version = re.fullmatch(r"v?(\d[\w.]*\.\w+)", text(repository.get("rev")))
            package = command.split()[0] + (f"=={version[1]}" if version else "")
            steps.append(
                Step(shlex.join(["pip", "install", package, *strings(hook.get("additional_dependencies"))]), source)
            )
            steps.append(Step(_on_python_files(command, [config, hook]), source, "lint"))
    return steps


def _on_python_files(command: str, owners: Sequence[dict[str, Any]]) -> str:
    command = re.sub(r" --(fix|exit-non-zero-on-\w+|show-fixes|unsafe-fixes)(?= |$)", "", command)
    for program, options in _ONLY_CHECKING.items():
        command = re.sub(rf"^{program}\b", f"{program} {options}", command)
    filters = []
    for key, option in (("files", "-P"), ("exclude", "-vP")):
        patterns = (text(owner.get(key)) for owner in owners if owner.get(key))
        filters += [f"grep -z {option} {shlex.quote(' '.join(pattern.split()))}" for pattern in patterns]
    return " | ".join(["git ls-files -z '*.py' '*.pyi'", *filters, f"xargs -0 -r {command}"])
