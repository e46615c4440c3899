"""Finds what the checks use besides the product: scripts, settings and expected output, also through other scripts."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence, Set
from itertools import islice
from pathlib import Path

from omc.toolchains.commands import (
    files_judged_by,
    paths_named,
    runs_a_script,
    scripts_run,
    simple_commands,
    within_limit,
    words,
)
from omc.toolchains.model import Check, CheckInputs, Tree
from omc.toolchains.table import all_toolchains
from omc.toolchains.task_runners import CHECK_LIKE_NAME, TaskRunner, script_lines, with_plain_variables


def check_inputs(base: Tree, checks: Sequence[Check], goal: str) -> CheckInputs:
    """Follows the checks' commands through the scripts and task files that `base` has."""
    found = CheckInputs()
    pending = [(check.command, check.cwd, "") for check in checks]
    followed: set[str] = set()
    while pending:
        command, cwd, caller = pending.pop()
        named = {posixpath.basename(word) for word in words(command)}
        found.words |= named
        found.folders.update(folder for _, folder, _ in simple_commands(command, cwd))
        found.files.update(path for path in files_judged_by(command, cwd) if path in base.files)
        scripts = [s for s in scripts_run(command, cwd) if s in base.files and _is_a_test(s, base, caller, goal)]
        found.files.update(scripts)
        task_file_names = [name for runner in task_runners_named(named) for name in runner.files]
        task_files = {posixpath.join(folder, name) for folder in found.folders for name in task_file_names}
        for file in {*scripts, *task_files} - followed:
            followed.add(file)
            folder = posixpath.dirname(file) if file in task_files else cwd
            pending += [(inner, folder, name) for name, inner in _commands_in(file, base.read(file))]
    return found


def task_runners_named(command_words: Set[str]) -> list[TaskRunner]:
    """The task runners, such as make, whose program is among the words."""
    return [runner for runner in _task_runners() if not command_words.isdisjoint(runner.programs)]


def evaluator_files(root: Path, command: str, cwd: str, depth: int = 4) -> Iterator[str]:
    """Every script that the command runs, however it is launched, and the task files through which it does."""
    if not depth:
        return
    for simple, folder, _ in simple_commands(within_limit(command), cwd):
        yield from _scripts_launched(root, simple, folder)
        for runner in task_runners_named(set(simple)):
            for file in (posixpath.join(folder, name) for name in runner.files):
                if (root / file).is_file():
                    yield file
                    for script in _named_tasks(runner, root / file, simple):
                        yield from evaluator_files(root, script, folder, depth - 1)


def _scripts_launched(root: Path, simple: list[str], folder: str) -> Iterator[str]:
    """The first file after each interpreter in a simple command, and each program that is given by its path."""
    for position, word in enumerate(simple):
        if runs_a_script(word):
            operands = simple[position + 1 :]
            paths = (path for operand in operands for path in paths_named(shlex.quote(operand), folder))
            yield from islice((path for path in paths if (root / path).is_file()), 1)
    for before, word in zip(["", *simple], simple, strict=False):
        if "/" in word and not before:
            yield posixpath.normpath(posixpath.join(folder, word))


def _named_tasks(runner: TaskRunner, file: Path, simple: list[str]) -> Iterator[str]:
    """The shell code of the tasks that a simple command names."""
    for names, body in runner.tasks(file.read_text(errors="replace")):
        if set(names.split()) & set(simple):
            yield re.sub(r"(?m)^\s*[@-]+", "", with_plain_variables(body))


def _is_a_test(script: str, base: Tree, caller: str, goal: str) -> bool:
    """Whether a script that a check runs is a test, and not the product. `caller` is the task or script above it."""
    if CHECK_LIKE_NAME.search(script):
        return True
    asserts = bool(re.search(r"\bassert|\bexpect\(", base.read(script)))
    if caller:
        return asserts and bool(CHECK_LIKE_NAME.search(caller))
    return asserts or posixpath.basename(script) not in goal


def _task_runners() -> list[TaskRunner]:
    return [toolchain.commands.task_runner for toolchain in all_toolchains() if toolchain.commands.task_runner]


def _commands_in(file: str, text: str) -> list[tuple[str, str]]:
    """The commands in a task file or a shell script, each after the name of the task or script that runs it."""
    name = posixpath.basename(file)
    for runner in _task_runners():
        if name in runner.files:
            return list(runner.check_commands(text))
    is_shell_script = "." not in name.lstrip(".") or name.endswith("sh")
    if not is_shell_script:
        return []
    return [(name, command) for command in script_lines(with_plain_variables(text))]
