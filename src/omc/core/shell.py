"""Finds the commands in a line of shell, also those inside pipes, substitutions, `sudo` or `sh -c`."""

import posixpath
import re
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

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
MAX_DEPTH = 8
MAX_SECONDS = 1.0


class SimpleCommand(NamedTuple):
    """One program with its arguments."""

    words: list[str]
    """The program and its arguments, unquoted, without variable assignments and redirections."""
    is_piped: bool
    """Whether its output goes to another command, through a pipe or a substitution."""


class _Word(str):
    """An unquoted word that knows how it was written."""

    written: str


def simple_commands(line: str) -> list[SimpleCommand]:
    """Returns the line's commands as they are written. Raises TimeoutError if parsing takes too long."""
    return list(_simple_commands(line, time.thread_time() + MAX_SECONDS))


def commands(line: str) -> list[list[str]]:
    """Returns every command that the line would run, also through a launcher such as `sudo` or through a shell.

    The program is given without its folder. Raises TimeoutError if parsing takes too long.
    """
    return list(_commands(line, MAX_DEPTH, time.thread_time() + MAX_SECONDS))


def inline_script(words: Sequence[str]) -> str | None:
    """Returns the script of a command such as `sh -c SCRIPT`, and None for any other command."""
    if not words or posixpath.basename(words[0]) not in SHELLS:
        return None
    scripts = (script for option, script in pairwise(words) if re.fullmatch(r"-[a-z]*c", option))
    return next(scripts, None)


def rewrite(line: str, change: Callable[[Sequence[str]], Sequence[str] | None]) -> str:
    """Returns the line with each command replaced by what `change` makes of its words. None keeps a command.

    The words that it hands back stay as they were written, with their globs and variables. New words are quoted.
    A command inside another one's arguments is kept. Raises TimeoutError if parsing takes too long.
    """
    data = line.encode(errors="replace")
    pieces, done, seen = [], 0, 0
    for parts, _ in _command_nodes(data, time.thread_time() + MAX_SECONDS):
        start, end = parts[0].start_byte, parts[-1].end_byte
        if start < seen:
            continue
        seen = end
        if new_words := change([_word(data[part.start_byte : part.end_byte]) for part in parts]):
            written = (word.written if isinstance(word, _Word) else shlex.quote(word) for word in new_words)
            pieces += [data[done:start].decode(), " ".join(written)]
            done = end
    return "".join([*pieces, data[done:].decode()]) if pieces else line


def syntax_tree(line: str) -> Node:
    """Returns the root of the line's syntax tree. If parsing takes too long, the tree ends early."""
    return _parse(line.encode(errors="replace"), time.thread_time() + MAX_SECONDS)


def _word(written: bytes) -> _Word:
    word = _Word(_unquoted(written))
    word.written = written.decode()
    return word


def _simple_commands(line: str, deadline: float) -> Iterator[SimpleCommand]:
    data = line.encode(errors="replace")
    for parts, is_piped in _command_nodes(data, deadline):
        yield SimpleCommand([_unquoted(data[part.start_byte : part.end_byte]) for part in parts], is_piped)


def _parse(data: bytes, deadline: float) -> Node:
    is_parsed = False  # a node reads its text later, through the same function

    def read(offset: int, _: object) -> bytes:
        return data[offset : offset + 512] if is_parsed or time.thread_time() < deadline else b""

    tree = Parser(_language()).parse(read)
    is_parsed = True
    return tree.root_node


def _command_nodes(data: bytes, deadline: float) -> Iterator[tuple[Sequence[Node], bool]]:
    """For each command, the nodes of its program and arguments, and whether its output is piped on."""
    nodes = [_parse(data, deadline)]
    piped: set[int] = set()
    while nodes:
        if time.thread_time() >= deadline:
            raise TimeoutError("The command is too long or too tangled to read.")
        node = nodes.pop()
        nodes += reversed(node.children)
        if node.type == "pipeline":
            piped.update(_last_command(part).id for part in node.named_children[:-1])
        elif node.type in ("command_substitution", "process_substitution") and not _is_assigned(node):
            piped.add(_last_command(node).id)
        elif node.type == "command" and (name := node.child_by_field_name("name")):
            yield (name, *node.children_by_field_name("argument")), node.id in piped


def _is_assigned(substitution: Node) -> bool:
    """Whether a substitution is assigned to a variable.

    Its exit status is then that of the assignment, and not lost.
    """
    holder = substitution.parent
    while holder and holder.type in ("string", "concatenation"):
        holder = holder.parent
    return holder is not None and holder.type == "variable_assignment"


def _last_command(node: Node) -> Node:
    while node.type.endswith(("redirected_statement", "pipeline", "_substitution")) and node.named_children:
        node = node.child_by_field_name("body") or node.named_children[-1]
    return node


def _commands(line: str, depth: int, deadline: float) -> Iterator[list[str]]:
    if not depth:
        return
    for simple in _simple_commands(line, deadline):
        yield from _with_what_it_runs(simple.words, depth, deadline)


def _with_what_it_runs(words: list[str], depth: int, deadline: float) -> Iterator[list[str]]:
    """Yields the command itself, and then the commands that it starts."""
    if not (words and depth):
        return
    program, *rest = posixpath.basename(words[0]), *words[1:]
    yield [program, *rest]
    if program in LAUNCHERS:
        while rest and re.match(r"-|\w+=|\d", rest[0]):
            takes_a_value = rest[0] in LAUNCHERS[program]
            rest = rest[2:] if takes_a_value else rest[1:]
        yield from _with_what_it_runs(rest, depth - 1, deadline)
    elif program == "eval":
        yield from _commands(" ".join(rest), depth - 1, deadline)
    elif script := inline_script(words):
        yield from _commands(script, depth - 1, deadline)
    elif program == "find":
        for position, word in enumerate(rest[:-1], 1):
            if word in ("-exec", "-execdir"):
                yield from _with_what_it_runs(rest[position:], depth - 1, deadline)


def _unquoted(written: bytes) -> str:
    text = written.decode(errors="replace")
    try:
        return " ".join(shlex.split(text)) if re.search(r"""['"\\\s]""", text) else text
    except ValueError:
        return text


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())
