"""Tells the shell lines that plainly change no file, so that a turn which only looks around needs no snapshot."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from omc.core.shell import commands, simple_commands, syntax_tree

READERS = re.compile(
    r"basename|cat|cd|cmp|cut|diff|dirname|du|echo|e?grep|head|jq|ls|nl|printf|pwd|realpath|stat|tail|tr|true|wc|which"
    r"|xargs"
)
# Programs that only read unless an argument matches.
WRITING_ARGUMENTS = {
    "find": re.compile(r"-(delete|fls|fprint|ok)"),
    "rg": re.compile(r"--(pre|hostname-bin)"),
    "sort": re.compile(r"-[a-zA-Z]*o|--(o|compress)"),
    "tree": re.compile(r"-[a-zA-Z]*[oR]"),
    "uniq": re.compile(r"(?!-[a-z])"),
}
GIT_READS = re.compile(
    r"(--no-pager |-C \S+ )*(blame|diff|grep|log|ls-files|ls-tree|rev-parse|shortlog|show|status)( (?!--output|-O)\S*)*"
)
SED_PRINTS = re.compile(r"-n [\d,$;p]+( [^-\s]\S*)*")
HARMLESS_REDIRECT = re.compile(rb"\d?<[^>].*|[\d&]?>>? ?/dev/null|\d?>&\d")


def only_reads(line: str) -> bool:
    """False for any line that may write, or that is not understood."""
    tree = syntax_tree(line)
    if tree.has_error or _writes_by_redirect(tree):
        return False
    try:
        runs_a_file = any("/" in command.words[0] for command in simple_commands(line))
        return not runs_a_file and all(_reads(program, arguments) for program, *arguments in commands(line))
    except TimeoutError:
        return False


def _reads(program: str, arguments: Sequence[str]) -> bool:
    if program in WRITING_ARGUMENTS:
        return not any(map(WRITING_ARGUMENTS[program].match, arguments))
    if program in ("git", "sed"):
        return bool((GIT_READS if program == "git" else SED_PRINTS).fullmatch(" ".join(arguments)))
    return bool(READERS.fullmatch(program))


def _writes_by_redirect(tree: Node) -> bool:
    nodes = [tree]
    while nodes:
        node = nodes.pop()
        if node.type == "file_redirect" and not HARMLESS_REDIRECT.fullmatch(node.text or b""):
            return True
        nodes += node.children
    return False
