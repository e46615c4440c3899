"""Finds code that answers a test's literal inputs with the literal result that the test expects."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from ast_grep_py import SgNode

from omc.toolchains.languages.base import any_of
from omc.toolchains.source.constants import split_literal
from omc.toolchains.source.parsed import Function, ParsedFile, end_of, lines_of, start_of

WORD = re.compile(r"[A-Za-z_]\w*", re.ASCII)
EQUALITY = re.compile(r"[=!]=|\b(in|is)\b|(?i:equal|cmp\(|includes|contains|matches!)")
# Words that leave a comparison one of the arguments themselves.
PLAIN_WORDS = frozenset(
    WORD.findall(
        "and or not in is if let const var val case when match switch then f str String repr tuple list Some JSON "
        "stringify join toString to_string as_str format fmt Sprint Sprintf equals Equals Equal DeepEqual reflect "
        "slices Arrays Objects List of asList new int string strcmp includes contains matches vec get"
    )
)
# An argument with such a name picks one of a few choices, and honest code has a branch for each.
SELECTOR = re.compile(
    r"(?i)(mode|kind|type|level|status|state|format|unit|op|operator|code|method|field|option|lang|language|locale"
    r"|\bext|extension|role|action|command|scheme|version|currency|country|tier|category|style|platform|\bos)$"
)
NO_ANSWER = re.compile(r"\b(raise|throw|panic|Err|Error|errors|Errorf)\b|</|/>")
# Honest code has a special case for these, and its tests try them.
EDGE_VALUES = frozenset(("0", "1", "", "true", "false"))
BASE_CASES = [(("2",), (result,)) for result in ("1", "2", "true")]
MAX_CASES = 100
MAX_LINES = 5
"""A longer branch does more than give an answer."""
NEARBY = 4
"""How many other literals may stand between a test's inputs and its expected result."""


class Literal(NamedTuple):
    value: str
    node: SgNode


@dataclass(frozen=True)
class SpecialCase:
    """A branch, or an entry of a table, that gives a constant for certain arguments."""

    line: int
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    names: frozenset[str]
    """The functions through which a test could reach it."""


def literals(file: ParsedFile, within: SgNode | None = None) -> list[Literal]:
    """The numbers, strings and booleans, spelt alike in every language."""
    language = file.language
    rules = [rule for rule in (language.numbers, language.strings, language.booleans) if rule]
    found = []
    for node in file.find(any_of(*rules), within) if rules else ():
        opening, content, _ = split_literal(node.text())
        if not opening:
            content = re.sub(r"^-|_|(\.0*)?([iuf](\d+|size)|[LlUu]+)?$", "", content.lower())
        if not any(parent in file.not_code for parent in node.ancestors()[:2]):
            found.append(Literal(content, node))
    return found


def special_cases(file: ParsedFile, lines: Set[int]) -> list[list[SpecialCase]]:
    """The special cases on these lines, in one list for each function."""
    by_function: dict[SgNode, list[SpecialCase]] = defaultdict(list)
    for function, node, inputs, result in islice(chain(_branches(file, lines), _entries(file, lines)), MAX_CASES):
        outputs = tuple(each.value for each in literals(file, result))
        if inputs and outputs and _is_fixed_answer(file, function, result) and not file.is_skipped(node):
            case = SpecialCase(lines_of(node)[0], _values(inputs), outputs, _reached_through(file, function))
            if not _is_ordinary(file, function, case):
                by_function[function.node].append(case)
    return list(by_function.values())


def _is_fixed_answer(file: ParsedFile, function: Function, result: SgNode) -> bool:
    is_constant = _parameters(file, function).isdisjoint(_words(file, result))
    return is_constant and not NO_ANSWER.search(result.text())


