"""A role's permission rules. They can only narrow: `allow` leaves the decision to the host."""

import json
import sys
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

KINDS = {"edit": ("Edit", "Write", "NotebookEdit"), "bash": ("Bash",), "webfetch": ("WebFetch",)}
OUR_TOOLS = {"edit": ("lsp_rename", "ast_grep_replace", "hashline_edit"), "bash": ("interactive_bash", "skill_mcp")}
STRICTNESS = ("allow", "ask", "deny")


def tools_denied(rules: Mapping[str, Any]) -> list[str]:
    """Returns Claude Code's tools that the rules deny outright."""
    return [tool for kind, tools in KINDS.items() if rules.get(kind) == "deny" for tool in tools]


def decide(rules: Mapping[str, Any], tool: str, arguments: Mapping[str, Any]) -> str:
    """Returns allow, ask or deny for one tool call. For a shell line, the strictest of its commands decides."""
    if kind := next((kind for kind, tools in OUR_TOOLS.items() if tool.rpartition("omc__")[2] in tools), None):
        # What is typed into a terminal cannot be told apart into commands, so the strictest rule holds for all of it.
        given = rules.get(kind) or "allow"
        return str(given if isinstance(given, str) else max(given.values(), key=STRICTNESS.index))
    rule = next((rules.get(kind) for kind, tools in KINDS.items() if tool in tools), None) or "allow"
    if isinstance(rule, str):
        return rule
    from omc.core.shell import commands

    try:
        decisions = [_for_command(rule, " ".join(words)) for words in commands(str(arguments.get("command", "")))]
    except TimeoutError:
        decisions = list(rule.values())
    return max(decisions or [rule.get("*", "allow")], key=STRICTNESS.index)


def _for_command(rule: Mapping[str, str], command: str) -> str:
    """Decides on one command, by the longest pattern that matches it or its first words."""
    matching = [pattern for pattern in rule if _matches(command, pattern)]
    return rule[max(matching, key=len)] if matching else "allow"


def _matches(command: str, pattern: str) -> bool:
    without_arguments = pattern.removesuffix(" *")
    with_arguments = f"{pattern} *".replace("* *", "*")
    return fnmatchcase(command, without_arguments) or fnmatchcase(command, with_arguments)


def _run_as_hook(rules: Mapping[str, Any]) -> int:
    """Judges one call as a headless Claude Code's hook. Nobody is there to ask, so `ask` denies; exit 2 refuses."""
    call = json.load(sys.stdin.buffer)
    if decide(rules, call["tool_name"], call["tool_input"]) == "allow":
        return 0
    print("This role's permission rules do not allow that.", file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(_run_as_hook(json.loads(sys.argv[1])))
