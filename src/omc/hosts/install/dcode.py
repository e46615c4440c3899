"""omc in dcode, the command line of Deep Agents."""

import re
from pathlib import Path

from omc.agents.roster import Role, Roster
from omc.agents.routing import assign
from omc.config.schema import Config
from omc.core.front_matter import with_front_matter
from omc.core.paths import dcode_home
from omc.hosts.install import common


class DcodeInstaller(common.FolderInstaller):
    host, title = "dcode", "dcode"
    advice = (
        "dcode hides API keys from hooks, so omc's own agents need a stored one: run `omc auth login "
        "deepagents/anthropic` (or /openai, /google_genai). A logged-in claude, codex or gemini can review instead."
    )

    def find_home(self) -> Path:
        return dcode_home()

    def folders(self, config: Config, roster: Roster) -> dict[Path, dict[str, str]]:
        profile = self.home / "agent"
        roles = {f"omc-{role.name}": role for role in roster.enabled()}
        skills = {f"omc-{skill.name.removeprefix('omc-')}": skill for skill in common.distinct_skills(config)}
        return {
            **{profile / "agents" / name: {"AGENTS.md": agent_text(name, r, config)} for name, r in roles.items()},
            **{profile / "skills" / name: {"SKILL.md": common.skill_text(name, s)} for name, s in skills.items()},
        }

    def edit_settings(self) -> None:
        program, *arguments = self.command("mcp")
        env = {name: f"${{{name}:-}}" for name in common.SERVER_VARIABLES}
        server = {"command": program, "args": arguments, "env": env}
        self.ledger.set_key(self.home / ".mcp.json", ["mcpServers", "omc"], server)
        self.add_hooks()


def agent_text(name: str, role: Role, config: Config) -> str:
    """A role as a dcode subagent. Unless its model is written `provider:model`, it gets the conversation's."""
    model = assign(role, config).models[0]
    if not re.match(r"\w+:", model):
        model = ""
    fields = {"name": name, "description": role.description or name, "model": model}
    return with_front_matter(fields, role.whole_prompt)