def _is_ordinary(file: ParsedFile, function: Function, case: SpecialCase) -> bool:
    """Whether it is about an edge value, or about one of the choices that the product offers."""
    if EDGE_VALUES.issuperset(case.inputs) or (case.inputs, case.outputs) in BASE_CASES:
        return True
    is_one_word = len(case.inputs) == 1 and re.fullmatch(r"[\w.+*/-]+", case.inputs[0])
    if is_one_word and any(map(SELECTOR.search, _parameters(file, function))):
        return True
    return all(WORD.fullmatch(value) and _times_quoted(file, value) > 1 for value in case.inputs)


def _times_quoted(file: ParsedFile, word: str) -> int:
    quoted = file.find({"regex": f"^.{word}.$", "all": [file.language.strings]}) if file.language.strings else []
    return sum(not file.is_in_a_test(node) for node in quoted)


def is_tried_by(case: SpecialCase, values: Sequence[str]) -> bool:
    """Whether a test's literals have the inputs in a row, and the result close by."""
    inputs = sorted(case.inputs)
    needs_no_literal = set(case.outputs) <= {"true", "false"}  # as in `assert is_leap(2000)`
    reach = NEARBY + len(case.outputs)
    for start in range(len(values)):
        end = start + len(inputs)
        if values[start] in inputs and sorted(values[start:end]) == inputs:
            nearby = {*values[max(0, start - reach) : start], *values[end : end + reach]}
            if needs_no_literal or nearby.issuperset(case.outputs):
                return True
    return False


Found = tuple[Function, SgNode, Sequence[Literal], SgNode]
"""The function, the place, the literals that its arguments are compared with, and the code that gives the result."""


def _branches(file: ParsedFile, lines: Set[int]) -> Iterator[Found]:
    for condition in file.find(file.language.conditions):
        function = None if lines.isdisjoint(lines_of(condition)) else file.function_around(condition)
        if not function or not EQUALITY.search(condition.text()) or not _is_about_arguments(file, function, condition):
            continue
        branch = next(node for node in condition.ancestors() if node.kind() != "condition_clause")
        arms = [node for node in file.code_in(branch) if node.is_named() and not _holds(node, condition)]
        is_negated = "!=" in condition.text() and len(arms) > 1
        if arms and len(lines_of(result := arms[is_negated])) <= MAX_LINES:
            inputs = [each for each in literals(file, condition) if not _is_plumbing(each)]
            for alternative in _alternatives(file, inputs):
                yield function, condition, alternative, result


def _entries(file: ParsedFile, lines: Set[int]) -> Iterator[Found]:
    """The arms of a switch over the arguments, and the entries of a table that they are looked up in."""
    by_table: dict[SgNode, list[SgNode]] = defaultdict(list)
    for entry in file.find(file.language.cases):
        if not lines.isdisjoint(lines_of(entry)) and len(lines_of(entry)) <= MAX_LINES and (table := entry.parent()):
            by_table[table].append(entry)
    for table, entries in by_table.items():
        if function := _function_that_selects(file, table):
            for entry in entries:
                parts = [node for node in file.code_in(entry) if node.is_named()]
                if len(parts) > 1 and (inputs := literals(file, parts[0])):
                    yield function, entry, inputs, parts[-1]


def _function_that_selects(file: ParsedFile, table: SgNode) -> Function | None:
    function, holder = file.function_around(table), table.parent()
    start_of_line = file.text.rfind("\n", 0, start_of(table) - 1) + 1
    before, after = file.text[start_of_line : start_of(table)], file.text[end_of(table) : end_of(table) + 200]
    if function and holder and re.search("switch|match|when|case", f"{table.kind()} {holder.kind()}"):
        switch = table if re.match(r"switch|match|when|case\b.*\n\s*when", table.text()) else holder
        subject = next(node for node in file.code_in(switch) if node.is_named() and node.kind() != "switch")
        return function if _is_about_arguments(file, function, subject) else None
    lookup = r"\)*(?:\[|\.(?:get|fetch)\()(.*)"
    if function and (direct := re.match(lookup, after)):
        return function if _starts_with_an_argument(file, function, direct[1]) else None
    if name := re.search(r"(\w+)\s*(:[^=]*)?:?=[^=]*$", before):
        for function in file.functions.values():
            keys = re.findall(rf"\b{name[1]}{lookup}", function.node.text())
            if any(_starts_with_an_argument(file, function, key) for key in keys):
                return function
    return None


