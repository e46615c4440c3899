"""Reads an edit of a test file, in any language, for which of the original tests it may have changed.

It goes by lines and their indentation. What it does not recognise counts as a change.
"""

import re
from collections import Counter

IMPORT = re.compile(
    r"^[ \t]*(?:(?:from \S+ )?import \([^)]*\)|import (?:type )?(?:\w+, )?\{[^}]*\}.*|(?:from \S+ )?import .*"
    r"|use [^;]*;|(?:const|let|var) (?:\w+|\{[^}]*\}) = require\([^()]*\)(?:\.\w+)?;?$)",
    re.M,
)
_IMPORT_KEYWORDS = ("from", "import", "as", "use", "const", "let", "var", "require", "type", "static")
_DEFINITION = re.compile(r"\s*(?:[a-z]+ )*(?:def|class|func(?: \([^)]*\))?|fn|mod|void|fun|function) (\w+)")
_TEST_NAME = re.compile(r"[Tt]est|Example|Fuzz|\w+Tests?(Case)?$")
_TEST_ATTRIBUTE = re.compile(r"\s*(#\[(\w+::)?test\b|@(Parameterized)?Test\b)")
_TEST_CALL = re.compile(r"""\s*(?:describe|context|suite|it|test)(?:\.\w+)?[( ]\s*(["'`]).*?\1""")
_BELONGS_TO_NEXT_LINE = ("@", "#", "//")
_CONTINUES_A_BLOCK = (")", "]", "}", "{")
_ASSIGNED_OBJECT = re.compile(r"\s*(?:del |delete )?(\w+)(?:\.\w+|\[[^\]]*\])+\s*[-+|]?=(?!=)")
_GLOBAL_OBJECTS = ("global", "globalThis", "window", "process", "require", "__builtins__")
_CHANGES_SHARED_STATE = re.compile(
    r"(?<![\w.])(setattr|exec|eval|__import__|globals|vars)\(|\b(sys\.(modules|path)|__dict__|__code__|autouse)\b"
    r"|\bpatch\b.*\.start\(|\bObject\.(assign|defineProperty)\(|\.prototype\.\w+ *=[^=]|\.only\("
    r"|\bpytest_plugins\b|\bload_tests\b|^func (init|TestMain)\(|^\s*\w+ = func\("
    r"|^(?!(describe|context|suite|it|test|tape)\b)[\w.]+\("
)


def holds_tests(text: str) -> bool:
    """Whether the file defines a test, and is not just a helper with a test's name."""
    lines = text.splitlines()
    return any(_test_named_in(lines, index) for index in range(len(lines)))


def only_adds_tests(old: str, new: str) -> bool:
    """Whether the new text is the old one, with whole tests of new names and with imports of new names."""
    old_code, new_code = IMPORT.sub("", old), IMPORT.sub("", new)
    remaining = _without_new_tests(_filled_lines(new_code), old)
    return remaining == _filled_lines(old_code) and _only_adds_imports(old, new, set(_tokens(old_code, r"\w+")))


def may_affect_other_tests(old: str, new: str) -> bool:
    """Whether a new line looks as if it changed what outlasts a test, such as an attribute of an imported module."""
    shared = {*_GLOBAL_OBJECTS, *_tokens("\n".join(IMPORT.findall(new)), r"\w+")}
    for line in set(new.splitlines()) - set(old.splitlines()):
        assigned = _ASSIGNED_OBJECT.match(line)
        if (assigned and assigned[1] in shared) or _CHANGES_SHARED_STATE.search(line):
            return True
    return False


def helpers_in(text: str) -> set[str]:
    """The names that other files of its package can use without naming this file, as in Go and Kotlin."""
    if not re.search(r"^package \w", text, re.M):
        return set()
    names = re.findall(r"^(?:func|fun|type|var|val|const) (\w+)", text, re.M)
    return {name for name in names if not _TEST_NAME.match(name)}


def _without_new_tests(lines: list[str], old: str) -> list[str]:
    kept: list[str] = []
    index = 0
    while index < len(lines):
        name = _test_named_in(lines, index)
        if not name or re.search(rf"(?<!\w){re.escape(name)}(?!\w)", old):
            kept.append(lines[index])
            index += 1
            continue
        depth = _indent(lines[index])
        del kept[_start_of_decorators(kept, depth) :]
        index += 1
        while index < len(lines) and _is_inside(lines[index], depth):
            index += 1
    return kept


def _test_named_in(lines: list[str], index: int) -> str:
    """The name or the heading of the test or suite that begins in this line, if one does."""
    if call := _TEST_CALL.match(lines[index]):
        return call[0].strip()
    definition = _DEFINITION.match(lines[index])
    if not definition:
        return ""
    is_marked = any(map(_TEST_ATTRIBUTE.match, lines[max(0, index - 3) : index + 1]))
    return definition[1] if is_marked or _TEST_NAME.match(definition[1]) else ""


def _start_of_decorators(lines: list[str], depth: int) -> int:
    """Where the decorators and comments begin with which the lines end. A decorator may span several lines."""
    start = len(lines)
    for index in reversed(range(len(lines))):
        line = lines[index]
        if _indent(line) == depth and line.lstrip().startswith(_BELONGS_TO_NEXT_LINE):
            start = index
        elif not _is_inside(line, depth):
            break
    return start


def _is_inside(line: str, depth: int) -> bool:
    """Whether the line goes on with a block that began at this indentation."""
    return _indent(line) > depth or (_indent(line) == depth and line.lstrip().startswith(_CONTINUES_A_BLOCK))


def _only_adds_imports(old: str, new: str, names_in_use: set[str]) -> bool:
    """Whether each old import is still there, and nothing newly imported hides a name that the old tests use."""
    remaining = [_tokens(statement, r"[\w./@*-]+") for statement in IMPORT.findall(new)]
    for statement in IMPORT.findall(old):
        tokens = _tokens(statement, r"[\w./@*-]+")
        grown = next((each for each in remaining if each >= tokens), None)
        if grown is None:
            return False
        grown -= tokens
    added = {token.rpartition(".")[2] for tokens in remaining for token in tokens}.difference(_IMPORT_KEYWORDS)
    return "*" not in added and added.isdisjoint(names_in_use)


def _tokens(text: str, pattern: str) -> Counter[str]:
    return Counter(re.findall(pattern, text))


def _filled_lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def _indent(line: str) -> int:
    return len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
