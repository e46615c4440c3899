"""What a check's command names."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from itertools import dropwhile, pairwise

from omc.core import shell
from omc.core.errors import UsageError
from omc.core.text import one_line

LONGEST_CHECK = 20_000
INTERPRETER = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|bun|deno|tsx|ts-node|ruby|perl|php|source|\.")
SETTINGS_OPTIONS = ("-c", "-f", "--config", "--config-file", "--rcfile", "--project", "--require", "--import")
EXPECTED = re.compile(r"want|expect|golden|answer|reference", re.I)
WRAPPERS = ("env", "time", "exec", "timeout", "command", "uv", "poetry", "run", "npx")
NOT_FOUND = [
    re.compile(pattern, re.M)
    for pattern in (
        r"sh: (?:line \d+: |\d+: )?(\S+): (?:command not found|not found|No such file or directory|Permission denied)$",
        r"sh: \d+: (?:cannot open|Can't open) ([^\s:]+)",
        r": can't open file '([^'\n]+)'",
        r"^Error: Cannot find module '([^'\n]+)'",
        r"python[\d.]*: No module named (\S+)$",
        r"No rule to make target [`']([^'\n]+)'\.",
        r'Missing script: "?([^"\s]+)',
        r"^ERROR: file or directory not found: (\S+)",
        r"^Could not find '([^'\n]+)'",
        r"error: unrecognized arguments: (\S+)",
        r"does not contain recipe `([^`\n]+)`",
    )
]


def within_limit(command: str) -> str:
    if len(command) > LONGEST_CHECK:
        raise UsageError(f"A check is over the limit of {LONGEST_CHECK:,} characters. Put it in a script.")
    if "\0" in command:
        raise UsageError(f"The command {one_line(command, 60)!r} holds a NUL character, which no shell can run.")
    return command


def words(command: str) -> list[str]:
    lexer = shlex.shlex(command.replace("\\\n", " "), posix=True, punctuation_chars=";&|<>()\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        return list(lexer)
    except ValueError:
        return command.split()


@lru_cache(maxsize=256)
def written_commands(command: str) -> list[shell.Simple]:
    """One that is too tangled to read names no runner and no script."""
    try:
        return shell.simple_commands(command)
    except TimeoutError:
        return []


def simple_commands(command: str, cwd: str) -> Iterator[tuple[list[str], str, bool]]:
    """The words of each, the folder that it runs in, and whether its output is piped on."""
    for written, is_piped in written_commands(command):
        simple = list(dropwhile(lambda word: word in WRAPPERS or re.match(r"\w+=|\d", word), written))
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
    """A runner's settings, documents of doctests, and what output is compared with."""
    for simple, folder, _ in simple_commands(command, cwd):
        spaced = [part for word in simple for part in (word.split("=", 1) if word.startswith("--") else [word])]
        found = [value for option, value in pairwise(spaced) if option in SETTINGS_OPTIONS]
        if "doctest" in simple:
            found += [word for word in simple if not word.endswith(".py")]
        if simple[0] in ("diff", "cmp"):
            operands = [word for word in simple[1:] if not word.startswith("-") and word != "/dev/stdin"]
            found += [word for word in operands if len(operands) == 1 or EXPECTED.search(word)]
            found += [word for sign, word in pairwise(words(command)) if sign == "<" and EXPECTED.search(word)]
        yield from (_joined(folder, name) for name in found)


def hides_its_status(command: str) -> bool:
    """As in `make test | tail`, where the shell would report only on tail."""
    return bool(re.search(r"(?<!\|)\|&? *(tail|tee|head|cat)\b", command))


def paths_named(command: str, cwd: str) -> Iterator[str]:
    """Each word as the file that it could stand for."""
    for word in words(command):
        for name in (word.partition("::")[0], word.replace(".", "/") + ".py"):
            yield _joined(cwd, name)


def not_found(command: str, exit_code: int, output: str) -> str:
    if exit_code == 2 and re.match(r"\S*sh: -c: line \d+: (syntax error|unexpected EOF)", output):
        return "this shell syntax"
    named = [word.removeprefix("./") for word in words(command)]
    for pattern in NOT_FOUND if exit_code else ():
        for name in pattern.findall(output[-20_000:]):
            own = next((word for word in named if f"/{name}".endswith(f"/{word.lstrip('/')}")), None)
            if own or (exit_code == 127 and "/" not in name):
                return str(own or name)
    return ""


def _joined(folder: str, name: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, name))
    return "" if path == "." else path


def _sounds_like_a_check(text: str) -> bool:
    return bool(re.search("test|check|verif", text, re.I))


def _scripts(simple: list[str]) -> Iterator[str]:
    program, *arguments = simple
    yield program
    if INTERPRETER.fullmatch(posixpath.basename(program)) or program.startswith("$"):
        operands = [word for word in arguments if not word.startswith("-") and word not in ("run", "pipefail")]
        if operands and "-m" in arguments:
            yield operands[0].replace(".", "/") + ".py"
        elif operands and not {"-c", "--check"} & set(arguments):
            yield operands[0]
