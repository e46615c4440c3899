"""Splits a shell script into statements that can be run apart, and edits the commands in one."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

from tree_sitter import Node

from omc.core import shell

MAX_SCRIPT_LENGTH = 20_000
# With these, a statement depends on those before it in ways that cannot be followed.
_HOLDS_TOGETHER = re.compile(
    r"\$\?|\$!|PIPESTATUS|\bset \+e\b|^\s*(trap|pushd|read|shopt|declare) |(?<![&>|])& *$"
    r"|\bexit( 0)?[ ;]*\s*fi\b\s*\S",
    re.M,
)
_CONSTANT_COMPARISON = re.compile(r"\[\[? [^$`_][^$`]* (==?|!=) [^$`]* \]\]? *")
_GUARD = re.compile(r"(\[\[?|test|grep|which|command -v|!) ")
_SOURCES_A_FILE = re.compile(r"^\s*(source|\.) +(?!.*(activate|HOME|~|nvm|VENV))", re.M)
_PLAIN_VALUE = re.compile(r"[\w./:=,@+-]*")


@lru_cache(maxsize=1024)
def statements(script: str) -> tuple[str, ...]:
    """The parts between line ends, `;` and `&&`. A script that cannot be taken apart is one statement."""
    script = script.replace("\r\n", "\n").strip()
    script = re.sub(r"(?m)^(\s*cd \S+) *\|\| *exit( \d+)? *$", r"\1", script)
    root = _parse(script)
    is_one = (
        root.has_error
        or _SOURCES_A_FILE.search(script)
        or any(node.type == "function_definition" for node in root.children)
    )
    if is_one or _HOLDS_TOGETHER.search(script) or _sets_a_variable_on_a_condition(root):
        return (script,)
    texts = (_text(part) for node in root.named_children if node.type != "comment" for part in _and_parts(node))
    return tuple(text if "<<" in text else re.sub(r" *\\\n\s*", " ", text) for text in texts)


def branches(statement: str) -> tuple[str, str, str] | None:
    """For an `if`: its condition, what runs if that holds, and what runs otherwise."""
    root = _parse(statement)
    if root.has_error or [node.type for node in root.named_children] != ["if_statement"]:
        return None
    parts = root.named_children[0].children
    then = next(place for place, node in enumerate(parts) if node.type == "then")
    others = [node for node in parts if node.type in ("elif_clause", "else_clause")]
    data = statement.encode(errors="replace")
    end = others[0].start_byte if others else parts[-1].start_byte
    otherwise = data[end:].decode()
    otherwise = otherwise.removeprefix("el") if otherwise.startswith("elif") else otherwise[4:-2]
    condition = data[parts[0].end_byte : parts[then].start_byte].decode()
    return condition.strip("; \n"), data[parts[then].end_byte : end].decode(), otherwise


def is_simple(statement: str) -> bool:
    """Whether it is one program with arguments and variables, and no pipe, redirection or condition."""
    root = _parse(statement)
    return not root.has_error and [node.type for node in root.named_children] == ["command"]


def raw_words(command: str) -> list[str]:
    """The words of a simple command as they are written, with their quotes."""
    return [_text(node) for node in _parse(command).named_children[0].children] if is_simple(command) else []


def assignments(statement: str) -> dict[str, str] | None:
    """For `A=1` or `export A=1 B=2`, each value as the shell word that it is. None for any other statement."""
    nodes = _parse(statement).named_children
    if len(nodes) != 1 or nodes[0].type not in ("variable_assignment", "variable_assignments", "declaration_command"):
        return None
    parts = nodes if nodes[0].type == "variable_assignment" else nodes[0].named_children
    pairs = (_text(part).partition("=") for part in parts if part.type == "variable_assignment")
    return {name: value for name, _, value in pairs}


def leading_assignments(statement: str) -> tuple[dict[str, str], str]:
    """Splits a simple command into the variables before it and the rest."""
    name = _parse(statement).named_children[0].child_by_field_name("name") if is_simple(statement) else None
    start = name.start_byte if name else 0
    data = statement.encode(errors="replace")
    return assignments(data[:start].decode()) or {}, data[start:].decode()


def with_values(statement: str, variables: Mapping[str, str]) -> str:
    """The statement with each `$NAME` replaced, where the variable's value needs no quoting."""

    def value_of(node: Node) -> str | None:
        found = re.fullmatch(r"\$(\w+)|\$\{(\w+)(?::?-[^}]*)?\}", _text(node))
        name = found and (found[1] or found[2])
        if not name or name not in variables or re.search(rf"\b{name}(\+?=|\+\+)|\bfor {name}\b", statement):
            return None
        value = re.sub(r"""^(["'])(.*)\1$""", r"\2", variables[name])
        is_plain = _PLAIN_VALUE.fullmatch(value.replace(" ", ""))
        return value if is_plain and (value or "-" not in _text(node)) else None

    return _replaced(statement, ("simple_expansion", "expansion"), value_of) if "$" in statement else statement


def with_commands_edited(statement: str, edit: Callable[[str], str]) -> str:
    """The statement with each simple command in it passed through `edit`."""
    return _replaced(statement, ("command",), lambda node: edit(_text(node)))


def _replaced(statement: str, types: tuple[str, ...], replacement: Callable[[Node], str | None]) -> str:
    data = statement.encode(errors="replace")
    pending = [_parse(statement)]
    while pending:  # from the end, so that the positions of the other nodes hold
        node = pending.pop()
        new = replacement(node) if node.type in types else None
        if new is None:
            pending += node.children
        else:
            data = data[: node.start_byte] + new.encode(errors="replace") + data[node.end_byte :]
    return data.decode()


def _sets_a_variable_on_a_condition(root: Node) -> bool:
    """Whether a loop or a branch sets a variable that a later statement reads."""
    for node in root.named_children:
        conditions = re.findall(r"\b(?:el)?if (.*?)(?:;|\n)", _text(node))
        is_decided = node.type == "if_statement" and all(map(_CONSTANT_COMPARISON.fullmatch, conditions))
        if node.type.endswith("_statement") and node.type != "redirected_statement" and not is_decided:
            later = (root.text or b"")[node.end_byte - root.start_byte :].decode(errors="replace")
            if any(re.search(rf"\$\{{?{name}\b", later) for name in re.findall(r"(?<![\w$-])(\w+)\+?=", _text(node))):
                return True
    return False


def _and_parts(node: Node) -> Iterator[Node]:
    if node.type == "list" and any(child.type == "&&" for child in node.children) and not _GUARD.match(_text(node)):
        for child in node.named_children:
            if child.type != "comment":
                yield from _and_parts(child)
    else:
        yield node


@lru_cache(maxsize=1024)
def _parse(script: str) -> Node:
    return shell.syntax_tree(script[:MAX_SCRIPT_LENGTH])


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
