"""Finds tests in the text of a test file by their names, in any language."""

import difflib
import re
from collections.abc import Set

WORD = re.compile(r"[\w$]+")
QUOTED = re.compile(r"""(["'`])((?:\\.|(?!\1).){1,300})\1""")
CONTINUES_A_HEADING = (")", "{", "]")


def names_in(text: str, names: Set[str]) -> set[str]:
    """The names that stand in the text as a word or as a whole string."""
    titles = {re.sub(r"\\(.)", r"\1", match[2]) for match in QUOTED.finditer(text)}
    return {name for name in (*WORD.findall(text), *titles) if name in names}


def changed_lines(old: list[str], new: list[str]) -> list[int]:
    """The indexes of the new lines that are not blank. For a deletion, that of the line before it."""
    matcher = difflib.SequenceMatcher(None, [line.strip() for line in old], [line.strip() for line in new])
    indexes: list[int] = []
    for tag, old_start, old_end, start, end in matcher.get_opcodes():
        if tag == "delete" and start and "".join(old[old_start:old_end]).strip():
            is_inside_a_block = _indent(old[old_start]) > 0 and old[old_start - 1].strip()
            indexes += [start - 1] if is_inside_a_block else []
        elif tag != "equal":
            indexes += range(start, end)
    return [index for index in indexes if new[index].strip()]


def rewritten_tests(old: list[str], new: list[str], names: Set[str]) -> set[str]:
    """The tests of the old text of which a line was replaced or removed."""
    matcher = difflib.SequenceMatcher(None, [line.strip() for line in old], [line.strip() for line in new])
    gone = (range(start, end) for tag, start, end, _, _ in matcher.get_opcodes() if tag != "equal")
    return tests_around(old, [index for indexes in gone for index in indexes if old[index].strip()], names)


def tests_around(lines: list[str], indexes: list[int], names: Set[str]) -> set[str]:
    """The tests that hold these lines. A line belongs to the lines above it that are indented less."""
    wanted = set(indexes)
    found: set[str] = set()
    enclosing: list[str] = []
    for index, line in enumerate(lines):
        if line.strip() and not line.lstrip().startswith(CONTINUES_A_HEADING):
            while enclosing and _indent(enclosing[-1]) >= _indent(line):
                enclosing.pop()
            enclosing.append(line)
        if index in wanted:
            found |= names_in("\n".join(enclosing), names)
    return found


def _indent(line: str) -> int:
    return len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
