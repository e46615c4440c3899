"""Mutants: copies of a source file with one wrong answer put in, which a good test notices."""

import codecs
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import NamedTuple, TypeVar, get_args

from ast_grep_py import SgNode

from omc.core.record import Record
from omc.toolchains.source.difference import difference
from omc.toolchains.source.fault import Fault, FaultKind
from omc.toolchains.source.function_faults import ResultFaults, old_bodies
from omc.toolchains.source.line_faults import IsWanted, line_faults
from omc.toolchains.source.parsed import Function, ParsedFile, is_readable, language_of, lines_of

__all__ = ["Mutant", "Mutation", "SourceChange", "language_of", "mutants_of_change", "mutants_of_functions"]

T = TypeVar("T")
KINDS: Sequence[FaultKind] = get_args(FaultKind)
FILE_START = re.compile(b"(?:" + codecs.BOM_UTF8 + b")?(?:#!.*\n)?")


class SourceChange(NamedTuple):
    """`old` is empty for a new file, and `new` for a deleted one."""

    path: str
    old: bytes
    new: bytes


class Mutant(Record):
    path: str
    line: int
    function: str
    """The plain name of the function around it. Empty at the top level."""
    kind: str
    """One of `FaultKind`."""
    change: str
    """What is different, in a few words."""
    start: int
    end: int
    """`start` and `end` count the bytes of the file."""
    replacement: str
    preamble: str = ""
    """Lines to put at the top of the file, without which the mutant may not compile."""
    fallback: "Mutant | None" = None
    """What to try in its place, if it only crashes the tests."""

    def applied_to(self, source: bytes) -> bytes:
        mutated = source[: self.start] + self.replacement.encode() + source[self.end :]
        if not self.preamble:
            return mutated
        return FILE_START.sub(lambda start: start[0] + f"{self.preamble}\n".encode(), mutated, count=1)


@dataclass(frozen=True)
class Mutation:
    mutants: list[Mutant]
    """In the order to try them. However few are tried, they are spread over the change."""
    changed_code: list[str]
    """The paths that have rules, and in which more changed than comments, docstrings and layout."""
    without_rules: list[str]
    """The changed paths that no language covers, or that are too large, minified or binary."""


def mutants_of_change(changes: Sequence[SourceChange], prefer: Set[str], limit: int) -> Mutation:
    """Mutants of the code that really changed. Functions and classes that `prefer` names come first."""
    changed_code, without_rules = [], []
    groups: list[_Group] = []
    old_files: list[Mutant] = []
    for path, old_source, new_source in sorted(changes):
        if old_source == new_source:
            continue
        language = language_of(path)
        if not (language and is_readable(old_source) and is_readable(new_source)):
            without_rules.append(path)
            continue
        old, new = ParsedFile(language, old_source), ParsedFile(language, new_source)
        changed = difference(old, new)
        if changed.is_change:
            changed_code.append(path)
            groups += _grouped(path, new, _faults_of_change(old, new, changed.lines))
            if old_source and old.encoding == "utf-8" and _only_alters_the_top_level(old, new, changed.lines):
                old_files.append(_old_file(path, old_source, new_source, min(changed.lines)))
    mutants = _spread(groups, prefer, limit)
    return Mutation([*mutants[:2], *old_files[:2], *mutants[2:]][:limit], changed_code, without_rules)


def _only_alters_the_top_level(old: ParsedFile, new: ParsedFile, lines: Set[int]) -> bool:
    """Whether lines outside any function were replaced. What is only added, a test could merely look for by name."""
    is_replacement = not set(old.text.splitlines()) <= set(new.text.splitlines())
    in_functions = {line for function in new.functions.values() for line in lines_of(function.node)}
    return is_replacement and bool(lines - in_functions) and len(new.functions) <= len(old.functions)


def _old_file(path: str, old: bytes, new: bytes, line: int) -> Mutant:
    """What an old body is for a function. In a long table, it is the one mutant that surely hits the changed entry."""
    return Mutant(
        path=path,
        line=line,
        function="",
        kind="old-body",
        change="the file is as it was before the change",
        start=0,
        end=len(new),
        replacement=old.decode(),
    )


def mutants_of_functions(files: Mapping[str, bytes], names: Set[str], limit: int) -> list[Mutant]:
    """Mutants anywhere in the functions, methods and classes with these names, or in all functions if none is given."""
    groups: list[_Group] = []
    for path, source in sorted(files.items()):
        language = language_of(path)
        if language and is_readable(source) and (not names or any(name.encode() in source for name in names)):
            file = ParsedFile(language, source)
            groups += _grouped(path, file, _faults_of_functions(file, names))
    return _spread(groups, names, limit)


