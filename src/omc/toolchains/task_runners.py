"""Programs such as make, which run commands that are written in a file of the project."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from omc.toolchains.model import CheckKind

# Regular expressions for the usual names of the tasks of each kind.
TASK_NAMES: dict[CheckKind, str] = {
    "test": r"(tests?|check)([:_-](unit|integration|e2e|ci|all))?",
    "lint": r"lint",
    "type": r"type[-:]?check|check[-:]types|types|mypy|tsc",
    "build": r"build",
}
CHECK_LIKE_NAME = re.compile(r"test|check|verif|spec|lint|assert|valid|smoke|e2e|accept|sanity|\bci\b|\brun", re.I)
RULE = re.compile(r"^([^\s#][^\n=]*?):(?!=).*((?:\n[ \t].*|\n(?=\n[ \t]))*)", re.M)
BEFORE_A_COMMAND = re.compile(r"^[\s@-]*+(?:(?:then|do|else|elif|[^\s()]+\)) +)*")

MAX_SCRIPT_LINES = 2000


@dataclass(frozen=True)
class TaskRunner:
    """By default its files are read as makefiles: a name and a colon, and then indented commands."""

    programs: Sequence[str]
    files: Sequence[str]
    """The names under which the program looks for its file."""
    runner_settings: str = ""
    """Patterns as in .gitignore for the files that count as a runner's settings, if a check uses the program."""
    targets_are_files: bool = False
    """Whether it skips a task when a file of that name exists."""

    def tasks(self, text: str) -> list[tuple[str, str]]:
        """The name and the shell code of each task in a file."""
        return RULE.findall(text)

    def check_commands(self, text: str) -> Iterator[tuple[str, str]]:
        """Each command in a file that a check may lead to, after the name of its task."""
        for name, body in self.tasks(with_plain_variables(text)):
            for command in script_lines(body):
                yield name, command


def script_lines(script: str) -> Iterator[str]:
    """The commands of a script, line by line, so that a `cd` which cannot be followed spoils one line only."""
    for line in script.splitlines()[:MAX_SCRIPT_LINES]:
        command = BEFORE_A_COMMAND.sub("", line)
        if not command.startswith("#"):
            yield command


def with_plain_variables(text: str) -> str:
    """Rewrites `$(NAME)` and `${NAME}` as `$NAME`, which may stand for an interpreter or the script's folder."""
    return re.sub(r"\$[({](\w+)[)}]", r"$\1", text)
