"""The Claude Code plugin, generated from the package's roles, skills and styles."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

from omc.agents.roster import Role, Roster
from omc.agents.routing import assign
from omc.agents.rules import tools_denied
from omc.config.schema import Config
from omc.config.servers import McpServer
from omc.core.front_matter import with_front_matter
from omc.hosts import events
from omc.hosts.install.contract import LAUNCHER_NAME, launcher_command, launcher_text
from omc.hosts.skill_files import Skill, skills

STYLES = Path(__file__).parents[1] / "styles"
SERVER = "plugin:omc:omc"
MATCHERS = {"Notification": "permission_prompt|elicitation_dialog"}
# A read-only role with `codeTools` keeps the three of omc's tools that are not here: lsp_find_references, lsp_symbols
# and ast_grep_search. A test holds this list to the server's.
NOT_FOR_READERS = (
    *("TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "interview_score", "save_spec"),
    *("task", "background_output", "background_cancel", "look_at", "coworker_task"),
    *("switch_model", "switch_revert", "switch_status", "execute_with_model"),
    *("lsp_diagnostics", "lsp_goto_definition", "lsp_hover", "lsp_prepare_rename", "lsp_rename"),
    *("ast_grep_replace", "hashline_read", "hashline_edit", "interactive_bash", "skill_mcp"),
    *("remember", "recall", "get_memory", "forget", "list_memories", "memory_status", "compact_memories"),
    *("add_preference", "list_preferences", "delete_preference", "add_skill"),
    *("session_list", "session_read", "session_search", "session_info"),
)


def plugin_files(folder: Path, config: Config, roster: Roster) -> dict[str, str]:
    """The text of each file of the plugin, by its path inside `folder`."""
    launcher = folder / LAUNCHER_NAME
    program, *arguments = launcher_command(launcher, "mcp")
    servers = {"omc": {"command": program, "args": arguments}}
    servers |= {name: _server(server) for name, server in config.mcp_servers.items() if name not in servers}
    manifest = {
        "name": "omc",
        "version": version("oh-my-crew"),
        "description": "Roles, and loops that go on until checks and a review pass",
        "author": {"name": "oh-my-crew"},
    }
    return {
        ".gitignore": "*\n",  # it names paths of this machine
        LAUNCHER_NAME: launcher_text(),
        ".claude-plugin/plugin.json": json.dumps(manifest, indent=2),
        ".mcp.json": json.dumps({"mcpServers": servers}, indent=2),
        "hooks/hooks.json": json.dumps(_hooks(launcher_command(launcher, "hook")), indent=2),
        **{f"agents/{role.name}.md": _agent(role, config) for role in roster.enabled()},
        **{f"skills/{skill.name}/SKILL.md": _skill(skill) for skill in skills(config.disabled_skills)},
        **{f"output-styles/{file.name}": file.read_text(encoding="utf-8") for file in STYLES.glob("*.md")},
    }


def _hooks(command: list[str]) -> dict[str, Any]:
    """The contents of hooks.json."""
    groups = {
        event: [{"matcher": MATCHERS.get(event, ""), "hooks": [_hook(event, command)]}]
        for event in events.CLAUDE_EVENTS
    }
    return {"hooks": groups}


def _hook(event: str, command: list[str]) -> dict[str, Any]:
    """How one event reaches omc: as a call to its MCP server, or by running `command`."""
    hook: dict[str, Any] = {"type": "command", "command": command[0], "args": command[1:]}
    if event in events.SERVER_EVENT_FIELDS:
        fields = {name: "${" + name + "}" for name in (*events.COMMON_FIELDS, *events.SERVER_EVENT_FIELDS[event])}
        if event == "PostToolUse":
            fields["original"] = "${tool_response.originalFile}"
        hook = {"type": "mcp_tool", "server": SERVER, "tool": events.HOOK_TOOL, "input": fields}
    if event == "Stop":
        return hook | {"timeout": events.STOP_TIMEOUT_SECONDS, "statusMessage": "omc is checking the work"}
    return hook | {"timeout": events.DEFAULT_TIMEOUT_SECONDS}


def _server(server: McpServer) -> dict[str, Any]:
    return {"type": "http" if server.url else "stdio", **{name: value for name, value in server if value}}


def _agent(role: Role, config: Config) -> str:
    """A role as a subagent file."""
    fields = {
        "name": role.name,
        "description": role.description or role.name,
        "model": assign(role, config).models[0],
        "effort": role.reasoning_effort,
    }
    if role.writes and role.permissions != "read-only":
        fields["disallowedTools"] = ", ".join(tools_denied(role.permission))
    else:
        fields |= _tools_of_a_reader(role)
    return with_front_matter(fields, role.whole_prompt)


def _tools_of_a_reader(role: Role) -> dict[str, str]:
    """It lists the tools that it may use, since a list of forbidden ones would miss the user's own servers."""
    reading = ["Read", "Grep", "Glob", *(("WebFetch", "WebSearch") if role.web else ())]
    allowed = [tool for tool in reading if tool not in tools_denied(role.permission)]
    if not role.code_tools:
        return {"tools": ", ".join(allowed)}
    # Every request shows `tools` and not `disallowedTools`, so naming the whole server is the shorter way.
    whole_server = events.TOOL_PREFIX.removesuffix("__")
    return {
        "tools": ", ".join([*allowed, whole_server]),
        "disallowedTools": ", ".join(events.TOOL_PREFIX + name for name in NOT_FOR_READERS),
    }


def _skill(skill: Skill) -> str:
    """A skill as a SKILL.md.

    Claude Code asks the user before the model may call a skill that has allowed-tools, as each loop's skill has.
    """
    fields = {
        "name": skill.name,
        "description": skill.description,
        "argument-hint": skill.hint,
        "disable-model-invocation": not skill.shown,
        "allowed-tools": ", ".join(events.TOOL_PREFIX + name for name in skill.tools.split()),
    }
    return with_front_matter(fields, skill.body)
