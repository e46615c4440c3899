"""Narrows a check to some of its tests, by asking every toolchain to change its command and its environment."""

import shlex
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from omc.core import shell
from omc.toolchains.environ import with_changes
from omc.toolchains.folder import CachedTree, Folder
from omc.toolchains.model import CheckResult, TestSelection
from omc.toolchains.recipes.tasks.calls import tasks_called
from omc.toolchains.runners import kind_of
from omc.toolchains.table import all_toolchains
from omc.toolchains.wanted_tests import WantedTests

# A single argument or variable may have 128 KB on Linux.
MAX_LENGTH = 100_000


class Narrowed(NamedTuple):
    """What to run for a check."""

    command: str
    env: dict[str, str]
    marker: Path | None = None

    @property
    def took_effect(self) -> bool:
        """After it has run: whether that was anything but the whole check."""
        return bool(self.marker and self.marker.exists())


def narrow(command: str, env: Mapping[str, str], wanted: WantedTests | None) -> Narrowed:
    """The check for only these tests, as far as a toolchain can tell its runner."""
    if not wanted:
        return Narrowed(command, dict(env))
    unchanged = Narrowed(command, dict(env), wanted.marker)
    new_env = dict(env)
    for toolchain in all_toolchains():
        new_env = with_changes(new_env, toolchain.selecting_environment(new_env, wanted))
    try:
        new_command = _narrowed_command(command, wanted)
        if (new_command, new_env) == (command, env):
            return unchanged
        new_command = shell.rewrite(new_command, _without_linter)
    except TimeoutError:
        new_command = command
    texts = [new_command, *(value for name, value in new_env.items() if env.get(name) != value)]
    is_usable = all("\0" not in text and len(text.encode(errors="replace")) <= MAX_LENGTH for text in texts)
    wanted.marker.touch()  # in any case, since a hook may find the selection in its file
    return Narrowed(new_command, new_env, wanted.marker) if is_usable else unchanged


def left_tests_out(selection: TestSelection, result: CheckResult) -> bool:
    """Whether a narrowed run may have missed a selected test, so that the whole check has to run after all.

    It has not if the result itself says why a test is missing: a file that does not load, a crash, a time limit.
    """
    counts = result.counts
    if result.timed_out or (counts and (counts.failed or counts.unloadable)):
        return False
    if not counts or not (counts.ran or counts.skipped):
        return True
    if result.exit_code and (selection.files or not counts.names_all):
        return True
    return counts.names_all and not {case.name for case in selection.cases} <= {case.name for case in counts.cases}


def _narrowed_command(command: str, wanted: WantedTests) -> str:
    """The command with its runner told. If that is inside a task such as `make test`, the task's commands instead."""
    for script in (command, _commands_of_task(command, wanted)):
        narrowed = shell.rewrite(script, _CommandNarrower(wanted))
        if narrowed != script:
            return narrowed
    return command


def _commands_of_task(command: str, wanted: WantedTests) -> str:
    """What the command runs, if it only calls a task whose steps do the same without their task runner. Else ""."""
    words = command.split()
    if not words or shlex.join(words) != command:
        return ""
    cwd = "/".join(wanted.cwd.relative_to(wanted.checkout).parts)
    tasks = tasks_called(words, Folder(CachedTree(_CheckoutFiles(wanted.checkout, wanted.all_files)), cwd), {}) or []
    steps = [step for task in tasks for step in task.steps]
    are_plain = all(step.cwd == cwd and not (step.env or step.may_fail or step.left_out) for step in steps)
    if not (are_plain and all(task.is_exact and not task.replaces_call for task in tasks)):
        return ""
    return " && ".join(f"( {step.script}\n)" for step in steps)


@dataclass(frozen=True)
class _CheckoutFiles:
    root: Path
    files: Set[str]

    def read(self, path: str) -> str:
        file = self.root / path
        is_plain_file = path in self.files and file.is_file() and not file.is_symlink()
        return file.read_text("utf-8-sig", "replace") if is_plain_file else ""


class _CommandNarrower:
    """Takes the simple commands of a check in their order, and follows its `cd`."""

    def __init__(self, wanted: WantedTests) -> None:
        self._wanted = wanted

    def __call__(self, words: Sequence[str]) -> Sequence[str] | None:
        if words[0] == "cd" and len(words) == 2:
            self._wanted = replace(self._wanted, cwd=self._wanted.cwd / words[1])
            return None
        answers = (toolchain.selecting_command(words, self._wanted) for toolchain in all_toolchains())
        return next(filter(None, answers), None)


def _without_linter(words: Sequence[str]) -> Sequence[str] | None:
    """Leaves out a linter or a type checker, unless it also builds what the tests run."""
    kind = kind_of(shlex.join(words))
    may_build = kind == "type" and "--noEmit" not in words and not any(word.endswith("mypy") for word in words)
    return ["true"] if kind in ("lint", "type") and not may_build else None
