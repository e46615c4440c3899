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
    """`allow` would widen what the user's own config permits, so it is given only to narrow a `deny` of everything."""
    reading = dict.fromkeys(["grep", "glob", "list", *["webfetch", "websearch"] * role.web], "allow")
    reading_files = {"*": "allow", "*.env": "ask", "*.env.*": "ask"}
    narrowing = {
        kind: rule
        if isinstance(rule, str)
        else {f"{words.removesuffix(' *')} *": d for words, d in rule.items() if d != "allow"}
        for kind, rule in role.permission.items()
        if rule != "allow"
    }
    return {
        "description": role.description or role.name,
        "mode": "subagent",
        "prompt": role.whole_prompt,
        "permission": {"*": "deny", "read": reading_files, **reading} if common.only_reads(role) else narrowing,
    }
