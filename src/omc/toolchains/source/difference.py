"""Compares two versions of a file by their syntax trees, so that comments and layout are no change."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from ast_grep_py import SgNode

from omc.toolchains.languages.base import field_text
from omc.toolchains.source.parsed import ParsedFile, lines_of

Pair = tuple[SgNode | None, SgNode | None]
"""An old node and the new one in its place. One is None if the other was added or removed."""

PARENTHESES = ("parenthesized_expression", "parenthesized_statements")
SIMPLY_QUOTED = re.compile(r"""(\w*)(["'])([^"'$#]*)\2""")
# From the surest sign that two nodes are versions of each other to the weakest.
LIKENESSES: Sequence[Callable[[SgNode], Hashable]] = (
    lambda node: node.text(),
    lambda node: (node.kind(), field_text(node, "name") or node.text().partition("\n")[0].strip()),
    lambda node: (node.kind(), field_text(node, "name")),
)


@dataclass
class Difference:
    is_change: bool = False
    lines: set[int] = field(default_factory=set)
    """The lines of the new version whose code is new or altered. A statement that was removed leaves none."""


def difference(old: ParsedFile, new: ParsedFile, between: tuple[SgNode, SgNode] | None = None) -> Difference:
    """How the new file's code differs from the old one's, or one of its nodes from one of the old."""
    found = Difference()
    pending = [between or (old.root, new.root)]
    while pending:
        before, after = pending.pop()
        if before.text() == after.text():
            continue
        old_parts, new_parts = _parts(old, before), _parts(new, after)
        if _is_token(new, after) or _is_token(old, before):
            if _spelling(before) != _spelling(after):
                found.is_change = True
                found.lines.update(_changed_lines(before, after))
            continue
        for old_part, new_part in _aligned(old_parts, new_parts):
            if old_part and new_part:
                pending.append((old_part, new_part))
                continue
            found.is_change = True
            if new_part:
                found.lines.update(lines_of(new_part))
            elif len(lines_of(after)) == 1 and not _holds_statements(after):
                found.lines.update(lines_of(after))
    return found


def _parts(file: ParsedFile, node: SgNode) -> list[SgNode]:
    """A node's children, without what a formatter may add or remove."""
    parts = file.code_in(node)
    if node.kind() in ("import_from_statement", "with_clause"):
        parts = [part for part in parts if part.kind() not in ("(", ")")]
    if len(parts) > 1 and parts[-1].kind() in (",", ";"):
        del parts[-1]
    elif len(parts) > 2 and parts[-2].kind() in (",", ";") and parts[-1].kind() in (")", "]", "}", ">"):
        del parts[-2]
    return [_without_parentheses(file, part) for part in parts if not _is_only_layout(file, part)]


def _is_only_layout(file: ParsedFile, node: SgNode) -> bool:
    if node.kind() == "jsx_expression":  # the way to write a comment in JSX
        return len(file.code_in(node)) == 2
    return node.kind() in ("jsx_text", "\n") and not node.text().strip()


def _without_parentheses(file: ParsedFile, node: SgNode) -> SgNode:
    while node.kind() in PARENTHESES and len(parts := file.code_in(node)) == 3:
        node = parts[1]
    return node


def _is_token(file: ParsedFile, node: SgNode) -> bool:
    """Whether it is compared as text. Some grammars have no nodes for the text in a string."""
    is_string = "string" in node.kind() and node.kind() != "concatenated_string"
    return node != file.root and (node.is_leaf() or is_string)


def _spelling(node: SgNode) -> object:
    text = node.text().replace("\r\n", "\n")
    if node.kind() in ("jsx_text", "preproc_arg"):
        return text.partition(" //")[0].split()
    quoted = SIMPLY_QUOTED.fullmatch(text) if node.kind() == "string" else None
    return quoted.group(1, 3) if quoted else text


def _changed_lines(before: SgNode, after: SgNode) -> Sequence[int]:
    """The lines of a token that the old one did not have. All of them if it only lost some."""
    old_lines = set(before.text().splitlines())
    numbered = zip(lines_of(after), after.text().splitlines(), strict=False)
    return [number for number, line in numbered if line not in old_lines] or lines_of(after)


def _holds_statements(node: SgNode) -> bool:
    return node.parent() is None or any(word in node.kind() for word in ("block", "body", "statement_list"))


def _aligned(old: Sequence[SgNode], new: Sequence[SgNode], level: int = 0) -> Iterator[Pair]:
    """Pairs two lists of siblings, keeping their order."""
    if [node.kind() for node in old] == [node.kind() for node in new]:
        yield from zip(old, new, strict=True)
    elif not old or not new or level == len(LIKENESSES):
        yield from ((node, None) for node in old)
        yield from ((None, node) for node in new)
    else:
        likeness = LIKENESSES[level]
        matcher = SequenceMatcher(None, list(map(likeness, old)), list(map(likeness, new)))
        for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            old_run, new_run = old[old_start:old_end], new[new_start:new_end]
            if tag == "equal":
                yield from zip(old_run, new_run, strict=True)
            else:
                yield from _aligned(old_run, new_run, level + 1)
