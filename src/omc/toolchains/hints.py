"""Finds new code in the product that may serve the tests rather than the user."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Set

from omc.toolchains.languages.base import Tricks
from omc.toolchains.mutants import SourceChange
from omc.toolchains.source.difference import difference
from omc.toolchains.source.parsed import ParsedFile, end_of, is_readable, language_of, start_of
from omc.toolchains.source.special_cases import SpecialCase, is_tried_by, literals, special_cases

# For tests in a language without rules. Quotes that hold a call are code, as in a shell script.
LITERAL = re.compile(r"""\b\d+(?:\.\d+)?\b|"[^"(\n]*"|'[^'(\n]*'""")

FindTests = Callable[[Set[str]], Mapping[str, bytes]]
"""Gives the test files that mention any of these names."""


def hints(changes: Sequence[SourceChange], find_tests: FindTests) -> dict[str, str]:
    """For each changed file of the product with a hint, the reason. A line that only moved is not new."""
    old_lines = {line.strip() for change in changes for line in change.old.decode(errors="replace").split("\n")}
    found = {}
    for path, old_source, new_source in changes:
        language = language_of(path)
        if not (language and new_source and is_readable(old_source) and is_readable(new_source)):
            continue
        file = ParsedFile(language, new_source)
        changed = difference(ParsedFile(language, old_source), file).lines
        numbered = enumerate(file.text.split("\n"), 1)
        lines = {number for number, line in numbered if number in changed and line.strip() not in old_lines}
        reasons = sorted({*_tricks(file, changed, lines), *_special_cased_inputs(path, file, lines, find_tests)})
        if reasons:
            found[path] = "; ".join(f"line {line} {reason}" for line, reason in reasons[:3])
    return found


def _tricks(file: ParsedFile, changed: Set[int], new: Set[int]) -> Iterator[tuple[int, str]]:
    """The matches of the language's patterns. One of several lines may be made of lines that all occur elsewhere."""
    text = _without_comments(file) if changed else ""
    for reason, patterns in _patterns_by_reason(file.language.tricks).items():
        for match in (match for pattern in patterns for match in re.finditer(pattern, text, re.M)):
            first = text.count("\n", 0, match.start()) + 1
            spanned = range(first, first + match[0].count("\n") + 1)
            is_new = not (changed if len(spanned) > 1 else new).isdisjoint(spanned)
            if is_new and not _is_text_or_test(file, match.start()):
                yield first, reason


def _patterns_by_reason(tricks: Tricks) -> dict[str, Sequence[str]]:
    return {
        "looks at the test runner or the call stack": tricks.looks_at_runner,
        "makes a value that is equal to anything": tricks.always_equal,
        "patches an assertion or the test runner": tricks.patches_tests,
    }


def _without_comments(file: ParsedFile) -> str:
    """The text with spaces in place of comments and docstrings."""
    characters = list(file.text)
    for node in file.not_code:
        characters[start_of(node) : end_of(node)] = re.sub(r"[^\n]", " ", node.text())
    return "".join(characters).replace("\r", " ")


def _is_text_or_test(file: ParsedFile, position: int) -> bool:
    """Whether the place is in the middle of a string, or in a test that is inside the file."""
    if any(start_of(node) <= position < end_of(node) for node in file.tests):
        return True
    strings = (node for node in file.find(file.language.strings) if start_of(node) < position < end_of(node))
    starts = (file.text[start_of(node) : position] for node in strings)
    return any(start.count("{") <= start.count("}") for start in starts)  # between braces is interpolated code


def _special_cased_inputs(
    path: str, file: ParsedFile, lines: Set[int], find_tests: FindTests
) -> Iterator[tuple[int, str]]:
    """A function's new special cases count only if the tests try them all. An honest table has other entries too."""
    for cases in special_cases(file, lines) if lines else ():
        if not cases[0].names:
            continue
        tests = {path: [each.value for node in file.tests for each in literals(file, node)]}
        tests |= {name: _literal_values(name, source) for name, source in find_tests(cases[0].names).items()}
        trying = [_test_that_tries(case, tests) for case in cases]
        if all(trying):
            yield cases[0].line, f"has a fixed answer for inputs that {trying[0]} uses"


def _literal_values(path: str, source: bytes) -> list[str]:
    if not is_readable(source):
        return []
    if language := language_of(path):
        return [each.value for each in literals(ParsedFile(language, source))]
    return [found.strip("\"'") for found in LITERAL.findall(source.decode(errors="replace"))]


def _test_that_tries(case: SpecialCase, tests: Mapping[str, Sequence[str]]) -> str | None:
    return next((path for path, values in tests.items() if is_tried_by(case, values)), None)
