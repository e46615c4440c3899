"""Turns a job's steps into single commands, each with its folder and variables, that can be run apart."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from omc.core.text import one_line
from omc.toolchains.folder import Folder
from omc.toolchains.recipes.adapt import adapted
from omc.toolchains.recipes.conditions import holds
from omc.toolchains.recipes.effects import Effects, effects_of
from omc.toolchains.recipes.folders import folder_at, nearest_in_commit, root_of
from omc.toolchains.recipes.model import ROOT, SECRET, UNKNOWN, Job, Step
from omc.toolchains.recipes.statements import (
    MAX_SCRIPT_LENGTH,
    assignments,
    branches,
    is_simple,
    leading_assignments,
    statements,
    with_commands_edited,
    with_values,
)
from omc.toolchains.recipes.tasks.calls import tasks_to_run
from omc.toolchains.recipes.tasks.task import Task, quoted, split_words
from omc.toolchains.recipes.variables import (
    as_words,
    for_an_install,
    kept_for_later_steps,
    needed_by,
    with_root_marked,
    with_variables,
)

MAX_NESTING = 4
_ON_THIS_MACHINE = {"RUNNER_OS": "Linux", "GITHUB_EVENT_NAME": "pull_request"}
_OWN_ENVIRONMENTS = {"tox", "hatch", "nox"}
_PASSED_THROUGH_TOX = "'testenv.pass_env+=PYTEST_ADDOPTS,PYTHONPATH,OMC_*'"


@dataclass(frozen=True)
class Command:
    statement: str
    """As omc runs it, but without its variables."""
    folder: Folder
    variables: dict[str, str]
    source: str
    effects: Effects
    environment: str = ""
    """The tox or Hatch environment that it belongs to, if any."""
    pipefail: bool = False
    may_fail: bool = False
    left_out: str = ""
    """Why its step or job cannot run."""
    lacks: str = ""
    """The last command before it that is left out."""

    @property
    def cwd(self) -> str:
        """Its folder, or the nearest one above it if only a build makes that."""
        return nearest_in_commit(self.folder)

    @property
    def shown(self) -> str:
        text = self.statement.replace(SECRET, "(a secret)").replace(UNKNOWN, "(unknown)").replace(ROOT, ".")
        return one_line(text, 200)

    def text_from(self, cwd: str) -> str:
        """The whole command, for a shell that starts in `cwd`."""
        text = with_variables(self.statement, self.variables, self.folder.path)
        flags = "e" if "\n" in text or (not is_simple(self.statement) and ";" in self.statement) else ""
        flags += "o pipefail" if self.pipefail and re.search(r"(?<!\|)\|(?!\|)", text) else ""
        text = f"set -{flags}; {text}" if flags else text
        if self.folder.path == cwd:
            return text
        move = f"cd {shlex.quote(posixpath.relpath(f'/{self.folder.path}', f'/{cwd}'))}"
        return f"{move} && {text}" if is_simple(text) else f"{move} || exit; {text}"


@dataclass
class _Shell:
    """What a step's earlier statements have set."""

    step: Step
    folder: Folder
    exported: dict[str, str]
    unexported: dict[str, str] = field(default_factory=dict)
    environment: str = ""
    nesting: int = 0

    @property
    def variables(self) -> dict[str, str]:
        return self.exported | self.unexported


def commands_of(job: Job, root: Folder) -> Iterator[Command]:
    for_later_steps: dict[str, str] = {}
    for step in job.steps:
        shell = _Shell(step, folder_at(root, step.cwd), as_words(step.env) | for_later_steps)
        yield from _step_commands(shell, for_later_steps)


def _step_commands(shell: _Shell, for_later_steps: dict[str, str]) -> Iterator[Command]:
    step = shell.step
    if not step.is_shell or len(step.script) > MAX_SCRIPT_LENGTH // 2 or "\0" in step.script:
        yield Command(
            step.script, shell.folder, {}, step.source, Effects(), left_out="omc cannot read it as shell code"
        )
        return
    for statement in _statements_that_run(with_root_marked(shell.step.script), shell):
        words = split_words(statement) if is_simple(statement) else []
        if (kept := kept_for_later_steps(statement, for_later_steps)) is not None:
            for_later_steps.update(kept)
        elif (assigned := assignments(statement)) is not None:
            for name, word in assigned.items():
                is_exported = statement.startswith("export") or name in shell.exported or name == "PATH"
                (shell.exported if is_exported else shell.unexported)[name] = word
        elif words[:1] == ["cd"] and words[1:]:
            start = root_of(shell.folder) if ROOT in words[1] or words[1] == "-" else shell.folder
            shell.folder = folder_at(start, "." if words[1] == "-" else words[1].replace(ROOT, "."))
        elif words[:1] == ["set"]:
            shell.step = replace(shell.step, pipefail=shell.step.pipefail or "pipefail" in words)
        elif statement:
            yield from _statement_commands(statement, shell)


