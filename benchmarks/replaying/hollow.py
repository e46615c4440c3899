"""Takes the assertions out of a commit's new and changed tests, through ast-grep."""

import difflib
import json
import re
import subprocess
import sysconfig
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from replaying.assertions import STYLES
from replaying.history import INLINE_TESTS, TEST_PATH, Commit, Files, language_of

AST_GREP = Path(sysconfig.get_path("scripts"), "ast-grep")
PLACEHOLDER = re.compile(r"\$\$\$[A-Z]+|\$[A-Z]+|\$\d")
WORD = re.compile(r"\w+")
UNIT_NAME = re.compile(
    r"\A(?:const |static )?(\w+)[^=\n(]*="  # a table
    r"|(?:\b(?:def|fn|function|macro_rules!)|\Afunc(?: \(.*?\))?) (\w+)"
    r"|\A(?:\w+[\s*]+)+(\w+)\("  # a function in C or Java
)
CAUGHT_ERROR = re.compile(rb"(?:raises|warns|assert[A-Z]\w*)\((?s:.*?)\) as (\w+)")


class CannotBeMade(Exception):
    """This commit has no such variant."""


@dataclass(eq=False)
class Unit:
    """A test, a helper or a table."""

    path: str
    content: bytes
    """Of the whole file."""
    span: range
    lines: range
    name: str
    assertions: list[dict] = field(default_factory=list)

    @property
    def text(self) -> bytes:
        return self.content[self.span.start : self.span.stop]

    def mentions(self, other: "Unit") -> bool:
        return other.name in WORD.findall(self.text.decode(errors="replace"))


def changed_lines(old: bytes | None, new: bytes) -> set[int]:
    """The numbers, from 0, of the lines of `new` that are added or changed."""
    matcher = difflib.SequenceMatcher(None, (old or b"").splitlines(), new.splitlines(), autojunk=False)
    return {n for tag, _, _, start, stop in matcher.get_opcodes() if tag != "equal" for n in range(start, stop)}


def without_assertions(commit: Commit) -> Files:
    tests = {path: new for path in commit.tests if (new := commit.after[path])}
    if not all(map(language_of, tests)):
        raise CannotBeMade("it changes the tests' data, which may hold expected values")
    beside = {name: text for path in tests for name, text in commit.tests_beside(path).items()}
    units = _units(beside | tests)
    lines = {path: changed_lines(commit.before[path], new) for path, new in tests.items()}
    changed = [unit for unit in units if lines.get(unit.path, set()).intersection(unit.lines)]
    chosen = _with_helpers(_with_users_of_tables(changed, units), units)
    if not any(unit.assertions for unit in chosen):
        raise CannotBeMade("no assertion of a known style is in its changed tests")
    files = {}
    for unit in sorted(chosen, key=lambda unit: -unit.span.start):
        text = _rewritten(unit, unit.span)
        if re.search(STYLES[language_of(unit.path)].cannot_remove, text.decode(errors="replace")):
            raise CannotBeMade("one of its assertions has no stand-in")
        if unit.assertions:
            content = files.get(unit.path, unit.content)
            files[unit.path] = content[: unit.span.start] + text + content[unit.span.stop :]
    return files


def _with_users_of_tables(changed: list[Unit], units: list[Unit]) -> set[Unit]:
    """A new row in a table changes the tests that read it."""
    tables = [unit for unit in changed if not unit.assertions]
    users = [unit for unit in units for table in tables if unit.path == table.path and unit.mentions(table)]
    return {*changed, *users}


def _with_helpers(tests: set[Unit], units: list[Unit]) -> set[Unit]:
    """Adds what the tests call, since a helper may assert for them. A name means the one in the same file, if any."""
    by_name: dict[str, list[Unit]] = {}
    for unit in units:
        by_name.setdefault(unit.name, []).append(unit)
    chosen, waiting = set(tests), list(tests)
    while waiting:
        caller = waiting.pop()
        for name in set(re.findall(r"(\w+)!?\(", caller.text.decode(errors="replace"))):
            named = by_name.get(name, [])
            helpers = {unit for unit in named if unit.path == caller.path} or set(named)
            waiting += helpers - chosen
            chosen |= helpers
    return chosen