def _faults_of_change(old: ParsedFile, new: ParsedFile, lines: Set[int]) -> Iterator[Fault]:
    def is_wanted(node: SgNode) -> bool:
        spanned = lines_of(node)
        if lines.isdisjoint(spanned) or new.is_skipped(node):
            return False
        # A call is not changed just because a function that it is given is.
        return spanned[0] in lines or not new.find(new.language.functions, node)

    def is_mostly_new(function: Function) -> bool:
        body = function.signature.body or function.node
        statements = [node for node in new.code_in(body) if node.is_named()] or [body]
        spanned = {line for node in statements for line in lines_of(node)}
        return 2 * len(spanned & lines) >= len(spanned)

    yield from old_bodies(old, new, lines)
    changed = [function for function in new.functions.values() if not lines.isdisjoint(lines_of(function.node))]
    yield from _faults(new, changed, list(filter(is_mostly_new, changed)), is_wanted)


def _faults_of_functions(file: ParsedFile, names: Set[str]) -> Iterator[Fault]:
    def is_wanted(node: SgNode) -> bool:
        if names:
            return not names.isdisjoint(file.names_around(node)) and not file.is_skipped(node)
        return bool(node in file.functions or file.function_around(node)) and not file.is_skipped(node)

    functions = [function for function in file.functions.values() if is_wanted(function.node)]
    return _faults(file, functions, functions, is_wanted)


def _faults(
    file: ParsedFile, functions: Iterable[Function], to_empty: Iterable[Function], is_wanted: IsWanted
) -> Iterator[Fault]:
    results = ResultFaults(file)
    for function in to_empty:
        is_callback = not function.signature.name and file.function_name(function.node)
        if not is_callback and not file.is_skipped(function.node):
            yield from results.early_return(function)
    for function in functions:
        yield from results.other_results(function, is_wanted)
    yield from line_faults(file, is_wanted)


@dataclass(frozen=True)
class _Group:
    """The faults of one function, or of a file's top level."""

    path: str
    file: ParsedFile
    function: str
    names: tuple[str, ...]
    faults: list[Fault]

    def rank(self, prefer: Set[str]) -> tuple[bool, bool, bool]:
        return self.function not in prefer, prefer.isdisjoint(self.names), not self.function

    def mutants(self) -> Iterator[Mutant]:
        """Each is on the line, and then of the kind, that has had the fewest so far."""
        lines: Counter[int] = Counter()
        kinds: Counter[str] = Counter()
        left = list(self.faults)
        while left:
            fault = min(
                left, key=lambda each: (lines[each.line] + kinds[each.kind], KINDS.index(each.kind), each.start)
            )
            left.remove(fault)
            lines[fault.line] += 1
            kinds[fault.kind] += 1
            yield self._mutant(fault)

    def _mutant(self, fault: Fault) -> Mutant:
        return Mutant(
            path=self.path,
            line=fault.line,
            function=self.function,
            kind=fault.kind,
            change=fault.change,
            start=self.file.byte_offset(fault.start),
            end=self.file.byte_offset(fault.end),
            replacement=fault.replacement,
            preamble=self.file.language.preamble,
            fallback=self._mutant(fault.fallback) if fault.fallback else None,
        )


def _grouped(path: str, file: ParsedFile, faults: Iterable[Fault]) -> list[_Group]:
    """The file's faults by function. One that would do the same as another is left out."""
    by_function: dict[tuple[str, tuple[str, ...]], dict[object, Fault]] = defaultdict(dict)
    for fault in sorted(faults, key=lambda each: (each.start, KINDS.index(each.kind))):
        if file.encoding == "utf-8" or fault.replacement.isascii():
            function = file.function_name(fault.node), file.names_around(fault.node)
            by_function[function].setdefault((fault.start, fault.end, fault.replacement.strip()), fault)
    return [_Group(path, file, *function, list(found.values())) for function, found in by_function.items()]


def _spread(groups: Sequence[_Group], prefer: Set[str], limit: int) -> list[Mutant]:
    """Goes round the functions. Among those of one rank, it goes round the files."""
    by_file: dict[str, list[_Group]] = defaultdict(list)
    for group in groups:
        by_file[group.path].append(group)
    ordered = sorted(_in_turns(by_file.values()), key=lambda group: group.rank(prefer))
    return list(islice(_in_turns(group.mutants() for group in ordered[:limit]), limit))


def _in_turns(sequences: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first item of each sequence, then the second of each, and so on."""
    return (item for item in chain.from_iterable(zip_longest(*sequences)) if item is not None)
