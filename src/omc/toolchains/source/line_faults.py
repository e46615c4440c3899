"""Faults in one expression or statement: conditions, operators, constants and dropped statements."""

import re
from collections.abc import Callable, Iterator

from ast_grep_py import SgNode

from omc.toolchains.languages.base import Rule
from omc.toolchains.source import constants
from omc.toolchains.source.fault import Fault, filled, replacing, shown
from omc.toolchains.source.parsed import ParsedFile, end_of, start_of

IsWanted = Callable[[SgNode], bool]

EQUALITIES = ("==", "!=", "===", "!==", "is", "is not", "in", "not in")
COUNTING = re.compile(r"(?:\+\+|--)([\w$.]+)|([\w$.]+) *(?:\+\+|--|[-+*/<>]{1,2}=|= *\2\b)")
FIRST_ASSIGNMENT = re.compile(r"([\w$, ]+?) *(?::[^=]*)?=(?!=)")


def line_faults(file: ParsedFile, is_wanted: IsWanted) -> Iterator[Fault]:
    finder = _Finder(file, is_wanted)
    yield from finder.conditions()
    yield from finder.operators()
    yield from finder.constants()
    yield from finder.statements()


class _Finder:
    def __init__(self, file: ParsedFile, is_wanted: IsWanted) -> None:
        self._file, self._language, self._is_wanted = file, file.language, is_wanted
        self._loops = set(file.find(file.language.loops))
        self._conditions = [_inside_parentheses(file, node) for node in self._wanted(file.language.conditions)]

    def conditions(self) -> Iterator[Fault]:
        for node in self._conditions:
            negated = filled(self._language.negation, CODE=node.text())
            yield replacing("condition", node, negated, f"the condition {shown(node.text())} was negated")

    def operators(self) -> Iterator[Fault]:
        conditions = set(self._conditions)
        for node in self._wanted(self._language.operations):
            parts = self._file.code_in(node)
            if len(parts) < 3 or not self._is_wanted(parts[1]):
                continue
            left, operator, right = parts[:3]
            other = self._language.operators.get(operator.text())
            repeats_the_negation = node in conditions and operator.text() in EQUALITIES
            is_about_text = operator.text() in ("+", "+=", "%", "*", "/") and (_is_text(left) or _is_text(right))
            if not other or repeats_the_negation or is_about_text or self._counts_a_loop(node):
                continue
            before, after = self._file.text[start_of(node) : start_of(operator)], node.text()
            after = after[end_of(operator) - start_of(node) :]
            before, after = _shortened(before, -24), _shortened(after, 24)
            change = f"{shown(before + operator.text() + after)} became {shown(before + other + after)}"
            yield replacing("operator", operator, other, change)

    def constants(self) -> Iterator[Fault]:
        language = self._language
        altered: dict[SgNode, str] = {}
        for rule, alter in (
            (language.numbers, constants.other_number),
            (language.booleans, constants.other_boolean),
            (language.strings, constants.other_string),
            (language.regexes, constants.other_regex),
        ):
            altered |= {node: alter(node.text()) for node in self._wanted(rule)}
        for node, other in altered.items():
            parent = node.parent()
            if other != node.text() and not (parent and self._counts_a_loop(parent)):
                yield replacing("constant", node, other, f"{shown(node.text())} became {shown(other)}")

    def statements(self) -> Iterator[Fault]:
        for node in self._wanted(self._language.statements):
            if not self._counts_a_loop(node) and not self._defines_a_name(node):
                dropped = filled(self._language.dropped, CODE=node.text())
                yield replacing("statement", node, dropped, f"{shown(node.text())} was dropped")

    def _wanted(self, rule: Rule | None) -> list[SgNode]:
        return list(filter(self._is_wanted, self._file.find(rule)))

    def _counts_a_loop(self, node: SgNode) -> bool:
        """Whether it advances a variable that the head of a loop around it mentions."""
        if not (counting := COUNTING.match(node.text())):
            return False
        mention = _mention_of(counting[1] or counting[2])
        heads = (each.text().partition("\n")[0] for each in node.ancestors() if each in self._loops)
        return any(map(mention.search, heads))

    def _defines_a_name(self, node: SgNode) -> bool:
        """Whether it gives a variable its first value, so that the function could only crash without it."""
        assignment, function = FIRST_ASSIGNMENT.match(node.text()), self._file.function_around(node)
        if not assignment or not function or not self._language.has_significant_indentation:
            return False
        earlier = self._file.text[start_of(function.node) : start_of(node)]
        return not all(_mention_of(name.strip()).search(earlier) for name in assignment[1].split(","))


def _mention_of(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")


def _inside_parentheses(file: ParsedFile, node: SgNode) -> SgNode:
    parts = file.code_in(node)
    return parts[1] if node.kind() == "parenthesized_expression" and len(parts) == 3 else node


def _is_text(node: SgNode) -> bool:
    """Whether it is a string, or a chain of operations that holds one."""
    while "binary" in node.kind() or "additive" in node.kind():
        parts = node.children()
        if "string" in parts[-1].kind():
            return True
        node = parts[0]
    return "string" in node.kind()


def _shortened(code: str, length: int) -> str:
    """The code's start, or for a negative length its end."""
    code = re.sub(r"\s+", " ", code)
    if len(code) <= abs(length):
        return code
    return f"{code[:length]}…" if length > 0 else f"…{code[length:]}"
