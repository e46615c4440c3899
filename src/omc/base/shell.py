"""The commands that a line of shell runs, wherever in it they stand."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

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
DEEPEST = 8


def commands(line: str, depth: int = DEEPEST) -> Iterator[list[str]]:
    """The words of each, unquoted, with the program's folder left out."""
    nodes = [Parser(_language()).parse(line.encode(errors="replace")).root_node]
    while nodes and depth:
        node = nodes.pop()
        nodes += reversed(node.children)
        if node.type == "command" and (name := node.child_by_field_name("name")):
            yield from _with_what_it_runs(
                [_word(part) for part in (name, *node.children_by_field_name("argument"))], depth
            )


def _with_what_it_runs(words: list[str], depth: int) -> Iterator[list[str]]:
    if not (words and depth):
        return
    program, *rest = posixpath.basename(words[0]), *words[1:]
    yield [program, *rest]
    if program in LAUNCHERS:
        while rest and re.match(r"-|\w+=|\d", rest[0]):
            del rest[: 1 + (rest[0] in LAUNCHERS[program])]
        yield from _with_what_it_runs(rest, depth - 1)
    elif program == "eval":
        yield from commands(" ".join(rest), depth - 1)
    for position, word in enumerate(rest[:-1], 1):
        if program in SHELLS and re.fullmatch(r"-[a-z]*c", word):
            yield from commands(rest[position], depth - 1)
        elif program == "find" and word in ("-exec", "-execdir"):
            yield from _with_what_it_runs(rest[position:], depth - 1)


def _word(node: Node) -> str:
    text = (node.text or b"").decode(errors="replace")
    try:
        return " ".join(shlex.split(text))
    except ValueError:
        return text


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())
