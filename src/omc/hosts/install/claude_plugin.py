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
from omc.hosts.hooks.routes import claude_hooks
from omc.hosts.install.contract import LAUNCHER_NAME, launcher_command, launcher_text
from omc.hosts.skill_files import Skill, skills

STYLES = Path(__file__).parents[1] / "styles"
TOOL_PREFIX = "mcp__plugin_omc_omc__"
FOR_READERS = ("lsp_find_references", "lsp_symbols", "ast_grep_search")  # each name is in every request, for each role


def plugin_files(folder: Path, config: Config, roster: Roster) -> dict[str, str]:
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
        "hooks/hooks.json": json.dumps(claude_hooks(launcher_command(launcher, "hook")), indent=2),
        **{f"agents/{role.name}.md": _agent(role, config) for role in roster.enabled()},
        **{f"skills/{skill.name}/SKILL.md": _skill(skill) for skill in skills(config.disabled_skills)},
        **{f"output-styles/{file.name}": file.read_text(encoding="utf-8") for file in STYLES.glob("*.md")},
    }


def _server(server: McpServer) -> dict[str, Any]:
    return {"type": "http" if server.url else "stdio", **{name: value for name, value in server if value}}


def _agent(role: Role, config: Config) -> str:
    """A read-only role gets a list of what it has: a list of what it lacks would miss the user's own servers."""
    denied = tools_denied(role.permission)
    reading = [tool for tool in ("Read", "Grep", "Glob", *["WebFetch", "WebSearch"] * role.web) if tool not in denied]
    reading += [TOOL_PREFIX + name for name in FOR_READERS if role.code_tools]
    only_reads = not role.writes or role.permissions == "read-only"
    fields = {
        "name": role.name,
        "description": role.description or role.name,
        "model": assign(role, config).models[0],
        "effort": role.reasoning_effort,
        **({"tools": ", ".join(reading)} if only_reads else {"disallowedTools": ", ".join(denied)}),
    }
    return with_front_matter(fields, role.whole_prompt)


def _skill(skill: Skill) -> str:
    """Claude Code asks the user before the model may call a skill that has allowed-tools, as each loop's skill has."""
    fields = {
        "name": skill.name,
        "description": skill.description,
        "argument-hint": skill.hint,
        "disable-model-invocation": not skill.shown,
        "allowed-tools": ", ".join(TOOL_PREFIX + name for name in skill.tools.split()),
    }
    return with_front_matter(fields, skill.body)
