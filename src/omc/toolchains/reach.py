"""What the checks use besides the product: scripts, settings and expected output, also by way of other scripts."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from omc.toolchains.commands import (
    INTERPRETER,
    files_judged_by,
    paths_named,
    scripts_run,
    simple_commands,
    within_limit,
    words,
)
from omc.toolchains.model import Check, Tree

TASK_FILES = {"make": "Makefile makefile GNUmakefile *.mk", "just": "justfile Justfile .justfile *.just"}
CHECK_LIKE_NAME = re.compile(r"test|check|verif|spec|lint|assert|valid|smoke|e2e|accept|sanity|\bci\b|\brun", re.I)
RULE = re.compile(r"^([^\s#][^\n=]*?):(?!=).*((?:\n[ \t].*|\n(?=\n[ \t]))*)", re.M)
# Scripts are read line by line, so that a `cd` which cannot be followed spoils one line only.
BEFORE_A_COMMAND = re.compile(r"^[\s@-]*+(?:(?:then|do|else|elif|[^\s()]+\)) +)*")


@dataclass
class Reach:
    files: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    """Of every command on the way."""
    folders: set[str] = field(default_factory=set)
    """In which those commands run."""


def reach(base: Tree, checks: Sequence[Check], goal: str) -> Reach:
    found = Reach()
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
        task_files = {posixpath.join(folder, name) for folder in found.folders for name in _task_files(named)}
        for file in {*scripts, *task_files} - followed:
            followed.add(file)
            folder = posixpath.dirname(file) if file in task_files else cwd
            pending += [(inner, folder, name) for name, inner in _commands_in(file, base.read(file))]
    return found


def _is_a_test(script: str, base: Tree, caller: str, goal: str) -> bool:
    """A script that a check runs may be the product itself. `caller` is the target or script that runs it."""
    if CHECK_LIKE_NAME.search(script):
        return True
    asserts = bool(re.search(r"\bassert|\bexpect\(", base.read(script)))
    if caller:
        return asserts and bool(CHECK_LIKE_NAME.search(caller))
    return asserts or posixpath.basename(script) not in goal


def _task_files(named: set[str]) -> Iterator[str]:
    if named & {"npm", "pnpm", "yarn", "bun"}:
        yield "package.json"
    for program in named & TASK_FILES.keys():
        yield from TASK_FILES[program].split()[:-1]


def _commands_in(file: str, text: str) -> Iterator[tuple[str, str]]:
    name = posixpath.basename(file)
    if name == "package.json":
        with suppress(ValueError, AttributeError):
            yield from (("test", script) for script in _check_scripts(json.loads(text).get("scripts", {})))
    elif "." not in name.lstrip(".") or file.endswith("sh"):
        text = _plain_variables(text)
        is_task_file = any(name in names.split() for names in TASK_FILES.values())
        for caller, body in RULE.findall(text) if is_task_file else [(name, text)]:
            lines = (BEFORE_A_COMMAND.sub("", line) for line in body.splitlines()[:2000])
            yield from ((caller, line) for line in lines if not line.startswith("#"))


def _plain_variables(text: str) -> str:
    """A variable may stand for an interpreter, or for the script's own folder."""
    return re.sub(r"\$[({](\w+)[)}]", r"$\1", text)


def _check_scripts(scripts: dict[str, object]) -> list[str]:
    names = [name for name in scripts if CHECK_LIKE_NAME.search(name)]
    for name in names:
        names += [word for word in words(str(scripts[name])) if word in scripts and word not in (*names, "build")]
    return [str(scripts[name]) for name in names]


def evaluator_files(root: Path, command: str, cwd: str, depth: int = 4) -> Iterator[str]:
    """Every script that the command runs, however it is launched, and the task files through which it does."""
    for simple, folder, _ in simple_commands(within_limit(command), cwd) if depth else ():
        launched = [word for before, word in zip(["", *simple], simple, strict=False) if "/" in word and not before]
        for position, word in enumerate(simple):
            if INTERPRETER.fullmatch(posixpath.basename(word)) or word.startswith("$"):
                files = (
                    path for operand in simple[position + 1 :] for path in paths_named(shlex.quote(operand), folder)
                )
                yield from islice((path for path in files if (root / path).is_file()), 1)
        yield from (posixpath.normpath(posixpath.join(folder, word)) for word in launched)
        for file in (posixpath.join(folder, name) for name in _task_files(set(simple))):
            if (root / file).is_file():
                yield file
                text = (root / file).read_text(errors="replace")
                rules = re.findall(r'"([^"]+)": *"(.*)"', text) if file.endswith(".json") else RULE.findall(text)
                for body in (body for name, body in rules if set(name.split()) & set(simple)):
                    yield from evaluator_files(
                        root, re.sub(r"(?m)^\s*[@-]+", "", _plain_variables(body)), folder, depth - 1
                    )
