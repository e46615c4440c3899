"""Recognises test runners, linters and builds in a shell command, by its words alone."""

import re
import shlex
from collections.abc import Iterable
from functools import cache
from itertools import dropwhile
from typing import NamedTuple

from omc.toolchains.base import Runner
from omc.toolchains.commands import interpreters, written_commands
from omc.toolchains.model import CheckKind, Package
from omc.toolchains.table import all_toolchains
from omc.toolchains.task_runners import TASK_NAMES

_COMMON_OPTIONS = "-- -v+ -q+ --verbose --quiet --silent --no-color"
_ANY_BIN_FOLDER = r"[^\s']*/\.?bin/"
_RUN_OTHER_PROGRAMS = (r"(ba|z|da|k)?sh", "env", "xargs", "sudo", "eval")
_PREAMBLE = re.compile(r"\w+=.*|env|time|exec|timeout|\d[\d.]*[smh]?", re.DOTALL)
_PACKAGE_MANAGER = re.compile(r"\S+( -m \S+)?")
_NOT_PROGRAMS = ("cd", "set", "true", "exit", "echo", "source", ".")
_ONE_PLAIN_COMMAND = re.compile(r"""(?:[\w@%+=:,./*\[\] -]|'[^'\n\r]*'|"[^"$`\\\n\r]*")+""")


class _Match(NamedTuple):
    """A runner in a command. In `uv run pytest -q`, the launcher is `uv run ` and the start is `pytest`."""

    runner: Runner
    launcher: str
    start: str


def kind_of(command: str) -> CheckKind:
    """What kind of check the command is. Anything unknown, and any mix of kinds, is a test."""
    try:
        shlex.split(command)
    except ValueError:
        return "test"
    kinds: set[CheckKind] = set()
    for part in _parts(command):
        found = _find(part, _any_launcher())
        kinds.add(found.runner.kind if found else "test")
        if found and found.runner.takes_targets and not found.launcher:
            kinds |= {kind for kind, names in TASK_NAMES.items() if re.search(rf" ({names})( |$)", part)}
    return kinds.pop() if len(kinds) == 1 else "test"


def is_known_runner(command: str) -> bool:
    """Whether a command that a model wrote may run without the user's approval."""
    if not _ONE_PLAIN_COMMAND.fullmatch(command):
        return False
    words = shlex.split(command)
    found = _find(shlex.join(words), _safe_launcher())
    if not found:
        return False
    runner, launcher, start = found
    options = "|".join(f"{_COMMON_OPTIONS} {runner.options}".split())
    safe_option = rf"({options})(=(?![/~]|.*\.\.).*)?"
    arguments = words[len(f"{launcher}{start}".split()) :]
    # Options inside the start, as in `make -s test`, count unless the pattern itself spells them.
    arguments += [word for word in start.split() if word.startswith("-") and word not in ("--test", "--check")]
    return all(re.fullmatch(safe_option if word.startswith("-") else runner.operands, word) for word in arguments)


def runner_of(command: str) -> list[str]:
    """The command prefixes to allow, so that an agent can run this check's runners with any arguments."""
    return list(dict.fromkeys(prefix for part in _parts(command) for prefix in _prefixes(part)))


def usual_runners() -> list[str]:
    """The test commands that an agent may run in a project that has no checks yet."""
    return [command for toolchain in all_toolchains() for command in toolchain.commands.usual_runners]


def usual_installers() -> list[str]:
    """The commands that add a dependency, which an agent may run in a project that has no packages yet."""
    return [command for toolchain in all_toolchains() for command in toolchain.commands.usual_installers]


def package_managers(packages: Iterable[Package]) -> list[str]:
    """The ways to call a package manager, such as `npm` and `python -m pip`: the project's, and all well-known ones."""
    installers = [*(command for package in packages for command in package.installers), *usual_installers()]
    called = [_matched(_PACKAGE_MANAGER, command) for command in installers]
    with_caches = [name for toolchain in all_toolchains() for name in toolchain.sandbox.caches]
    return list(dict.fromkeys([*called, *with_caches]))


def _prefixes(part: str) -> list[str]:
    if found := _find(part, _any_launcher()):
        for toolchain in all_toolchains():
            if spellings := toolchain.spellings_of_runner(found.launcher, found.start):
                return list(spellings)
        return [found.launcher + found.start]
    launcher = _matched(_any_launcher(), part)
    program, *arguments = shlex.split(part.removeprefix(launcher)) or [""]
    runs_anything = re.fullmatch(f"(.*/)?{_any_of([*interpreters(), *_RUN_OTHER_PROGRAMS])}", program)
    if runs_anything or _any_launcher().fullmatch(f"{part} "):
        runs_a_script = arguments and not arguments[0].startswith("-") and re.search(r"[./]", arguments[0])
        return [launcher + shlex.join([program, arguments[0]])] if runs_a_script else []
    # An unknown program may be `git` or `rm`, so it keeps its arguments, unless it is a script or a module.
    is_own = launcher.endswith("-m ") or re.fullmatch(r"[^/].*/.*|.*\.sh", program)
    return [launcher + shlex.quote(program) if is_own else part]


def _find(part: str, launchers: re.Pattern[str]) -> _Match | None:
    runners = [runner for toolchain in all_toolchains() for runner in toolchain.commands.runners]
    for launcher in ("", _matched(launchers, part)):
        for runner in runners:
            if start := re.match(rf"({runner.start})(?= |$)", part.removeprefix(launcher)):
                return _Match(runner, launcher, start[0])
    return None


@cache
def _any_launcher() -> re.Pattern[str]:
    """Matches whatever may stand before a runner's name."""
    launchers = [pattern for each in all_toolchains() for pattern in each.commands.launchers]
    prefixes = [pattern for each in all_toolchains() for pattern in each.commands.program_prefixes]
    return re.compile(f"({_any_of(launchers)} )?{_any_of([*prefixes, _ANY_BIN_FOLDER])}?")


@cache
def _safe_launcher() -> re.Pattern[str]:
    """Matches what may stand before a runner's name in a command that needs no approval."""
    launchers = [pattern for each in all_toolchains() for pattern in each.commands.safe_launchers]
    prefixes = [pattern for each in all_toolchains() for pattern in each.commands.safe_program_prefixes]
    return re.compile(f"({_any_of(launchers)} )?{_any_of(prefixes)}?")


def _any_of(patterns: Iterable[str]) -> str:
    return f"(?:{'|'.join(patterns)})"


def _parts(command: str) -> list[str]:
    """The simple commands that run a program, without their redirections and variables."""
    parts = (list(dropwhile(_PREAMBLE.fullmatch, simple.words)) for simple in written_commands(command))
    return [shlex.join(words) for words in parts if words and words[0] not in _NOT_PROGRAMS]


def _matched(pattern: re.Pattern[str], text: str) -> str:
    return match[0] if (match := pattern.match(text)) else ""
