"""Evaluates GitHub Actions' expressions. What only a real run could know is `UNKNOWN`, and a secret is `SECRET`."""

import json
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from omc.toolchains.recipes.documents import as_text
from omc.toolchains.recipes.model import SECRET, UNKNOWN

Contexts = Mapping[str, object]
"""The values of `github`, `matrix`, `env` and so on."""

_EXPRESSION = re.compile(r"\$\{\{((?:'[^']*'|[^'])*?)\}\}", re.S)
_TOKEN = re.compile(r"'(?:[^']|'')*'|-?\d[\d.]*|[A-Za-z_][\w-]*|[=!<>]=|&&|\|\||\S")
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_CONSTANTS = {"true": True, "false": False, "null": None}
_STATUS = {"success": True, "always": True, "failure": False, "cancelled": False}


class Partial(dict[str, object]):
    """A context of which only some values are known."""


def interpolate(value: object, contexts: Contexts) -> str:
    """The text with the value of each `${{ }}` in its place."""
    return _EXPRESSION.sub(lambda match: as_text(evaluate(match[1], contexts)), as_text(value))


def resolve(value: object, contexts: Contexts) -> object:
    """Evaluates all expressions in parsed YAML. A string that is one expression may become a list or a mapping."""
    if isinstance(value, dict):
        return {key: resolve(item, contexts) for key, item in value.items()}
    if isinstance(value, list):
        return [resolve(item, contexts) for item in value]
    whole = _EXPRESSION.match(as_text(value).strip())
    is_one_expression = whole and whole.end() == len(as_text(value).strip())
    return evaluate(whole[1], contexts) if whole and is_one_expression else interpolate(value, contexts)


def may_hold(condition: object, contexts: Contexts) -> bool:
    """Whether an `if:` lets its step run. One that cannot be decided does."""
    if condition is None:
        return True
    value = evaluate(_EXPRESSION.sub(r"(\1)", as_text(condition)), contexts)
    return _is_unknown(value) or _is_true(value)


def surely_holds(value: object, contexts: Contexts) -> bool:
    """Whether a setting such as `continue-on-error` is known to be true."""
    resolved = resolve(value, contexts)
    return not _is_unknown(resolved) and _is_true(resolved)


def evaluate(expression: str, contexts: Contexts) -> object:
    try:
        return _Parser(_TOKEN.findall(expression), contexts).either()
    except (IndexError, ValueError, TypeError, RecursionError):
        return UNKNOWN


class _Parser:
    """Evaluates as it parses. Each method reads one level of precedence."""

    def __init__(self, tokens: list[str], contexts: Contexts) -> None:
        self._tokens = tokens[::-1]
        self._contexts = contexts

    def either(self) -> object:
        value = self._both()
        while self._take("||"):
            other = self._both()
            value = value if _is_true(value) else other
        return value

    def _both(self) -> object:
        value = self._comparison()
        while self._take("&&"):
            other = self._comparison()
            if _is_unknown(value):
                value = value if _is_true(other) else other
            elif _is_true(value):
                value = other
        return value

    def _comparison(self) -> object:
        value = self._unary()
        while sign := self._take(*_COMPARISONS):
            value = _compare(sign, value, self._unary())
        return value

    def _unary(self) -> object:
        if self._take("!"):
            value = self._unary()
            return UNKNOWN if _is_unknown(value) else not _is_true(value)
        value = self._primary()
        while opening := self._take(".", "["):
            key = self._tokens.pop() if opening == "." else as_text(self.either())
            if opening == "[":
                self._take("]")
            value = _member(value, key)
        return value

    def _primary(self) -> object:
        token = self._tokens.pop()
        if token == "(":
            value = self.either()
            self._take(")")
            return value
        if token.startswith("'"):
            return token[1:-1].replace("''", "'")
        if re.match(r"-?\d", token):
            return token
        if not self._take("("):
            return _CONSTANTS.get(token, self._contexts.get(token.lower(), UNKNOWN))
        arguments = []
        while not self._take(")"):
            arguments.append(self.either())
            self._take(",")
        return _call(token.lower(), arguments)

    def _take(self, *tokens: str) -> str:
        return self._tokens.pop() if self._tokens and self._tokens[-1] in tokens else ""


def _is_unknown(value: object) -> bool:
    return isinstance(value, str) and (UNKNOWN in value or SECRET in value)


def _is_true(value: object) -> bool:
    return as_text(value) not in ("", "false", "0")  # YAML's scalars are read as strings


def _compare(sign: str, left: object, right: object) -> object:
    if _is_unknown(left) or _is_unknown(right):
        return UNKNOWN
    texts = [as_text(side).lower() if _is_true(side) else "" for side in (left, right)]
    if sign in ("==", "!="):
        return _COMPARISONS[sign](*texts)
    return _COMPARISONS[sign](*(float(side or 0) for side in texts))


def _member(value: object, key: str) -> object:
    if _is_unknown(value):
        return value
    if isinstance(value, list):
        if key.isdigit():
            return value[int(key)]
        return value if key == "*" else [_member(item, key) for item in value]
    if not isinstance(value, dict):
        return None
    found = (item for name, item in value.items() if name.lower() == key.lower())
    return next(found, UNKNOWN if isinstance(value, Partial) else None)


def _call(function: str, arguments: list[object]) -> object:
    if function in _STATUS:
        return _STATUS[function]
    if unknown := next(filter(_is_unknown, arguments), None):
        return unknown
    first, *texts = arguments[0], *map(as_text, arguments[1:])
    items = [as_text(item) for item in first] if isinstance(first, list) else None
    if function == "contains" and items is not None:
        return texts[0].lower() in map(str.lower, items)
    searches = {"contains": str.__contains__, "startswith": str.startswith, "endswith": str.endswith}
    if function in searches:
        return searches[function](as_text(first).lower(), texts[0].lower())
    if function == "format":
        return re.sub(r"\{(\d+)\}", lambda match: texts[int(match[1])], as_text(first))
    if function == "join":
        return (texts[0] if texts else ",").join(items or [as_text(first)])
    if function == "fromjson":
        return json.loads(as_text(first), parse_float=str, parse_int=str)
    return json.dumps(first) if function == "tojson" else UNKNOWN
