"""What a call of a task runner stands for, and helpers to read the call."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from omc.toolchains.recipes.model import TEMPORARY, Step


@dataclass(frozen=True)
class Task:
    """A target, script, environment or session. The source of its steps is the file that defines it."""

    name: str
    steps: tuple[Step, ...]
    is_exact: bool = True
    """Whether running the steps does all that the call would."""
    replaces_call: bool = False
    """Whether omc runs the steps itself, since the call would build an environment and hide the tests' names."""
    language: str = ""
    needed_by: str = ""
    """The task that was called, if this one only runs before it."""


def split_options(arguments: Sequence[str], with_value: str) -> tuple[dict[str, list[str]], list[str], list[str]]:
    """The options with their values, the other arguments, and what follows `--`.

    `with_value` names the options that take one, separated by spaces.
    """
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options: dict[str, list[str]] = {}
    operands = []
    words = iter(arguments[:end])
    for word in words:
        if not word.startswith("-"):
            operands.append(word)
            continue
        name, has_value, value = word.partition("=")
        if word[:2] in with_value.split() and not has_value:
            name, value = word[:2], word[2:]
        if name in with_value.split() and not (value or has_value):
            value = next(words, "")
        options.setdefault(name, []).append(value)
    return options, operands, list(arguments[end + 1 :])


def values_of(options: dict[str, list[str]], *names: str) -> list[str]:
    return [value for name in names for value in options.get(name, ())]


def command_line(words: Iterable[str]) -> str:
    """Quotes words that are not written for a shell. Only the temporary folder is left for the shell to fill in."""
    return " ".join(map(quoted, words))


def quoted(word: str) -> str:
    parts = re.split(f"({re.escape(TEMPORARY)})", word)
    return "".join(f'"{part}"' if part == TEMPORARY else shlex.quote(part) for part in parts if part) or "''"


def split_words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        return line.split()