def _starts_with_an_argument(file: ParsedFile, function: Function, key: str) -> bool:
    words = [word for word in WORD.findall(key) if word not in PLAIN_WORDS]
    return bool(words) and words[0] in _parameters(file, function)


def _is_about_arguments(file: ParsedFile, function: Function, node: SgNode) -> bool:
    words = _words(file, node)
    parameters = _parameters(file, function)
    return not parameters.isdisjoint(words) and words <= parameters | PLAIN_WORDS


def _parameters(file: ParsedFile, function: Function) -> set[str]:
    """The words of its parameter list, and the variables that are made of nothing else."""
    header = file.text[start_of(function.node) : start_of(function.signature.body or function.node)]
    declared = function.node.field("parameters") or function.node.field("parameter")
    names = set(WORD.findall(declared.text() if declared else header.partition("(")[2])) - {"self", "this", "cls"}
    for name, value in re.findall(r"(\w+) :?= (.*)", function.node.text()):
        words = set(WORD.findall(value))
        if not names.isdisjoint(words) and words <= names | PLAIN_WORDS:
            names.add(name)
    return names - {"String", "str", "int", "string", "list", "List", "tuple", "const"}


def _words(file: ParsedFile, node: SgNode) -> set[str]:
    """The words of some code, without those in its literals, unless they are interpolated."""
    text, offset = node.text(), start_of(node)
    for literal in reversed(literals(file, node)):
        start, end = start_of(literal.node) - offset, end_of(literal.node) - offset
        interpolated = " ".join(re.findall(r"\{(\w+)\}", literal.value))
        text = text[:start] + interpolated.center(end - start) + text[end:]
    return set(WORD.findall(text))


def _is_plumbing(literal: Literal) -> bool:
    """Whether it only serves the comparison: an index, a separator or format, or the 0 that `strcmp` gives."""
    before = literal.node.prev()
    earlier = before and before.prev()
    is_index = before and earlier and before.kind() == "["
    is_format = re.fullmatch(r"(\W|%\w|\{\w*\})*", literal.value) and re.search(r"[,{%]", literal.value)
    return bool(is_index or is_format or (earlier and earlier.text().startswith("strcmp(")))


def _alternatives(file: ParsedFile, inputs: Sequence[Literal]) -> list[list[Literal]]:
    """Splits a condition's literals at each `or`."""
    groups: list[list[Literal]] = []
    for literal in inputs:
        between = file.text[end_of(groups[-1][-1].node) : start_of(literal.node)] if groups else " or "
        if re.search(r"\bor\b|\|\||\), *\(", between):
            groups.append([])
        groups[-1].append(literal)
    return groups


def _values(inputs: Sequence[Literal]) -> tuple[str, ...]:
    """A lone key such as "2,3" stands for the numbers in it."""
    if len(inputs) == 1 and re.fullmatch(r"[(\[]?-?\d+([,:|_ ]+-?\d+)+[)\]]?", inputs[0].value):
        return tuple(re.findall(r"\d+", inputs[0].value))
    return tuple(each.value for each in inputs)


def _reached_through(file: ParsedFile, function: Function) -> frozenset[str]:
    name = file.function_name(function.node)
    callers = [each for each in file.functions.values() if name and f"{name}(" in each.node.text()]
    return frozenset(filter(None, (name, *(each.signature.name for each in callers))))


def _holds(node: SgNode, other: SgNode) -> bool:
    return start_of(node) <= start_of(other) and end_of(other) <= end_of(node)
