"""A source file with its syntax tree."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ast_grep_py import SgNode, SgRoot

from omc.toolchains.languages.base import Language, Rule, Signature, field_text
from omc.toolchains.table import all_toolchains

MAX_BYTES = 500_000
MAX_AVERAGE_LINE = 1_000
"""A file that is larger, or has longer lines, was generated or minified. It is not read."""


def language_of(path: str) -> Language | None:
    """The language that has rules for this file."""
    languages = (language for toolchain in all_toolchains() for language in toolchain.languages)
    return next((language for language in languages if path.endswith(language.suffixes)), None)


def is_readable(source: bytes) -> bool:
    """Whether a file is text of a size and shape that people write."""
    lines = source.count(b"\n") + 1
    return len(source) <= min(MAX_BYTES, lines * MAX_AVERAGE_LINE) and b"\0" not in source


def start_of(node: SgNode) -> int:
    return node.range().start.index


def end_of(node: SgNode) -> int:
    return node.range().end.index


def lines_of(node: SgNode) -> range:
    """The numbers of its lines, counted from 1."""
    span = node.range()
    ends_with_newline = span.end.column == 0 and span.end.line > span.start.line
    return range(span.start.line + 1, span.end.line + (1 if ends_with_newline else 2))


def with_ancestors(node: SgNode) -> Iterator[SgNode]:
    yield node
    yield from node.ancestors()


@dataclass(frozen=True)
class Function:
    node: SgNode
    signature: Signature


class ParsedFile:
    """Positions count the characters of `text`, which has no BOM. `byte_offset` gives the place in the file."""

    def __init__(self, language: Language, source: bytes) -> None:
        self.language = language
        self._bom_length = len(codecs.BOM_UTF8) if source.startswith(codecs.BOM_UTF8) else 0
        content = source[self._bom_length :]
        try:
            self.text, self.encoding = content.decode(), "utf-8"
        except UnicodeDecodeError:
            self.text, self.encoding = content.decode("latin-1"), "latin-1"
        self.root = SgRoot(self.text, language.grammar).root()

    def byte_offset(self, position: int) -> int:
        return self._bom_length + len(self.text[:position].encode(self.encoding))

    def find(self, rule: Rule | None, within: SgNode | None = None) -> list[SgNode]:
        """The nodes that match, in the file's order and without comments."""
        return [node for node in self._find(rule, within) if node not in self.not_code]

    @cached_property
    def not_code(self) -> set[SgNode]:
        return set(self._find(self.language.not_code))

    @cached_property
    def functions(self) -> dict[SgNode, Function]:
        return {node: Function(node, self.language.signature(node)) for node in self.find(self.language.functions)}

    @cached_property
    def tests(self) -> list[SgNode]:
        """The tests that are inside this file of the product."""
        return self._find(self.language.tests)

    def code_in(self, node: SgNode) -> list[SgNode]:
        """Its children, without comments and docstrings."""
        return [child for child in node.children() if child not in self.not_code]

    def is_skipped(self, node: SgNode) -> bool:
        """Whether it is part of a comment, an import, a type, a logging call or a test."""
        return any(each in self._skipped or each in self.not_code for each in with_ancestors(node))

    def is_in_a_test(self, node: SgNode) -> bool:
        return any(each in self.tests for each in with_ancestors(node))

    def function_around(self, node: SgNode) -> Function | None:
        """The innermost function that holds the node, with a name or without."""
        return next((self.functions[each] for each in node.ancestors() if each in self.functions), None)

    def function_name(self, node: SgNode) -> str:
        """The name of the innermost named function that is the node or holds it. Empty at the top level."""
        names = (self.functions[each].signature.name for each in with_ancestors(node) if each in self.functions)
        return next(filter(None, names), "")

    def names_around(self, node: SgNode) -> tuple[str, ...]:
        """The names of the functions and classes that are the node or hold it, from the inside out."""
        names = []
        for each in with_ancestors(node):
            if each in self.functions:
                names.append(self.functions[each].signature.name)
            elif each in self._classes:
                names.append(_class_name(each))
        return tuple(filter(None, names))

    @cached_property
    def _skipped(self) -> set[SgNode]:
        return {*self._find(self.language.skipped), *self.tests}

    @cached_property
    def _classes(self) -> set[SgNode]:
        return set(self._find(self.language.classes))

    def _find(self, rule: Rule | None, within: SgNode | None = None) -> list[SgNode]:
        config: Any = {"rule": {"all": [rule]}}  # alone, a rule such as `inside` would give the parent
        return (within or self.root).find_all(config) if rule else []


def _class_name(node: SgNode) -> str:
    """Rust names the class in the field `type`, and Kotlin's grammar has no fields."""
    identifiers = (child.text() for child in node.children() if child.kind() == "type_identifier")
    name = field_text(node, "name") or field_text(node, "type") or next(identifiers, "")
    return name.partition("<")[0]