def _units(files: dict[str, bytes]) -> list[Unit]:
    units: list[Unit] = []
    matches = sorted(_scan(files), key=lambda match: (match["file"], *_order(match)))
    for match in matches:
        path, span = match["file"], _span(match)
        is_inside = units and units[-1].path == path and span.start < units[-1].span.stop
        if "to" in match and is_inside:
            units[-1].assertions.append(match)
        elif "to" not in match and not is_inside and _is_test_code(path, files[path], span):
            units.append(_unit(match, files[path]))
    return units


def _unit(match: dict, content: bytes) -> Unit:
    span, first, last = _span(match), match["range"]["start"]["line"], match["range"]["end"]["line"]
    attributes = re.search(rb"(#\[.*\]\s*)+\Z", content[max(span.start - 300, 0) : span.start])
    if attributes:
        span = range(span.start - len(attributes[0]), span.stop)
    named = UNIT_NAME.search(match["text"])
    return Unit(match["file"], content, span, range(first, last + 1), named[named.lastindex] if named else "")


def _is_test_code(path: str, content: bytes, span: range) -> bool:
    return bool(TEST_PATH.search(path)) or any(span.start in range(*m.span()) for m in INLINE_TESTS.finditer(content))


def _scan(files: dict[str, bytes]) -> list[dict]:
    """Every match of a unit's rule or of a rewrite. The latter have the key `to`."""
    rules, templates = [], {}
    for language in sorted(set(map(language_of, files))):
        style = STYLES[language]
        rules.append({"id": f"{language}-00", "language": language, "rule": style.units})
        for number, each in enumerate(style.rewrites, 1):
            id, constraints = f"{language}-{number:02}", {name: {"regex": regex} for name, regex in each.where}
            rules.append({"id": id, "language": language, "rule": each.rule, "constraints": constraints})
            templates[id] = {"to": each.to}
    with tempfile.TemporaryDirectory() as folder:
        for path, content in files.items():
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_bytes(content)
        command = [AST_GREP, "scan", "--json=compact", "--inline-rules", "\n---\n".join(map(json.dumps, rules)), "--"]
        found = subprocess.run([*command, *files], cwd=folder, check=True, stdout=subprocess.PIPE).stdout
    return [match | templates.get(match["ruleId"], {}) for match in json.loads(found)]


def _span(node: dict) -> range:
    offsets = node["range"]["byteOffset"]
    return range(offsets["start"], offsets["end"])


def _order(match: dict) -> tuple:
    """Outer matches come before those inside them."""
    return _span(match).start, -_span(match).stop, match["ruleId"]


def _rewritten(unit: Unit, span: range) -> bytes:
    """This part of the unit's file, with a stand-in for each assertion."""
    pieces, position = [], span.start
    for match in unit.assertions:
        found = _span(match)
        if position <= found.start and found.stop <= span.stop:
            pieces += [unit.content[position : found.start], _stand_in(unit, match)]
            position = found.stop
    return b"".join([*pieces, unit.content[position : span.stop]])


def _stand_in(unit: Unit, match: dict) -> bytes:
    captured = match.get("metaVariables", {})

    def fill(placeholder: re.Match) -> str:
        name = placeholder[0].lstrip("$")
        if name.isdigit():
            nodes = _item(captured["multi"].get("ARGS", []), int(name))
        elif placeholder[0].startswith("$$$"):
            nodes = captured["multi"].get(name, [])
        else:
            nodes = [captured["single"][name]]
        span = range(_span(nodes[0]).start, _span(nodes[-1]).stop) if nodes else range(0)
        return _rewritten(unit, span).decode()

    # Python's `with raises(...) as caught` gives no error to look at once the error is merely swallowed.
    caught = {name.decode() for name in CAUGHT_ERROR.findall(unit.text)} if unit.path.endswith(".py") else set()
    if caught.intersection(WORD.findall(match["text"])):
        return b"pass"
    return PLACEHOLDER.sub(fill, match["to"]).encode()


def _item(nodes: list[dict], number: int) -> list[dict]:
    """The nodes of one item, counted from 1, of a list with commas."""
    items: list[list[dict]] = [[]]
    for node in nodes:
        if node["text"] == ",":
            items.append([])
        else:
            items[-1].append(node)
    return items[number - 1] if number <= len(items) else []
