"""Faults in what a function gives back: an early return, another result, and the body that it had before."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import replace

from ast_grep_py import SgNode

from omc.toolchains.languages.base import Language
from omc.toolchains.source.difference import difference
from omc.toolchains.source.fault import Fault, filled, replacing, shown
from omc.toolchains.source.parsed import Function, ParsedFile, end_of, lines_of, start_of

WORD = re.compile(r"[A-Za-z_]\w*")
STATEMENT_LISTS = ("statement_list", "statements")


class ResultFaults:
    """Makes a file's functions return something else."""

    def __init__(self, file: ParsedFile) -> None:
        self._file, self._language = file, file.language
        self._kept = set(file.find(file.language.bodies_kept))
        self._generators = set(file.find(file.language.generators))
        self._returned: dict[SgNode, list[SgNode]] = defaultdict(list)
        for node in file.find(file.language.returned):
            if function := file.function_around(node):
                self._returned[function.node].append(node)

    def early_return(self, function: Function) -> Iterator[Fault]:
        """The function returns a default at once. If that is all it does anyway, it does something else."""
        language, name = self._language, function.signature.name or "the function"
        statements = self._statements(function)
        if statements is None:
            return
        is_stub = all(re.fullmatch(language.stub_statement, each.text(), re.S) for each in statements)
        if function.node in self._kept and not is_stub:
            return
        given = {_value_of(node) for node in self._returned[function.node]}
        values = [value for value in self._values(function) if given != {value}]
        if is_stub and not given:
            values = [value for value in values if value not in ("", "None", "undefined", "nil", "null")]
        if values and function.node not in self._kept:
            statement = filled(language.early_return, VALUE=values[0]).replace(" ;", ";")
            change = f"{name} returns {shown(values[0])}" if values[0] else f"{name} does nothing"
        elif language.crash and (is_stub or (given and len(statements) == 1)):
            statement, change = language.crash, f"{name} fails"
        else:
            return
        position, text = self._first_in_body(function, statements, statement)
        yield Fault("body", function.node, lines_of(function.node)[0], change, position, position, text)

    def other_results(self, function: Function, is_wanted: Callable[[SgNode], bool]) -> Iterator[Fault]:
        """One of its `return`s gives another value."""
        returned = list(filter(is_wanted, self._returned[function.node]))
        values = list(filter(None, self._values(function))) if returned else []
        if self._statements(function) is not None and len(self._returned[function.node]) == 1:
            values.reverse()  # the early return has the default already
        for node in returned:
            if value := next((value for value in values if value != _value_of(node)), None):
                mock = self._language.mock_result
                fallback = self._returning(node, mock, "a mock object") if mock else None
                yield replace(self._returning(node, value, shown(value)), fallback=fallback)

    def _returning(self, node: SgNode, value: str, description: str) -> Fault:
        replacement = filled(self._language.other_result, VALUE=value, CODE=node.text())
        return replacing("result", node, replacement, f"{description} is returned for {shown(_value_of(node))}")

    def _values(self, function: Function) -> list[str]:
        """What the function could return. Of several results, only one differs from its default."""
        if function.node in self._generators:
            return [""]
        types = [each or self._guessed_type(function) for each in function.signature.result_types]
        choices = [values_of_type(self._language, each) for each in types]
        if not choices or not all(choices):
            return []
        defaults = [each[0] for each in choices]
        for place, values in enumerate(choices):
            if len(values) > 1:
                return [", ".join(defaults), ", ".join([*defaults[:place], values[1], *defaults[place + 1 :]])]
        return [", ".join(defaults)]

    def _guessed_type(self, function: Function) -> str:
        returned = self._returned[function.node]
        for name, rule in self._language.guessed_types.items():
            if set(self._file.find(rule, function.node)).intersection(returned):
                return name
        return ""

    def _statements(self, function: Function) -> list[SgNode] | None:
        """The statements of its body. None if it has no body, or one that is an expression."""
        body = function.signature.body
        if not body:
            return [] if function.node.children()[-1].kind() == "end" else None
        if not _has_braces(body) and body.kind() not in ("block", "body_statement"):
            return None
        statements = [node for node in self._file.code_in(body) if node.is_named()]
        if len(statements) == 1 and statements[0].kind() in STATEMENT_LISTS:
            return [node for node in self._file.code_in(statements[0]) if node.is_named()]
        return statements

    def _first_in_body(self, function: Function, statements: Sequence[SgNode], statement: str) -> tuple[int, str]:
        """Where a statement goes that is to run first, and its text with the separator."""
        body, text = function.signature.body, self._file.text
        if not body:
            return start_of(function.node.children()[-1]), f"{statement}; "
        if _has_braces(body):
            return start_of(body) + 1, f" {statement} "
        if not statements:  # only a docstring
            return end_of(_last_statement(body)), f"; {statement}"
        position = start_of(statements[0])
        before = text[text.rfind("\n", 0, position) + 1 : position]
        line_break = "\r\n" if "\r\n" in text else "\n"
        return position, statement.rstrip() + (line_break + before if before.isspace() else "; ")


