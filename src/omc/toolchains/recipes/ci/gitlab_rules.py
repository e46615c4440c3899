"""Decides whether a GitLab job is part of a pipeline: `rules`, `only` and `except`."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from omc.toolchains.folder import strings, table
from omc.toolchains.recipes.ci.path_filters import Scope
from omc.toolchains.recipes.documents import tables, text

_ANY_PIPELINE = {"CI": "true", "CI_DEFAULT_BRANCH": "main", "CI_COMMIT_REF_NAME": "change"}
PIPELINES = (
    _ANY_PIPELINE
    | {
        "CI_PIPELINE_SOURCE": "merge_request_event",
        "CI_MERGE_REQUEST_ID": "1",
        "CI_MERGE_REQUEST_IID": "1",
        "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "change",
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
    },
    _ANY_PIPELINE | {"CI_PIPELINE_SOURCE": "push", "CI_COMMIT_BRANCH": "change"},
)
_TOKEN = re.compile(r"""\$\{?\w+\}?|"[^"]*"|'[^']*'|/(?:\\.|[^/])*/i?|[=!][=~]|&&|\|\||[()!]|null""")
_REFS = {"merge_request_event": {"merge_requests"}, "push": {"branches", "pushes"}}


def applying_rule(rules: object, variables: Mapping[str, str], scope: Scope) -> dict[str, Any] | None:
    """The first rule whose conditions hold. For a job without rules, an empty one."""
    for rule in tables(rules) or [{}]:
        exists = strings(table(rule.get("exists")).get("paths", rule.get("exists")))
        if exists and not any(fnmatchcase(path, glob.replace("**/", "*")) for glob in exists for path in scope.files):
            continue
        if _changes_concern(rule.get("changes"), scope) and ("if" not in rule or holds(text(rule["if"]), variables)):
            return rule
    return None


def passes_only_and_except(job: Mapping[str, Any], variables: Mapping[str, str], scope: Scope) -> bool:
    def conditions(key: str) -> list[bool]:
        written = table(job.get(key)) or {"refs": job.get(key)}
        refs = {ref.partition("@")[0] for ref in strings(written.get("refs"))}
        found = [bool(refs & _REFS[variables["CI_PIPELINE_SOURCE"]])] if refs else []
        if expressions := strings(written.get("variables")):
            found.append(any(holds(expression, variables) for expression in expressions))
        return found

    changes = table(job.get("only")).get("changes")
    return all(conditions("only")) and not any(conditions("except")) and _changes_concern(changes, scope)


def holds(expression: str, variables: Mapping[str, str]) -> bool:
    """Evaluates an `if:`. One that is malformed holds."""
    tokens = _TOKEN.findall(expression)[::-1]

    def take(*wanted: str) -> str:
        return str(tokens.pop()) if tokens and tokens[-1] in wanted else ""

    def either() -> bool:
        values = [both()]
        while take("||"):
            values.append(both())
        return any(values)

    def both() -> bool:
        values = [comparison()]
        while take("&&"):
            values.append(comparison())
        return all(values)

    def comparison() -> bool:
        if take("!"):
            return not comparison()
        if take("("):
            value = either()
            take(")")
            return value
        left = _value(tokens.pop(), variables)
        sign = take("==", "!=", "=~", "!~")
        return _compare(left, sign, _value(tokens.pop(), variables)) if sign else bool(left)

    try:
        return either()
    except (IndexError, re.error, RecursionError):
        return True


def _value(token: str, variables: Mapping[str, str]) -> str | None:
    if token.startswith("$"):
        return variables.get(token.strip("${}"))
    return None if token == "null" else token[1:-1] if token[0] in "'\"" else token


def _compare(left: str | None, sign: str, right: str | None) -> bool:
    if sign in ("==", "!="):
        return (left == right) == (sign == "==")
    pattern, _, flags = (right or "").removeprefix("/").rpartition("/")
    return bool(pattern and re.search(pattern, left or "", re.I if flags else 0)) == (sign == "=~")


def _changes_concern(changes: object, scope: Scope) -> bool:
    globs = strings(table(changes).get("paths", changes))
    return not globs or scope.concerns(globs)
