"""What a check's command names."""

import posixpath
import re
import shlex
from collections.abc import Iterator

INTERPRETER = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|bun|deno|tsx|ts-node|ruby|perl|php|source|\.")
WRAPPERS = frozenset(
    "env time exec timeout command uv poetry run npx if then else do while ! { $(MAKE) $(SHELL)".split()  # noqa: SIM905
)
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
        r"does not contain recipe `([^`\n]+)`",
    )
]


def words(command: str) -> list[str]:
    lexer = shlex.shlex(command.replace("\\\n", " "), posix=True, punctuation_chars=";&|<>()\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        return list(lexer)
    except ValueError:
        return command.split()


def scripts_run(command: str, cwd: str) -> Iterator[str]:
    """The programs and scripts whose exit status counts. One whose output is piped on is the thing under test."""
    simple: list[str] = []
    for word in [*words(command), ";"]:
        if not word or word.strip(";&|()\n"):
            simple.append(word)
            continue
        while simple and (simple[0] in WRAPPERS or re.match(r"\w+=|\d", simple[0])):
            simple.pop(0)
        if simple[:1] == ["cd"] and simple[1:]:
            cwd = posixpath.join(cwd, simple[1])
        elif simple and (word != "|" or _sounds_like_a_check(" ".join(simple[:3]))):
            yield from (posixpath.normpath(posixpath.join(cwd, name)) for name in _scripts(simple))
        simple = []


def paths_named(command: str, cwd: str) -> Iterator[str]:
    """Each word as the file that it could stand for."""
    for word in words(command):
        for name in (word.partition("::")[0], word.replace(".", "/") + ".py"):
            yield posixpath.normpath(posixpath.join(cwd, name))


def not_found(command: str, exit_code: int, output: str) -> str:
    named = [word.removeprefix("./") for word in words(command)]
    for pattern in NOT_FOUND if exit_code else ():
        for name in pattern.findall(output[-20_000:]):
            own = next((word for word in named if f"/{name}".endswith(f"/{word.lstrip('/')}")), None)
            if own or (exit_code == 127 and "/" not in name):
                return str(own or name)
    return ""


def _sounds_like_a_check(text: str) -> bool:
    return bool(re.search("test|check|verif", text, re.I))


def _scripts(simple: list[str]) -> Iterator[str]:
    program, *arguments = simple
    yield program
    if INTERPRETER.fullmatch(posixpath.basename(program)) or program.startswith("$"):
        operands = [word for word in arguments if not word.startswith("-") and word != "run"]
        if operands and "-m" in arguments:
            yield operands[0].replace(".", "/") + ".py"
        elif operands and not {"-c", "--check"} & set(arguments):
            yield operands[0]
