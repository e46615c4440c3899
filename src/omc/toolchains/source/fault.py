"""`Fault`: one wrong answer that can be put into a file."""

from dataclasses import dataclass
from string import Template
from typing import Literal

from ast_grep_py import SgNode

from omc.core.text import code_span, one_line
from omc.toolchains.source.parsed import end_of, start_of

FaultKind = Literal["old-body", "body", "condition", "operator", "result", "constant", "statement"]
"""In the order of how surely a good test notices one."""


@dataclass(frozen=True)
class Fault:
    kind: FaultKind
    node: SgNode
    """The code that it is about."""
    line: int
    change: str
    start: int
    end: int
    replacement: str
    fallback: "Fault | None" = None
    """What to try in its place, if it only crashes the tests."""


def replacing(kind: FaultKind, node: SgNode, replacement: str, change: str) -> Fault:
    return Fault(kind, node, node.range().start.line + 1, change, start_of(node), end_of(node), replacement)


def filled(template: str, **values: str) -> str:
    return Template(template).safe_substitute(values)


def shown(code: str) -> str:
    return code_span(one_line(code, 60))
