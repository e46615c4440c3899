"""The commands that a line of shell runs, wherever in it they stand."""

import posixpath
import re
import shlex
import time
from collections.abc import Iterator
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Parser

# A program that runs the rest of its line, and those of its options that take a value.
LAUNCHERS = {
    "sudo": ("-u", "-g"),
    "env": ("-u", "-C"),
    "xargs": ("-I", "-n", "-P", "-d"),
    "timeout": ("-k", "-s"),
    "nice": ("-n",),
    **dict.fromkeys(("command", "exec", "nohup", "time", "setsid", "builtin"), ()),
}
SHELLS = ("sh", "bash", "zsh", "dash")
DEEPEST, MOST_SECONDS = 8, 1.0


def commands(line: str) -> list[list[str]]:
    """The words of each, unquoted, with the program's folder left out. Raises TimeoutError if it is too tangled."""
    return list(_commands(line, DEEPEST, time.thread_time() + MOST_SECONDS))


def _commands(line: str, depth: int, deadline: float) -> Iterator[list[str]]:
    data = line.encode(errors="replace")

    def read(offset: int, _: object) -> bytes:
        return data[offset : offset + 512] if time.thread_time() < deadline else b""

    nodes = [Parser(_language()).parse(read).root_node]
    while nodes and depth:
        if time.thread_time() >= deadline:
            raise TimeoutError("The command is too long or too tangled to read.")
        node = nodes.pop()
        nodes += reversed(node.children)
        if node.type == "command" and (name := node.child_by_field_name("name")):
            parts = (name, *node.children_by_field_name("argument"))
            yield from _with_what_it_runs([_word(data[p.start_byte : p.end_byte]) for p in parts], depth, deadline)


def _with_what_it_runs(words: list[str], depth: int, deadline: float) -> Iterator[list[str]]:
    if not (words and depth):
        return
    program, *rest = posixpath.basename(words[0]), *words[1:]
    yield [program, *rest]
    if program in LAUNCHERS:
        while rest and re.match(r"-|\w+=|\d", rest[0]):
            del rest[: 1 + (rest[0] in LAUNCHERS[program])]
        yield from _with_what_it_runs(rest, depth - 1, deadline)
    elif program == "eval":
        yield from _commands(" ".join(rest), depth - 1, deadline)
    for position, word in enumerate(rest[:-1], 1):
        if program in SHELLS and re.fullmatch(r"-[a-z]*c", word):
            yield from _commands(rest[position], depth - 1, deadline)
        elif program == "find" and word in ("-exec", "-execdir"):
            yield from _with_what_it_runs(rest[position:], depth - 1, deadline)


def _word(written: bytes) -> str:
    text = written.decode(errors="replace")
    try:
        return " ".join(shlex.split(text))
    except ValueError:
        return text


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())