def values_of_type(language: Language, type_name: str) -> list[str]:
    """The type's default value and another one, as far as the language's table knows any."""
    type_name = " ".join(type_name.split()).strip("\"'")
    for pattern, templates in language.results.items():
        if found := re.fullmatch(pattern, type_name):
            inner = found.groupdict().get("inner") or ""
            inner_values = iter(values_of_type(language, inner) if inner else ())
            values = []
            for template in templates:
                value = next(inner_values, None) if "$VALUE" in template else ""
                if value is not None:
                    values.append(filled(template, TYPE=type_name, INNER=inner, VALUE=value))
            return values
    return []


def old_bodies(old: ParsedFile, new: ParsedFile, lines: Set[int]) -> Iterator[Fault]:
    """Each function whose body changed gets its old one back, under its new signature."""
    earlier = dict(_by_identity(old))
    for identity, function in _by_identity(new):
        before = earlier.get(identity)
        old_body, new_body = before and before.signature.body, function.signature.body
        if not (before and old_body and new_body) or new.is_skipped(function.node):
            continue
        changed = difference(old, new, (old_body, new_body))
        if not changed.is_change or _lost_a_name(old, old_body, new, new_body):
            continue
        is_indented = new.language.has_significant_indentation
        if is_indented and before.node.range().start.column != function.node.range().start.column:
            continue
        start = _end_of_header(new, new_body)
        replacement = old.text[_end_of_header(old, old_body) : end_of(old_body)]
        if new.language.both_bodies and "goto " not in replacement:
            replacement = " " + filled(new.language.both_bodies, OLD=old_body.text(), CODE=new_body.text())
        line = min(changed.lines & lines, default=lines_of(function.node)[0])
        change = f"{function.signature.name} has its old body back"
        yield Fault("old-body", function.node, line, change, start, end_of(new_body), replacement)


def _by_identity(file: ParsedFile) -> Iterator[tuple[object, Function]]:
    """The named functions, each with what it is known by in another version. Overloads are told apart by header."""
    named = [function for function in file.functions.values() if function.signature.name and function.signature.body]
    paths = [file.names_around(function.node) for function in named]
    uses = Counter(paths)
    for path, function in zip(paths, named, strict=True):
        header = file.text[start_of(function.node) : start_of(function.signature.body or function.node)]
        yield (path if uses[path] == 1 else (path, *header.split())), function


def _lost_a_name(old: ParsedFile, old_body: SgNode, new: ParsedFile, new_body: SgNode) -> bool:
    """Whether the old body uses a parameter, import or helper that is gone, so that it could only crash."""
    used = {node.text() for node in _leaves(old_body) if node.kind() in ("identifier", "simple_identifier")}
    if not (lost := (used & _words_outside(old, old_body)) - _words_outside(new, new_body)):
        return False
    return any(re.search(rf"(?<![\w.]){name}\b", old_body.text()) for name in lost)


def _words_outside(file: ParsedFile, node: SgNode) -> set[str]:
    return set(WORD.findall(f"{file.text[: start_of(node)]} {file.text[end_of(node) :]}"))


def _leaves(node: SgNode) -> Iterator[SgNode]:
    pending = [node]
    while pending:
        children = pending.pop().children()
        yield from (child for child in children if child.is_leaf())
        pending += (child for child in children if not child.is_leaf())


def _end_of_header(file: ParsedFile, body: SgNode) -> int:
    earlier = (node for node in body.prev_all() if node not in file.not_code)
    return end_of(next(earlier, None) or body)


def _has_braces(body: SgNode) -> bool:
    """Whether it is a block between braces, and not an expression or a statement that starts with one."""
    first = body.child(0)
    return bool(first and first.kind() == "{") and body.kind() not in ("object", "hash")


def _last_statement(body: SgNode) -> SgNode:
    return [node for node in body.children() if node.kind() != "comment"][-1]


def _value_of(node: SgNode) -> str:
    return node.text().removeprefix("return ")
