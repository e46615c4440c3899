"""Chooses the tools of a headless Claude Code, and connects it to omc's code tools."""

import json
from dataclasses import replace
from typing import Any

from omc.agents.workers import code_tools
from omc.agents.workers.code_tools import SERVER
from omc.agents.workers.contract import Job
from omc.config.claude_rules import FILE_TOOLS, Restrictions

HOOK_FIELDS = ("hook_event_name", "session_id", "cwd", "agent_id", "tool_name", "tool_input")


def of_use(tools: list[str], job: Job, restrictions: Restrictions) -> list[str]:
    """Unless rules limit its shell or its files, an author searches with the shell, as Claude Code does by default."""
    if job.access.rules.get("bash") or restrictions.tools & {"Bash", *FILE_TOOLS}:
        return tools
    return [tool for tool in tools if tool not in ("Grep", "Glob")]


def within(job: Job, restrictions: Restrictions) -> Job:
    """Returns the job without the code tools that would get round a rule. Claude Code applies rules only to its own."""
    access = job.access
    if restrictions.tools & set(FILE_TOOLS):
        access = replace(access, code_tools=False)
    if "Bash" in restrictions.tools:
        access = replace(access, rules={**access.rules, "bash": "deny"})
    return replace(job, access=access)


def add_to(job: Job, flags: list[str], variables: dict[str, str], settings: dict[str, Any], allowed: list[str]) -> None:
    """Adds omc's MCP server to a turn's flags, variables, settings and allowed tools, in place."""
    if not job.access.code_tools:
        return
    allowed += [f"mcp__{SERVER}__{tool}" for tool in code_tools.names(job)]
    if job.level == "read-only":
        # Safe mode would drop this server too, so the rest of what it drops is switched off by name.
        flags[flags.index("--safe-mode")] = "--disable-slash-commands"
        settings |= {"disableAllHooks": True, "outputStyle": "default"}
        variables["CLAUDE_CODE_DISABLE_CLAUDE_MDS"] = "1"
    else:
        fields = {name: f"${{{name}}}" for name in HOOK_FIELDS} | {"original": "${tool_response.originalFile}"}
        hook = {"type": "mcp_tool", "server": SERVER, "tool": "hook", "input": fields}
        settings.setdefault("hooks", {})["PostToolUse"] = [{"matcher": "", "hooks": [hook]}]
    flags.append(f"--mcp-config={json.dumps({'mcpServers': {SERVER: code_tools.server(job)}})}")
