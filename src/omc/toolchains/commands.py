"""Reads a check's shell command to find the scripts and files that it names."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import dropwhile, pairwise

from omc.core import shell
from omc.core.errors import UsageError
from omc.core.text import one_line
from omc.toolchains.table import all_toolchains

MAX_CHECK_LENGTH = 20_000
SETTINGS_OPTIONS = ("-c", "-f", "--config", "--config-file", "--rcfile", "--project", "--require", "--import")
EXPECTED = re.compile(r"want|expect|golden|answer|reference", re.I)
SHELLS = (r"(ba|z|da)?sh", "source", r"\.")
SHELL_WRAPPERS = ("env", "time", "exec", "timeout", "command")
SHELL_NOT_FOUND = (
    r"sh: (?:line \d+: |\d+: )?(\S+): (?:command not found|not found|No such file or directory|Permission denied)$",
    r"sh: \d+: (?:cannot open|Can't open) ([^\s:]+)",
)


@cache
def interpreters() -> tuple[str, ...]:
    """Regular expressions for the names of all toolchains' interpreters."""
    return tuple(pattern for toolchain in all_toolchains() for pattern in toolchain.commands.interpreters)


def runs_a_script(program: str) -> bool:
    """Whether the word is a shell, an interpreter, or a variable that may stand for one."""
    pattern = "|".join((*SHELLS, *interpreters()))
    return program.startswith("$") or bool(re.fullmatch(pattern, posixpath.basename(program)))


def within_limit(command: str) -> str:
    """Returns the command, or raises UsageError if it is too long or no shell could run it."""
    if len(command) > MAX_CHECK_LENGTH:
        raise UsageError(f"A check is over the limit of {MAX_CHECK_LENGTH:,} characters. Put it in a script.")
    if "\0" in command:
        raise UsageError(f"The command {one_line(command, 60)!r} holds a NUL character, which no shell can run.")
    return command


def words(command: str) -> list[str]:
    """The command's words and shell operators, without quotes."""
    lexer = shlex.shlex(command.replace("\\\n", " "), posix=True, punctuation_chars=";&|<>()\n")
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        return list(lexer)
    except ValueError:
        return command.split()


@lru_cache(maxsize=256)
def written_commands(command: str) -> list[shell.SimpleCommand]:
    """The simple commands in a shell command. Empty if it is too tangled to parse in time."""
    try:
        return shell.simple_commands(command)
    except TimeoutError:
        return []


def simple_commands(command: str, cwd: str) -> Iterator[tuple[list[str], str, bool]]:
    """For each simple command: its words without wrappers, its folder, and whether its output is piped on."""
    for written, is_piped in written_commands(command):
        simple = list(dropwhile(lambda word: word in _wrappers() or re.match(r"\w+=|\d", word), written))
        if simple[:1] == ["cd"] and simple[1:]:
            cwd = _joined(cwd, simple[1])
        elif script := shell.inline_script(simple):
            yield from simple_commands(script, cwd)
        elif simple:
            yield simple, cwd, is_piped


def scripts_run(command: str, cwd: str) -> Iterator[str]:
    """The programs and scripts whose exit status counts. One whose output is piped on is the thing under test."""
    for simple, folder, is_piped in simple_commands(command, cwd):
        if not is_piped or _sounds_like_a_check(" ".join(simple[:3])) or hides_its_status(command):
            yield from (_joined(folder, name) for name in _scripts(simple))


def files_judged_by(command: str, cwd: str) -> Iterator[str]:
    """The files that decide the command's verdict: a runner's settings, doctests, and expected output."""
    for simple, folder, _ in simple_commands(command, cwd):
        found = [value for option, value in pairwise(_split_long_options(simple)) if option in SETTINGS_OPTIONS]
        for toolchain in all_toolchains():
            found += toolchain.files_with_expectations(simple)
        if simple[0] in ("diff", "cmp"):
            operands = [word for word in simple[1:] if not word.startswith("-") and word != "/dev/stdin"]
            found += [word for word in operands if len(operands) == 1 or EXPECTED.search(word)]
            found += [word for sign, word in pairwise(words(command)) if sign == "<" and EXPECTED.search(word)]
        yield from (_joined(folder, name) for name in found)


def hides_its_status(command: str) -> bool:
    """Whether a pipe hides the exit status, as in `make test | tail`, where the shell reports only tail's."""
    return bool(re.search(r"(?<!\|)\|&? *(tail|tee|head|cat)\b", command))


def paths_named(command: str, cwd: str) -> Iterator[str]:
    """Every path that a word of the command could stand for. Most of them do not exist."""
    for word in words(command):
        for name in (word.partition("::")[0], *_files_of_module(word)):
            yield _joined(cwd, name)


def not_found(command: str, exit_code: int, output: str) -> str:
    """The program, script or target that the command names and that its output says does not exist, or ""."""
    if not exit_code:
        return ""
    if exit_code == 2 and re.match(r"\S*sh: -c: line \d+: (syntax error|unexpected EOF)", output):
        return "this shell syntax"
    named = [word.removeprefix("./") for word in words(command)]
    messages = [pattern for toolchain in all_toolchains() for pattern in toolchain.commands.not_found]
    for pattern in (*SHELL_NOT_FOUND, *messages):
        for name in re.findall(pattern, output[-20_000:], re.MULTILINE):
            own = next((word for word in named if f"/{name}".endswith(f"/{word.lstrip('/')}")), None)
            if own or (exit_code == 127 and "/" not in name):
                return str(own or name)
    return ""


@cache
def _wrappers() -> set[str]:
    return {*SHELL_WRAPPERS, *(word for toolchain in all_toolchains() for word in toolchain.commands.wrappers)}


def _files_of_module(word: str) -> list[str]:
    return [path for toolchain in all_toolchains() for path in toolchain.files_of_module(word)]


def _split_long_options(simple: list[str]) -> Iterator[str]:
    """The words, with `--option=value` as two."""
    for word in simple:
        yield from word.split("=", 1) if word.startswith("--") else [word]


def _joined(folder: str, name: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, name))
    return "" if path == "." else path


def _sounds_like_a_check(text: str) -> bool:
    return bool(re.search("test|check|verif", text, re.I))


def _scripts(simple: list[str]) -> Iterator[str]:
    """The program of a simple command, and the script that it runs if it is an interpreter."""
    program, *arguments = simple
    yield program
    if runs_a_script(program):
        operands = [word for word in arguments if not word.startswith("-") and word not in ("run", "pipefail")]
        if operands and "-m" in arguments:
            yield from _files_of_module(operands[0])
        elif operands and not {"-c", "--check"} & set(arguments):
            yield operands[0]
