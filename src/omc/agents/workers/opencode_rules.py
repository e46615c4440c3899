"""The rules in OpenCode's own settings that deny or ask, added to those of a worker's level.

In OpenCode the last rule that matches decides, so the level's rules would otherwise lift them.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from omc.config import jsonc
from omc.core.files import read_user_file

PROJECT_FILES = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")
TOOLS = ("read", "edit", "bash", "grep", "glob", "list", "webfetch", "websearch", "task", "skill", "lsp")
TOOLS_WITHOUT_PATTERNS = ("webfetch", "websearch", "question", "todowrite", "doom_loop")
FILE_TOOLS = ("read", "edit")

Table = dict[str, dict[str, str]]
"""For each tool, its patterns in order, each with a decision."""


def table_of(settings: object) -> Table:
    """Reads the permission rules from OpenCode's settings. A rule for `*` is repeated for each built-in tool."""
    switches = jsonc.value_at(settings, ["tools"])
    off = [name for name, is_on in switches.items() if not is_on] if isinstance(switches, dict) else []
    given = jsonc.value_at(settings, ["permission"]) or {}
    rules = [("edit" if name in ("write", "patch") else name, "deny") for name in off]
    table: Table = {}
    rules += given.items() if isinstance(given, dict) else [("*", given)]
    for name, rule in rules:
        tools = TOOLS if name == "*" else [name]
        for tool in tools:
            for pattern, decision in _patterns(rule).items():
                _append(table.setdefault(tool, {}), pattern, decision)
    return table


def project_tables(checkouts: Sequence[Path]) -> list[Table]:
    files = [root / name for root in checkouts for name in PROJECT_FILES]
    return [table_of(jsonc.parse(read_user_file(file), file)) for file in files if file.is_file()]


def restricts(tables: Sequence[Table], *tools: str) -> bool:
    """Whether any of the tables denies, or asks about, one of these tools."""
    return any(decision != "allow" for table in tables for tool in tools for decision in table.get(tool, {}).values())


def denies(tables: Sequence[Table], tool: str, root: Path, file: Path) -> bool:
    """Whether, in any of the tables, the last rule of this tool that matches a file in `root` denies it."""
    spellings = (str(file.relative_to(root)), str(file))
    for table in tables:
        rules = table.get(tool, {}).items()
        said = [
            decision
            for pattern, decision in rules
            if any(_matches(os.path.expanduser(pattern), each) for each in spellings)
        ]
        # A question about every file is about the tool, and starting a run has answered it.
        if said[-1:] == ["deny"] or (said[-1:] == ["ask"] and said != [table[tool].get("*")]):
            return True
    return False


def narrowed(
    level: Mapping[str, Any], users: Sequence[Table], projects: Sequence[Table], roots: Sequence[Path]
) -> dict[str, Any]:
    """Returns the level's rules, followed by the user's and the project's. Nobody is there to ask, so `ask` denies."""
    rules = {tool: _patterns(rule) for tool, rule in level.items()}
    # OpenCode applies the user's own rules itself, except to the tools that the level has rules for.
    overridden = [{tool: _without_questions(table[tool]) for tool in table if tool in level} for table in users]
    for table in (*overridden, *projects):
        for tool in (tool for tool in table if restricts([table], tool)):
            if tool not in rules:
                inherited = [rule for each in users for rule in each.get(tool, {}).items()]
                rules[tool] = _patterns(level["*"]) if "*" in level else dict(inherited)
            rules[tool] = _narrowed(rules[tool], dict(_in_each_root(tool, table[tool], roots)))
    return {tool: rule.get("*", "deny") if tool in TOOLS_WITHOUT_PATTERNS else rule for tool, rule in rules.items()}


def _narrowed(before: Mapping[str, str], theirs: Mapping[str, str]) -> dict[str, str]:
    """Appends their rules for one tool. An exception among them allows no more than was allowed before."""
    after, is_restricted = dict(before), False
    for pattern, decision in theirs.items():
        if decision != "allow":
            _append(after, pattern, "deny")
            is_restricted = True
        elif is_restricted:
            covering = [said for own, said in before.items() if _matches(own, pattern)]
            if covering[-1:] in ([], ["allow"]):
                _append(after, pattern, "allow")
            for own, said in before.items():
                is_wider = _matches(own, pattern) and own != pattern
                if _matches(pattern, own) or (said != "allow" and not is_wider and _may_overlap(own, pattern)):
                    _append(after, own, said)
    return after


def _in_each_root(tool: str, patterns: Mapping[str, str], roots: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """Adds each file pattern as seen from outside the project, which is where a read-only agent starts."""
    for pattern, decision in patterns.items():
        yield pattern, decision
        if tool in FILE_TOOLS and not pattern.startswith("*"):
            whole = Path(pattern).expanduser() if pattern.startswith("~/") else Path(pattern)
            inside = next((str(whole.relative_to(root)) for root in roots if whole.is_relative_to(root)), pattern)
            yield inside, decision
            yield from ((f"*{root.resolve().name}/{inside}", decision) for root in roots)


def _without_questions(patterns: Mapping[str, str]) -> dict[str, str]:
    """Turns `ask` into `allow`.

    By starting a run at some level, the user has answered their own settings' questions.
    """
    return {pattern: "allow" if decision == "ask" else decision for pattern, decision in patterns.items()}


def _patterns(rule: object) -> dict[str, str]:
    return dict(rule) if isinstance(rule, dict) else {"*": str(rule)}


def _append(patterns: dict[str, str], pattern: str, decision: str) -> None:
    """Puts a rule last, where it decides, even if its pattern was there before."""
    patterns.pop(pattern, None)
    patterns[pattern] = decision


def _matches(pattern: str, text: str) -> bool:
    return bool(re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), text, re.S))


def _may_overlap(one: str, other: str) -> bool:
    first, second = (re.split(r"[*?]", pattern)[0] for pattern in (one, other))
    return first.startswith(second) or second.startswith(first)
