"""The calls with which a project's task runners would check it, where no CI says how they are called."""

import re
from collections.abc import Callable, Container, Iterator

from omc.toolchains.ecosystems.make import Just, Make
from omc.toolchains.ecosystems.node.detection import MANAGERS
from omc.toolchains.folder import Folder, table
from omc.toolchains.model import Package
from omc.toolchains.recipes.documents import yaml_document
from omc.toolchains.recipes.model import Job, Step
from omc.toolchains.recipes.tasks import hatch, makefiles, named_tasks, pre_commit
from omc.toolchains.recipes.tasks.tox_config import read_config

# Of each group of usual names, the first that exists is called.
_TASK_NAMES = (
    ("test", "tests", "check"),
    ("lint", "lint:check", "style"),
    ("format-check", "format:check", "check-format", "check:format", "fmt-check", "fmt:check", "prettier:check"),
    ("typecheck", "type-check", "check-types", "check:types", "test:types", "types", "typing", "mypy"),
    ("check",),
)
_PRE_COMMIT = ["pip install pre-commit", "pre-commit run --all-files"]


def service_jobs(root: Folder) -> list[Job]:
    """pre-commit's own CI service runs the hooks on each pull request. Its settings show that a project uses it."""
    is_used = "ci" in yaml_document(root.read(pre_commit.CONFIG))
    return [Job("pre-commit.ci", tuple(Step(command, pre_commit.CONFIG) for command in _PRE_COMMIT))] if is_used else []


def task_jobs(folder: Folder, packages: list[Package]) -> Iterator[Job]:
    """One job for each task runner that has a file in the folder, the most telling first."""
    managers = [package.toolchain for package in packages if package.cwd == folder.path]
    launcher = next((f"{name} run " for name in ("uv", "poetry", "pdm") if name in managers), "")
    taskfile = table(yaml_document(folder.read(*named_tasks.TASKFILES)), "tasks")
    scripts = table(folder.json("package.json"), "scripts")
    node = next((name for name in managers if name in MANAGERS), "npm")
    tox = read_config(folder)
    calls = (
        ((tox.file,) if tox else (), ["tox"]),
        (("noxfile.py",), ["nox"]),
        (("hatch.toml", "pyproject.toml"), list(_hatch_calls(folder))),
        (("pyproject.toml",), _calls("pdm run", named_tasks.pdm_scripts(folder).__contains__)),
        (("pyproject.toml",), _calls(f"{launcher}poe", named_tasks.poe_tasks(folder).__contains__)),
        (("pixi.toml", "pyproject.toml"), _calls("pixi run", named_tasks.pixi_tasks(folder).__contains__)),
        (Just.manifests, _calls("just", lambda name: makefiles.has_recipe(folder, name))),
        (Make.manifests, _calls("make", lambda name: bool(makefiles.make(["make", name], folder)))),
        (named_tasks.MISE_FILES, _calls("mise run", named_tasks.mise_tasks(folder).__contains__)),
        (named_tasks.TASKFILES, _calls("task", taskfile.__contains__)),
        (("package.json",), _beyond_the_guess(_calls(f"{node} run", scripts.__contains__), scripts)),
        ((pre_commit.CONFIG,) if not folder.path else (), _PRE_COMMIT),
    )
    for names, commands in calls:
        if (files := folder.has(*names)) and commands:
            yield Job(files[0], tuple(Step(command, files[0], cwd=folder.path) for command in commands))
    if not folder.path and (steps := pre_commit.hook_steps(folder)):
        yield Job(pre_commit.CONFIG, tuple(steps))


def _calls(runner: str, exists: Callable[[str], bool]) -> list[str]:
    names = (next(filter(exists, group), "") for group in _TASK_NAMES)
    return [f"{runner} {name}" for name in dict.fromkeys(names) if name]


def _beyond_the_guess(calls: list[str], scripts: Container[str]) -> list[str]:
    """The static checks among a package's scripts, if it has any that the toolchain does not find."""
    static = [call for call in calls if not re.search(r" tests?$", call) and ("test" in scripts or "check" not in call)]
    return static if any(not re.search(r" (lint|type-?check)$", call) for call in static) else []


def _hatch_calls(folder: Folder) -> Iterator[str]:
    for name, settings in hatch.environments(folder).items():
        scripts = table(settings, "scripts")
        if name == "hatch-test":
            yield "hatch test"
        elif re.fullmatch(r"default|tests?|lint|style|types?|typing", name):
            yield from (call.replace(": ", ":") for call in _calls(f"hatch run {name}:", scripts.__contains__))