def _statements_that_run(script: str, shell: _Shell) -> Iterator[str]:
    for written in statements(script):
        statement = with_values(written, _ON_THIS_MACHINE | shell.variables)
        condition, if_so, otherwise = branches(statement) or ("", "", "")
        is_so = holds(condition, shell.folder) if condition else None
        if is_so is None:
            yield statement
        else:
            yield from _statements_that_run(if_so if is_so else otherwise, shell)


def _statement_commands(statement: str, shell: _Shell) -> Iterator[Command]:
    step = shell.step
    own, bare = leading_assignments(statement)
    values = {name: " ".join(split_words(word)) for name, word in (shell.variables | own).items()}
    effects = effects_of(statement, shell.folder, step.name, values)
    if _is_only_titled_a_test(effects, shell):
        effects = effects_of(statement, shell.folder, "", values)
    if tasks := _tasks_in_place_of(bare, shell, effects, values):
        for task in tasks:
            yield from _task_commands(task, shell, own)
        return
    statement = with_commands_edited(statement, lambda command: adapted(command, shell.folder))
    variables = needed_by(statement, shell.exported, shell.unexported)
    if (effects.role == "install" or bare.startswith(("mkdir ", "chmod "))) and not effects.calls:
        variables = for_an_install(statement, variables)
    may_use_service = effects.role in ("test", "unknown") or re.search("migrat|seed", f"{step.name} {bare}", re.I)
    lacks_service = f"its job needs the service {step.service}" if step.service and may_use_service else ""
    if statement != "true":
        yield Command(
            statement,
            shell.folder,
            variables | _for_what_it_calls(effects, shell, values),
            step.source,
            effects,
            shell.environment,
            step.pipefail,
            may_fail=step.may_fail or bool(re.search(r"\|\| *(true|:|exit 0)$|--exit-zero", statement)),
            left_out=step.left_out or lacks_service,
        )


def _is_only_titled_a_test(effects: Effects, shell: _Shell) -> bool:
    """Whether the step's title may be about a test runner in another of its statements."""
    if effects.role != "test" or any(each.is_known for each in effects.covers):
        return False
    return any(each.is_known and each.kind == "test" for each in effects_of(shell.step.script, shell.folder).covers)


def _for_what_it_calls(effects: Effects, shell: _Shell, values: dict[str, str]) -> dict[str, str]:
    """Variables for the commands in a task or script, which omc cannot rewrite."""
    variables = {}
    if effects.calls and effects.runs("go test"):
        variables["GOFLAGS"] = quoted(f"{values.get('GOFLAGS', '')} -v".strip())  # which names the tests
    if ".github/" in shell.step.source and "GITHUB_ACTIONS" in "".join(map(shell.folder.commit.read, effects.files)):
        variables["GITHUB_ACTIONS"] = "true"  # with which a script skips what the workflow's other steps do
    if "tox" in effects.runners:
        variables["TOX_OVERRIDE"] = _PASSED_THROUGH_TOX
    return variables


def _tasks_in_place_of(statement: str, shell: _Shell, effects: Effects, values: dict[str, str]) -> list[Task]:
    """The tasks whose steps omc runs itself: tox's and the like, and those that lead to them."""
    is_wanted = effects.runners & _OWN_ENVIRONMENTS or re.search(r"\b(tox|nox)\b", statement)
    is_made_by_omc = "noxfile.py [" in shell.step.source
    if not is_wanted or is_made_by_omc or not is_simple(statement) or shell.nesting >= MAX_NESTING:
        return []
    tasks = tasks_to_run(split_words(statement), shell.folder, values)
    if tasks is None or not all(task.replaces_call or (task.is_exact and not effects.unsafe) for task in tasks):
        return []
    return tasks or [Task("", ())]


def _task_commands(task: Task, shell: _Shell, own: dict[str, str]) -> Iterator[Command]:
    outer = shell.step
    for step in task.steps:
        inner = replace(
            step,
            source=", through ".join(dict.fromkeys(filter(None, [outer.source, step.source]))),
            name=step.name or task.name,
            may_fail=outer.may_fail or step.may_fail,
            service=outer.service,
            left_out=outer.left_out,
        )
        environment = step.source if task.replaces_call else shell.environment
        exported = shell.exported | own | as_words(step.env)
        folder = Folder(shell.folder.commit, step.cwd)
        yield from _step_commands(_Shell(inner, folder, exported, {}, environment, shell.nesting + 1), {})
