"""omc in OpenCode: one plugin file, which adds the rest to OpenCode's config as it starts."""

import json
import os
from pathlib import Path

from omc.agents.roster import Role, Roster
from omc.config.schema import Config
from omc.hosts.install import common

SHIM = Path(__file__).with_suffix(".js")


class OpenCodeInstaller(common.FolderInstaller):
    host, title = "opencode", "OpenCode"

    def find_home(self) -> Path:
        return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "opencode").expanduser()

    def folders(self, config: Config, roster: Roster) -> dict[Path, dict[str, str]]:
        additions = {
            "hook": self.command("hook", self.host),
            "mcp": {"omc": {"type": "local", "command": self.command("mcp"), "timeout": common.TOOL_SECONDS * 1000}},
            "agent": {f"omc-{role.name}": _agent(role) for role in roster.enabled()},
            "command": {
                skill.name: {"description": skill.description, "template": common.command_text(skill, "$ARGUMENTS")}
                for skill in common.portable_skills(config)
            },
        }
        return {self.folder: {"opencode.json": json.dumps(additions, indent=2)}}

    def edit_settings(self) -> None:
        shim = SHIM.read_text(encoding="utf-8").replace("__FOLDER__", json.dumps(str(self.folder)))
        self.ledger.own_file(self.home / "plugins/oh-my-crew.js", shim)


def _agent(role: Role) -> dict[str, object]:
    return {
        "description": role.description or role.name,
        "mode": "subagent",
        "prompt": role.whole_prompt,
        "permission": _read_only_permission(role) if common.only_reads(role) else _restrictions(role),
    }


def _read_only_permission(role: Role) -> dict[str, object]:
    """Denies everything, and then allows the tools that read."""
    tools = ["grep", "glob", "list"]
    if role.web:
        tools += ["webfetch", "websearch"]
    files = {"*": "allow", "*.env": "ask", "*.env.*": "ask"}
    return {"*": "deny", "read": files, **dict.fromkeys(tools, "allow")}


def _restrictions(role: Role) -> dict[str, object]:
    """The role's rules without any `allow`, which would widen what the user's own config permits."""
    restrictions: dict[str, object] = {}
    for kind, rule in role.permission.items():
        if not isinstance(rule, str):
            restrictions[kind] = {
                f"{command.removesuffix(' *')} *": decision for command, decision in rule.items() if decision != "allow"
            }
        elif rule != "allow":
            restrictions[kind] = rule
    return restrictions
